"""Annotation files as `Labels`. Each reader names the file and the entry that it cannot read."""
