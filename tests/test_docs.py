"""The docs' links lead somewhere, and the example in extending.md runs."""

import re
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt
from skimage import data

from ait_osd import OneShotInferencer

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    return [urlsplit(url) for token in inline if (url := token.attrs.get("href") or token.attrs.get("src"))]


def anchors(page):
    """As GitHub makes them: a heading's text in lower case, without punctuation, and with hyphens for spaces."""
    parsed = tokens(page)
    headings = (parsed[index + 1] for index, token in enumerate(parsed) if token.type == "heading_open")
    texts = ("".join(child.content for child in heading.children) for heading in headings)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in texts}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for link in links(page):
        if not link.scheme:
            target = page.parent / unquote(link.path) if link.path else page
            assert target.exists(), link.geturl()
            assert not link.fragment or link.fragment in anchors(target), link.geturl()


def test_the_matcher_in_extending_md_finds_the_cat(tmp_path, monkeypatch):
    for token in tokens(ROOT / "docs/extending.md"):
        if token.type == "fence" and (named := re.match(r"# (\w+\.py)\n", token.content)):
            (tmp_path / named[1]).write_text(token.content)
    monkeypatch.syspath_prepend(tmp_path)
    finder = OneShotInferencer(tmp_path / "best_match.py")
    del sys.modules["my_parts"]

    photo, cat = data.coffee(), data.chelsea()[::2, ::2]
    photo[:150, :226] = cat
    (box,) = finder.detect(photo, finder.encode(cat)).boxes
    assert box == pytest.approx([0, 0, 226, 150], abs=40)
