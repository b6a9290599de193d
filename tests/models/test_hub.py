import httpx
import pytest

from ait_osd import InputError
from ait_osd.models.utils import hub
from ait_osd.registry import load_config
from tests.support import ROOT

DINO = "facebook/dinov2-small"


def names_in(node):
    if isinstance(node, dict):
        for key, value in node.items():
            if key in ("source", "pretrained", "pretrained_backbone") and isinstance(value, str):
                yield value
            yield from names_in(value)


def test_every_network_of_a_shipped_config_is_pinned():
    paths = [
        path for path in (ROOT / "configs").glob("*.py") if not path.name.startswith(("ait_coco", "ait_plus_coco"))
    ]
    assert {name for path in paths for name in names_in(load_config(path).model)} == hub.PINS.keys()


@pytest.mark.parametrize("name", hub.PINS)
def test_a_pin_names_its_revision_and_weights(name):
    folder = hub.model_file(name, hub.WEIGHTS).parent
    assert folder.name == hub.PINS[name].revision
    assert hub.weights_id(str(folder)) == hub.weights_id(name)


def test_a_revision_may_follow_the_name(monkeypatch):
    monkeypatch.setattr(hub, "hf_hub_download", lambda name, file, revision: f"{name}/{revision}/{file}")
    assert hub.model_file(f"{DINO}@v2", "config.json").as_posix() == f"{DINO}/v2/config.json"


@pytest.mark.parametrize("error", [httpx.ProxyError("403 Forbidden"), httpx.RemoteProtocolError("peer closed")])
def test_a_failed_download_is_one_line_with_its_cause(error, monkeypatch):
    def fail(*arguments, **options):
        raise error

    monkeypatch.setattr(hub, "hf_hub_download", fail)
    with pytest.raises(InputError, match=f"{error}.*proxy"):
        hub.model_file("nobody/never-downloaded", "config.json")
