import subprocess
import sys

import pytest
import torch
import torchvision
from mmcv import ops
from mmengine import Config
from mmengine.utils.dl_utils import mmcv_full_available

from ait_osd import compat


def python(code, cwd=None):
    return subprocess.run([sys.executable, "-c", code], cwd=cwd, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(("offset", "kept"), [(0, [1, 0, 2]), (1, [1, 2])])
def test_nms_honours_the_pixel_convention(offset, kept):
    boxes = torch.tensor([[0.0, 0, 2, 2], [1, 0, 3, 2], [9, 9, 12, 12]])  # IoU 1/3, or 1/2 with inclusive corners
    assert ops.nms(boxes, torch.tensor([0.8, 0.9, 0.1]), 0.4, offset)[1].tolist() == kept


def test_roi_align_and_its_gradient_equal_torchvisions():
    features = torch.randn(2, 3, 9, 11, requires_grad=True)
    rois = torch.tensor([[0, 1.5, 2, 14, 12], [1, 0, 0, 20, 17]])
    ours = ops.RoIAlign((3, 4), 0.5)(features, rois)
    theirs = torchvision.ops.roi_align(features, rois, (3, 4), 0.5, aligned=True)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(out.square().sum(), features) for out in (ours, theirs)))


def test_another_op_is_refused_by_name():
    with pytest.raises(NotImplementedError, match="box_iou_rotated"):
        ops.box_iou_rotated(torch.ones(1, 5), torch.ones(1, 5))


@pytest.mark.parametrize(
    ("ext", "nms", "warning"),
    [("def nms(): pass", "mmcv._ext", ""), ("raise ImportError('undefined symbol')", "ait_osd.compat.ops", "symbol")],
)
def test_a_compiled_mmcv_is_used_if_it_loads(tmp_path, ext, nms, warning):
    (tmp_path / "mmcv").mkdir()
    (tmp_path / "mmcv/__init__.py").touch()
    (tmp_path / "mmcv/_ext.py").write_text(ext)
    done = python("import ait_osd, mmcv._ext as ext; print(ext.nms.__module__, callable(ext.newer_op))", cwd=tmp_path)
    assert done.stdout == f"{nms} True\n"
    assert warning in done.stderr


def test_mmengine_needs_no_find_loader(monkeypatch):
    monkeypatch.delattr("pkgutil.find_loader", raising=False)
    assert mmcv_full_available()


@pytest.mark.parametrize(
    ("base", "model"), [("mmdet::detr/detr_r50_8xb2-150e_coco.py", "DETR"), ("ait_osd::coae_voc.py", "SiameseRCNN")]
)
def test_a_config_inherits_from_a_package(tmp_path, base, model):
    (tmp_path / "mine.py").write_text(f"_base_ = {base!r}\nmodel = dict(backbone=dict(depth=101))")
    config = Config.fromfile(tmp_path / "mine.py")
    assert (config.model.type, config.model.backbone.depth) == (model, 101)


def test_a_broken_opencv_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(ImportError, match="libgl1"):
        compat.require_opencv()


def test_the_command_starts_without_heavy_imports():
    assert python("import sys, ait_osd.cli; print({'torch', 'numpy', 'mmengine'} & {*sys.modules})").stdout == "set()\n"
