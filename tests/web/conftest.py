import shutil
import threading
from contextlib import ExitStack, closing
from itertools import count

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from ait_osd import OneShotInferencer
from ait_osd.web.album import Album
from ait_osd.web.api import create_app
from ait_osd.web.listener import Listener, Server
from ait_osd.web.project.project import Project
from ait_osd.web.project.store import Store
from ait_osd.web.searcher import Searcher
from tests.web.shades import CONFIG
from tests.web.support import SCENES, photo
from tests.web.tab import LAPTOP, Tab

expect.set_options(timeout=30_000)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "photos/deeper").mkdir(parents=True)
    for name, things in SCENES.items():
        photo(things).save(tmp_path / "photos" / name, compress_level=1)
    return tmp_path / "photos"


@pytest.fixture
def finder():
    return OneShotInferencer(CONFIG)


@pytest.fixture
def serve(finder, tmp_path):
    """Start a real server in a thread, and give a client for it, which can also `stop` it."""
    numbers = count()
    with ExitStack() as servers:

        def start(folder, cache_bytes=1e9, token=None, other_names=(), project=None, port=0, tile=None):
            running = servers.enter_context(ExitStack())
            listener = running.enter_context(Listener("127.0.0.1", port, other_names, token))
            store = running.enter_context(Store(project or tmp_path / f"{next(numbers)}.sqlite"))
            album = running.enter_context(closing(Album(folder)))
            server = Server(create_app(Project(store, album), Searcher(finder, tile, cache_bytes), listener.access))
            finder.model.images_read = 0
            thread = threading.Thread(target=server.run, args=([listener.socket],))
            thread.start()
            running.callback(thread.join)
            running.callback(setattr, server, "should_exit", True)
            address = listener.url.split("?")[0]
            client = running.enter_context(httpx.Client(base_url=address, trust_env=False, timeout=60))
            client.stop = running.close
            return client

        yield start


@pytest.fixture
def client(serve, folder):
    return serve(folder)


@pytest.fixture(scope="module")
def window():
    """Tests share it, since a tab opens much faster. Each has a port, and so a storage, of its own."""
    installed = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=installed, args=["--disable-gpu"])
        (window := browser.new_context(viewport=LAPTOP)).new_page()  # which keeps it open
        yield window
        browser.close()


@pytest.fixture
def visit(window, tmp_path):
    """Open an address in a tab, or with options in another browser. It may raise no error, and ask no other server."""
    errors, hosts = [], set()
    with ExitStack() as pages:

        def open_tab(address, **options):
            page = pages.enter_context(window.browser.new_page(**options) if options else window.new_page())
            page.on("pageerror", lambda error: errors.append(error))
            page.on("request", lambda request: hosts.add(request.url.split("/")[2].split(":")[0]))
            return Tab(page, address, tmp_path / "downloads")

        yield open_tab
    assert errors == []
    assert hosts <= {"127.0.0.1", "localhost"}


@pytest.fixture
def tab(client, visit):
    """With the red patch of c_mixed.png drawn as an example of "object"."""
    return visit(client.base_url).start()
