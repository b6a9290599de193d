"""Telling the user how we settled what a file leaves open."""

import logging
from functools import cache


@cache
def warn_once(sentence: str) -> None:
    """A file is read several times and has many like it, so a sentence should name their folder or kind."""
    logging.getLogger("ait_osd").warning(sentence)
