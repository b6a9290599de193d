"""The page in an installed Firefox. Playwright drives only its own build, so this speaks WebDriver BiDi itself."""

import json
import shutil
import subprocess
import time

import pytest
from websockets.sync.client import connect

from tests.web.tab import BLUE_BOX, RED_BOX, RUST_BOX, middle

INSTALLED = shutil.which("firefox-esr") or shutil.which("firefox")
ENTER, DELETE, RIGHT = "\ue006", "\ue017", "\ue014"


class Firefox:
    def __init__(self, socket):
        self._socket = socket
        self.call("session.new", capabilities={})
        self._tab = {"context": self.call("browsingContext.create", type="tab")["context"]}

    def call(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        answer = json.loads(self._socket.recv(timeout=60))
        assert answer["type"] == "success", answer
        return answer["result"]

    def open(self, url):
        self.call("browsingContext.navigate", url=url, wait="complete", **self._tab)

    def read(self, selector, member):
        expression = f"JSON.stringify(document.querySelector({selector!r})?.{member} ?? null)"
        result = self.call("script.evaluate", expression=expression, target=self._tab, awaitPromise=False)
        return json.loads(result["result"]["value"])

    def expect(self, selector, text):
        deadline = time.monotonic() + 30
        while (found := self.read(selector, "textContent")) != text or self.read("#status", "ariaBusy") == "true":
            assert time.monotonic() < deadline, found
            time.sleep(0.05)

    def press(self, *keys):
        actions = [{"type": step, "value": key} for key in keys for step in ("keyDown", "keyUp")]
        self.call("input.performActions", actions=[{"type": "key", "id": "keys", "actions": actions}], **self._tab)

    def drag(self, *corners):
        """From one point of the photo to another, or a click at one."""
        frame = self.read("#photo", "getBoundingClientRect()")
        start, *rest = (
            {
                "type": "pointerMove",
                "x": frame["x"] + x * frame["width"] / 400,
                "y": frame["y"] + y * frame["height"] / 300,
            }
            for x, y in zip(corners[::2], corners[1::2], strict=True)
        )
        actions = [start, {"type": "pointerDown", "button": 0}, *rest, {"type": "pointerUp", "button": 0}]
        self.call("input.performActions", actions=[{"type": "pointer", "id": "mouse", "actions": actions}], **self._tab)


@pytest.fixture
def firefox(tmp_path):
    """It saves downloads in tmp_path."""
    (profile := tmp_path / "profile").mkdir()
    settings = {
        "browser.download.dir": str(tmp_path),
        "browser.download.folderList": 2,
        "fission.autostart": False,  # fewer processes to start
        "network.dns.disabled": True,  # with the next, this keeps Firefox's own services off the network
        "network.proxy.type": 0,
    }
    (profile / "user.js").write_text("".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in settings.items()))
    call = INSTALLED, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"
    with subprocess.Popen(call, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if line.startswith("WebDriver BiDi listening"))
            with connect(f"{address}/session", proxy=None) as socket:
                yield Firefox(socket)
        finally:
            process.kill()


@pytest.mark.skipif(not INSTALLED, reason="Firefox is not installed")
def test_a_photo_is_corrected_finished_and_downloaded(client, firefox, tmp_path):
    firefox.open(str(client.base_url))
    firefox.expect("#caption", "a_empty.png")
    firefox.press(RIGHT, RIGHT)
    firefox.drag(*RED_BOX)
    firefox.expect(".count", "5 boxes in 3 photos")
    firefox.drag(*middle(RUST_BOX))
    firefox.press(DELETE)
    firefox.expect(".count", "4 boxes in 3 photos")
    firefox.drag(*middle(BLUE_BOX))
    firefox.expect("#hint", "2 boxes. Pick one to fix it, or click a missed “object” to add it.")
    firefox.press(ENTER)
    firefox.expect("#left", "1 done, 3 left")
    firefox.press("d", ENTER)
    firefox.expect("#report", "detections.json has 5 boxes in 4 photos.")
    saved, deadline = tmp_path / "detections.json", time.monotonic() + 30
    while not (saved.exists() and saved.stat().st_size) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert [20, 30, 80, 80] in [each["bbox"] for each in json.loads(saved.read_text())["annotations"]]
