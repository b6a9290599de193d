import shutil

import numpy as np
import pytest
import torch

from ait_osd import InputError, OneShotInferencer
from ait_osd.models.checkpoint import load_model
from ait_osd.models.publishing import ship
from tests.scenes import LAYOUTS, scene, thing
from tests.support import TOY, command, results


@pytest.fixture(scope="module")
def published(checkpoint, tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    assert command("publish", checkpoint, folder) == 0
    return folder


def test_it_holds_the_model_alone_in_half_precision(published, checkpoint):
    content, size = torch.load(published / "model.pth", weights_only=True), (published / "model.pth").stat().st_size
    assert size < 2.1 * sum(value.numel() for value in load_model(checkpoint).state_dict().values())
    assert [text for text in ("VOCdevkit", "work_dir", "resnet18.a1") if text in str(content["config"])] == []


def test_it_finds_the_same_by_file_folder_and_hub_name(published, checkpoint, monkeypatch):
    files = {("someone/ait-toy", "model.pth"): published / "model.pth"}
    monkeypatch.setattr("ait_osd.models.utils.hub.hf_hub_download", lambda *key, **_: files[key])
    picture, boxes = scene(LAYOUTS[0], 30)
    finders = map(OneShotInferencer, (checkpoint, published / "model.pth", published, "someone/ait-toy"))
    original, *others = (finder.detect(picture, finder.encode(picture, boxes[0])) for finder in finders)
    assert len(original) == 1
    for found in others:
        np.testing.assert_allclose(found.scores, original.scores, atol=0.02)


def test_the_commands_take_it(published, in_project, tmp_path, monkeypatch):
    monkeypatch.setattr("ait_osd.models.utils.hub.hf_hub_download", lambda *_, **__: published / "model.pth")
    thing("cup").save(cup := tmp_path / "cup.png")
    for number, model in enumerate((published, "someone/ait-toy")):
        assert command("detect", cup, "--query", cup, "--model", model, "--out", tmp_path / str(number)) == 0
    assert command("test", TOY, published, "--work-dir", tmp_path) == 0
    assert results(tmp_path)["seen_mAP"] > 0


@pytest.mark.parametrize("name", ["work_dirs/typo", "data/typo", "secret/best.pth", "a/b/c", "typo"])
def test_a_mistyped_path_is_not_sent_to_the_hub(name, in_project, monkeypatch):
    monkeypatch.setattr("ait_osd.models.utils.hub.hf_hub_download", None)
    with pytest.raises(InputError, match="does not exist"):
        load_model(name)


def test_publishing_overwrites_nothing(checkpoint, tmp_path):
    shutil.copy(checkpoint, tmp_path / "model.pth")
    assert command("publish", tmp_path / "model.pth", tmp_path) == 2
    assert (tmp_path / "model.pth").read_bytes() == checkpoint.read_bytes()


def test_a_config_takes_the_trained_tensors_by_their_file(checkpoint, tmp_path):
    ship(checkpoint, weights := tmp_path / "toy.safetensors")
    (config := tmp_path / "mine.py").write_text(f"_base_ = {str(TOY)!r}\nmodel = dict(weights={str(weights)!r})")
    original, loaded = (load_model(source).state_dict() for source in (checkpoint, config))
    torch.testing.assert_close(loaded, original, atol=1e-6, rtol=1e-3)

    with pytest.raises(InputError, match="a new"):
        ship(checkpoint, weights)
    weights.unlink()
    with pytest.raises(InputError, match="no part 'mask_head'"):
        ship(checkpoint, weights, "mask_head")
    with pytest.raises(InputError, match="no weights"):
        load_model(config)
