"""`ait-osd export`, through the example in its docs."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from skimage import data
from torch import nn

from ait_osd import OneShotInferencer
from ait_osd.io.images.tensors import read_image
from ait_osd.models import Proposals, Query
from ait_osd.models.pretrained.base import Pretrained
from ait_osd.models.propose_match.parts import Crops
from ait_osd.models.utils.precision import has_onnx_runtime
from tests.blobs import CONFIG
from tests.support import command

pytestmark = pytest.mark.skipif(not has_onnx_runtime(), reason="needs ONNX Runtime")

[EXAMPLE] = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[3] / "docs/export.md").read_text("utf-8"), re.S)


@pytest.fixture
def _one_layer_each(monkeypatch):
    """Tracing takes a second for each layer."""
    load = Pretrained.load

    def shortened(*arguments):
        network = load(*arguments)
        for layers in [module for module in network.modules() if isinstance(module, nn.ModuleList)]:
            del layers[1:]
        return network

    monkeypatch.setattr(Pretrained, "load", shortened)
    monkeypatch.setenv("AIT_OSD_INT8", "0")
    monkeypatch.setattr(Pretrained, "dtype", torch.float32)


@pytest.mark.usefixtures("_one_layer_each")
def test_the_graphs_agree_with_python_for_any_query(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert command("export", "onnx", "--size", "300", "200") == 0
    exec(EXAMPLE, example := {})
    finder, scene, photo = OneShotInferencer(cache=False), data.chelsea()[:200, :300], data.coffee()[::2, ::2]
    window, proposals = example["run"]("encoder", image=photo), example["run"]("encoder", image=scene)["boxes"]
    [target] = finder.model.encode_target([read_image(photo)])
    assert np.abs(window["boxes"] - target.proposals.boxes.numpy()).mean() < 0.5
    assert torch.cosine_similarity(torch.tensor(window["embeddings"]), target.embeddings).min() > 0.99

    # Resizing rounds differently, which can change the choice of crops. So both matchers get the graph's window.
    boxes, objectness, embeddings, *crops = map(torch.tensor, window.values())
    same = Proposals(None, boxes, objectness, size=(300, 200), crops=Crops(*crops))
    for box in proposals[[200, 400]].round():
        query = torch.tensor(example["encode"](scene, box))
        assert torch.cosine_similarity(query, finder.encode(scene, box).positives[0], 0) > 0.99
        scores, accepted, _ = finder.model.matcher.match(same, embeddings, Query("", (query,)))
        found = example["run"]("matcher", query=query.numpy(), **window)
        differences = np.abs(found["scores"] - scores.detach().numpy())[found["scores"] > 0]
        assert np.quantile(differences, 0.9) < 0.01  # a near tie in NMS may go either way
        assert len(example["detect"](photo, query.numpy())[0]) == pytest.approx(int(accepted.sum()), abs=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--size", "4000", "3000", "--overwrite"], "from 32 to 1920"),
        (["--size", "64", "64"], "add --overwrite"),
        (["--size", "64", "64", "--overwrite", "--model", CONFIG], "Only the default model"),
    ],
)
def test_a_wrong_call_writes_nothing(options, message, tmp_path, capsys):
    (earlier := tmp_path / "encoder.onnx").write_text("mine")
    assert command("export", tmp_path, *options) == 2
    assert message in capsys.readouterr().err
    assert (list(tmp_path.iterdir()), earlier.read_text()) == ([earlier], "mine")
