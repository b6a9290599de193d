from pathlib import Path

import pytest

from tests.blobs import BLUE, CONFIG, RED, swatch
from tests.support import command


@pytest.fixture
def call(tmp_path, monkeypatch):
    """The start of a call that looks for red and blue things in photos/, which is yet to be filled."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BLOBS_LOG", "log")
    Path("photos").mkdir()
    swatch(RED).save("red.png")
    swatch(BLUE).save("blue.png")
    return "detect", "photos", "--model", CONFIG, "--query", "red.png", "--query", "blue.png"


@pytest.fixture
def detect(call):
    return lambda *arguments: command(*call, "--out", "out", *arguments)
