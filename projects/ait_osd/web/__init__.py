"""`ait-osd serve`: a page and its HTTP API, over `OneShotInferencer`.

The server holds photos and caches, and no one's work: each request brings the examples that it is about.
"""
