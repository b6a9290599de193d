"""`ait-osd serve`: a labelling page and an HTTP API, over `OneShotInferencer`.

The API's requests bring the examples that they are about. The page's work is a `project`, which the server stores.
"""
