"""`ait-osd serve` with a new project, and its page in headless Chromium."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from playwright.sync_api import Page, sync_playwright

WORKABLE = "#viewer[data-waiting=false]"
NEWEST = f"{WORKABLE}:not([data-stage=outdated], [data-stage=unsearched])"
IDLE = "#status[aria-busy=false]"


@contextmanager
def session(folder: Path, *options: object) -> Iterator[tuple[Page, str]]:
    """A blank page, and the server's address."""
    installed = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with TemporaryDirectory() as temporary, sync_playwright() as playwright:
        call = Path(sys.executable).with_name("ait-osd"), "serve", folder, "--port", 0, *options
        call += "--project", Path(temporary, "project.sqlite")
        with subprocess.Popen(list(map(str, call)), stdout=subprocess.PIPE, text=True) as server:
            try:
                address = server.stdout.readline().split()[-1] if server.stdout else ""
                browser = playwright.chromium.launch(executable_path=installed, args=["--disable-gpu"])
                page = browser.new_page(viewport={"width": 1440, "height": 900})
                page.set_default_timeout(0)
                yield page, address
            finally:
                server.terminate()


def seconds_until(page: Page, start: float, selector: str) -> float:
    """From `start`, a `perf_counter`, to the first frame that has such an element."""
    page.wait_for_function("(selector) => document.querySelector(selector)", arg=selector)
    return perf_counter() - start
