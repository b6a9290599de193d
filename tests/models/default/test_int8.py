"""The networks in ONNX Runtime's int8, against PyTorch's fp32."""

from unittest.mock import Mock

import pytest
import torch
from huggingface_hub import constants
from skimage import data
from torch import nn
from torchvision.ops import box_iou

from ait_osd import InputError, OneShotInferencer
from ait_osd.io.images.tensors import read_image
from ait_osd.models.pretrained import converted, int8
from ait_osd.models.pretrained.dino import Dino
from ait_osd.models.utils import stretch
from ait_osd.models.utils.onnx import Session, to_onnx
from ait_osd.models.utils.precision import has_onnx_runtime
from tests.scenes import thing

pytestmark = pytest.mark.skipif(not has_onnx_runtime(), reason="needs ONNX Runtime")

DINO, PHOTO = "facebook/dinov2-small", read_image(data.coffee())


@pytest.fixture(autouse=True)
def _int8_on_any_cpu(monkeypatch):
    monkeypatch.setenv("AIT_OSD_INT8", "1")
    with torch.no_grad():
        yield


@pytest.fixture(scope="module")
def layer():
    """A linear layer that ignores its first input, and its graph."""
    plain = nn.Linear(64, 32).requires_grad_(False)
    plain.weight[:, 0] = 0
    return plain, to_onnx(int8.Int8Linear(plain), {"inputs": torch.zeros(2, 64)})


def test_a_channel_of_outliers_does_not_drown_the_others(layer):
    (plain, graph), inputs = layer, torch.randn(200, 64)
    inputs[0, 0] = 100
    step = 100 / 255
    without_rotation = plain((inputs / step).round() * step)
    errors = [(found - plain(inputs))[1:].std() for found in (*Session(graph)(inputs), without_rotation)]
    assert errors[0] < errors[1] / 2


@pytest.mark.parametrize("shape", [(84, 84), (140, 210)])
def test_dino_agrees_with_transformers_in_any_shape_whatever_else_is_in_the_batch(shape):
    images = torch.stack([stretch(image, *shape) for image in (PHOTO, read_image(data.chelsea()))])
    exact, fast = Dino(DINO, reduced_precision=False), Dino(DINO)
    expected = exact.load("sdpa")(exact.normalise(images)).last_hidden_state
    torch.testing.assert_close(exact.tokens(images), expected, atol=2e-3, rtol=0)
    assert torch.cosine_similarity(fast.tokens(images), expected, -1).mean() > 0.99
    assert fast.tokens(images)[:1].equal(fast.tokens(images[:1]))


def test_a_query_that_was_saved_in_int8_finds_the_same_without(tmp_path, monkeypatch):
    fast = OneShotInferencer()
    fast.save_queries(query := fast.encode(thing("cup")), tmp_path / "cup.safetensors")
    expected, fingerprint = fast.detect(PHOTO, query), fast.model.encoder_fingerprint()
    monkeypatch.setenv("AIT_OSD_INT8", "0")
    plain = OneShotInferencer()
    found = plain.detect(PHOTO, plain.load_queries(tmp_path / "cup.safetensors"))
    assert box_iou(torch.tensor(found.boxes), torch.tensor(expected.boxes))[0, 0] > 0.9
    assert found.scores[0] == pytest.approx(expected.scores[0], abs=0.1)
    assert plain.model.encoder_fingerprint() != fingerprint

    monkeypatch.setenv("AIT_OSD_INT8", "yes")
    with pytest.raises(InputError, match="AIT_OSD_INT8 takes 0 or 1"):
        plain.detect(PHOTO, query)


def test_a_graph_is_converted_once_unless_its_file_is_damaged_or_cannot_be_kept(layer, tmp_path, monkeypatch, caplog):
    convert, inputs = Mock(return_value=layer[1]), torch.randn(3, 64)

    def conversions_after_a_new_start(folder):
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", folder)
        monkeypatch.setattr(converted, "_sessions", {})
        assert converted.converted("layer", convert)(inputs)[0].shape == (3, 32)
        return convert.call_count

    assert [conversions_after_a_new_start(tmp_path) for _ in range(2)] == [1, 1]
    (file := tmp_path / "ait-osd/layer.onnx").write_bytes(layer[1][:-500])
    assert [conversions_after_a_new_start(tmp_path) for _ in range(2)] == [2, 2]
    assert conversions_after_a_new_start(file) == 3
    assert "Cannot write to" in caplog.text
