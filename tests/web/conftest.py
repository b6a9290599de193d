import threading
from contextlib import ExitStack

import httpx
import pytest
import uvicorn

from ait_osd import OneShotInferencer
from ait_osd.web.album import Album
from ait_osd.web.api import create_app
from ait_osd.web.listener import Listener
from ait_osd.web.searcher import Searcher
from tests.web.shades import CONFIG
from tests.web.support import SCENES, photo


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "photos/deeper").mkdir(parents=True)
    for name, things in SCENES.items():
        photo(things).save(tmp_path / "photos" / name)
    return tmp_path / "photos"


@pytest.fixture
def finder():
    return OneShotInferencer(CONFIG)


@pytest.fixture
def serve(finder):
    """Start a real server in a thread, and give a client for it."""
    with ExitStack() as running:

        def start(folder, cache_bytes=1e9, token=None, other_names=()):
            listener = running.enter_context(Listener("127.0.0.1", 0, other_names, token))
            app = create_app(Album(folder), Searcher(finder, None, cache_bytes), listener.access)
            finder.model.images_read = 0
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
            thread = threading.Thread(target=server.run, args=([listener.socket],))
            thread.start()
            running.callback(thread.join)
            running.callback(setattr, server, "should_exit", True)
            return running.enter_context(httpx.Client(base_url=listener.url.split("?")[0], trust_env=False, timeout=60))

        yield start


@pytest.fixture
def client(serve, folder):
    return serve(folder)
