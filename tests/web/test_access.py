import http.client
import socket
import sys

import pytest

from ait_osd.web.listener import Listener
from tests.support import command
from tests.web.support import SCENES, ids, photo

TOKEN = "a-token-for-the-tests"


def test_only_its_own_host_and_origin_are_answered(serve, folder):
    client = serve(folder, other_names=["mine.example"])
    for headers, status in (
        ({"Host": "localhost:9"}, 200),  # through a forwarded port
        ({"Host": "[::1]:9", "Origin": "http://[::1]:9"}, 200),
        ({"Host": "Mine.example"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Origin": "null"}, 403),
    ):
        for method, path in (("GET", "/"), ("GET", "/api/images"), ("POST", "/api/project/undo")):
            assert client.request(method, path, headers=headers).status_code == status, (path, headers)


def test_a_token_is_needed_for_everything_once_there_is_one(serve, folder):
    client = serve(folder, token=TOKEN)
    for path in ("/", "/main.js", "/api/images", "/api/project", "/?token=wrong", "/?token=%C3%A9"):
        assert client.get(path).status_code == 401
    for scheme in ("Bearer", "bearer"):
        assert client.get("/api/images", headers={"Authorization": f"{scheme} {TOKEN}"}).status_code == 200
    assert client.get("/", params={"token": TOKEN}, follow_redirects=True).url.query == b""
    assert list(ids(client)) == list(SCENES)


def test_beyond_loopback_there_is_always_a_token(monkeypatch):
    with Listener("127.0.0.1", 0, (), None) as local:
        assert local.access.token is None
    monkeypatch.setattr(socket.socket, "bind", lambda *_: None)  # the test opens no port to the network
    monkeypatch.setattr(socket.socket, "listen", lambda *_: None)
    with Listener("0.0.0.0", 0, (), "") as first, Listener("0.0.0.0", 0, (), None) as second:
        assert first.access.token != second.access.token
        assert first.url.endswith(f"/?token={first.access.token}")


def test_nothing_outside_the_folder_is_served(serve, folder):
    photo([]).save(secret := folder.parent / "secret.png")
    (folder / "link.png").symlink_to(secret)
    (folder / "up").symlink_to(folder.parent)
    client = serve(folder)
    assert list(known := ids(client)) == list(SCENES)
    for path in ("/api/images/..%2Fsecret.png", "/%2E%2E/api.py", f"/{secret}"):
        assert client.get(path).status_code == 404

    (folder / "a_empty.png").unlink()
    (folder / "a_empty.png").symlink_to(secret)
    assert client.get(f"/api/images/{known['a_empty.png']}").status_code == 404


@pytest.mark.parametrize(
    ("path", "header", "status"),
    [
        ("/api/images?name=a.jpg", ("Content-Length", 100_000_001), 413),
        ("/api/project/photos?name=a.jpg", ("Content-Length", 100_000_001), 413),
        ("/api/search", ("Content-Length", 1_000_001), 413),
        ("/api/images?name=a.jpg", ("Transfer-Encoding", "chunked"), 411),
    ],
)
def test_a_body_over_the_limit_is_refused_before_it_is_sent(client, path, header, status):
    connection = http.client.HTTPConnection("127.0.0.1", client.base_url.port, timeout=30)
    connection.putrequest("POST", path)
    connection.putheader(*header)
    connection.endheaders()
    assert connection.getresponse().status == status
    connection.close()


def test_without_the_extra_the_command_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "fastapi", None)
    assert command("serve") == 2
    assert 'pip install ".[web]"' in capsys.readouterr().err


def test_a_wrong_call_is_explained(client, capsys, tmp_path):
    for arguments, says in (
        (["--port", client.base_url.port], "Try another --host or --port"),
        (["--port", 70_000], "Try another --host or --port"),
        ([tmp_path / "nowhere"], "is not a folder"),
        (["--cache", 0], "positive number"),
    ):
        assert command("serve", *arguments) == 2
        assert says in capsys.readouterr().err
