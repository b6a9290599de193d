from pathlib import Path

import pytest
import torch

from ait_osd import InputError
from ait_osd.models.checkpoint import load_model
from tests.support import ROOT, TOY, command


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def edited(checkpoint, folder, edit):
    content = torch.load(checkpoint, weights_only=True)
    edit(content)
    torch.save(content, folder / "edited.pth")
    return folder / "edited.pth"


def test_a_checkpoint_rebuilds_its_model_without_the_hub(checkpoint, monkeypatch):
    monkeypatch.setattr("ait_osd.models.utils.hub.hf_hub_download", None)
    saved = torch.load(checkpoint, weights_only=True)["state_dict"]
    torch.testing.assert_close(load_model(checkpoint).state_dict(), saved, rtol=0, atol=0)


def test_a_pickled_object_is_not_run(checkpoint, tmp_path):
    with pytest.raises(InputError, match="could run code"):
        load_model(edited(checkpoint, tmp_path, lambda content: content.update(extra=Trap(tmp_path / "ran"))))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["os.system", "print('x')", "KnowledgeDistillationSingleStageDetector", "Unknown", 3])
def test_every_nested_type_must_be_a_safe_registered_part(checkpoint, tmp_path, name):
    def edit(content):
        content["config"]["model"]["test_cfg"]["rpn"]["nms"]["type"] = name

    with pytest.raises(InputError, match="not a registered part"):
        load_model(edited(checkpoint, tmp_path, edit))


def test_init_cfg_is_dropped(checkpoint, tmp_path):
    def edit(content):
        content["config"]["model"]["backbone"]["init_cfg"] = dict(type="Pretrained", checkpoint="elsewhere.pth")

    assert "elsewhere" not in str(load_model(edited(checkpoint, tmp_path, edit)).backbone.init_cfg)


def test_resuming_runs_no_source_text(checkpoint, in_project, tmp_path):
    source = f"open({str(tmp_path / 'ran')!r}, 'w')"
    path = edited(checkpoint, tmp_path, lambda content: content["meta"].update(config=source))
    assert command("train", TOY, "--work-dir", tmp_path, "--resume", path) == 0
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda content: content.update(format_version=2), "Upgrade"),
        (lambda content: content.pop("format_version"), "not an ait_osd checkpoint"),
        (lambda content: content["state_dict"].pop("neck.query_in.bias"), "neck.query_in.bias"),
    ],
)
def test_a_wrong_checkpoint_says_why(checkpoint, tmp_path, edit, message):
    with pytest.raises(InputError, match=message):
        load_model(edited(checkpoint, tmp_path, edit))


@pytest.mark.parametrize("keep", [0, 100, 100_000])
def test_a_cut_checkpoint_says_so(checkpoint, tmp_path, keep):
    (tmp_path / "cut.pth").write_bytes(checkpoint.read_bytes()[:keep])
    with pytest.raises(InputError, match="cut short"):
        load_model(tmp_path / "cut.pth")


def test_a_config_needs_weights(checkpoint, tmp_path):
    with pytest.raises(InputError, match="trained first"):
        load_model(ROOT / "configs/ait_voc07_tiny.py")
    (tmp_path / "mine.py").write_text(f"_base_ = {TOY!r}\nload_from = {str(checkpoint)!r}")
    torch.testing.assert_close(load_model(tmp_path / "mine.py").state_dict(), load_model(checkpoint).state_dict())
