"""The labelling tool behind the page.

`Project` holds what a person did, in a `Store`. The `Suggester` learns from that and searches the other photos. What a
photo shows is the two together, and the `feed`, the downloads and "accept the rest" all take it from `Suggester.shown`.
"""
