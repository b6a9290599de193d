"""Files as release 0.1.0 wrote them. The scores and counts are what that release computed from them."""

from pathlib import Path

import numpy as np
import pytest
import torch
from skimage import data

from ait_osd import OneShotInferencer
from ait_osd.models import Proposals, Query
from ait_osd.models.propose_match.default.examples import Examples
from ait_osd.models.propose_match.default.matcher import LearnedMatcher
from ait_osd.models.propose_match.parts import Crops
from tests.scenes import LAYOUTS, scene

HERE = Path(__file__).parent


def test_a_checkpoint_and_its_saved_queries():
    """A miniature AIT after 20 steps of tools/train.py."""
    finder = OneShotInferencer(HERE / "ait.pth")
    found = finder.detect(scene(LAYOUTS[0], 0)[0], finder.load_queries(HERE / "ait_queries.safetensors"), threshold=0)
    assert found.scores[:3] == pytest.approx([0.4935251, 0.4935149, 0.4935107], abs=3e-6)
    np.testing.assert_allclose(found.boxes[0], [167.99, 24.26, 191.97, 56.54], atol=0.02)


def test_the_default_models_saved_queries_with_the_type_name_in_its_checkpoints(tmp_path):
    (tmp_path / "old.py").write_text("_base_ = 'ait_osd::default.py'\nmodel = dict(type='OpenProposeAndMatch')")
    finder = OneShotInferencer(tmp_path / "old.py")
    queries = finder.load_queries(HERE / "default_queries.safetensors")
    counts = [(query.name, len(query.positives), len(query.negatives)) for query in queries]
    assert counts == [("coin", 1, 1), ("motorcycle", 1, 0)]
    found = finder.detect(data.coins(), queries)
    assert (found.boxes[0].tolist(), {*found.names}) == ([303, 14, 367, 75], {"coin"})
    assert len(found) == pytest.approx(21, abs=2)  # bf16 or fp32


def test_a_matchers_weights_give_the_same_scores():
    """A miniature one with random weights, on made-up descriptors."""
    matcher = LearnedMatcher(str(HERE / "matcher.safetensors"), names=4, dino_width=6, width=8, heads=2)
    matcher.init_pretrained()
    embeddings, corners = (0.37 * torch.arange(7 * 587)).sin().abs().view(7, -1), torch.linspace(0, 0.6, 6)[:, None]
    boxes = corners + torch.tensor([0, 0, 0.3, 0.3])
    proposals = Proposals(None, boxes, torch.ones(6), size=(1, 1), crops=Crops(torch.arange(3), torch.rand(3, 37, 6)))
    example = torch.cat([embeddings[6], torch.rand(sum(Examples.widths(6)[1:]))])
    scores, *_ = matcher.match(proposals, embeddings[:6], Query("", (example,)))
    assert scores.tolist() == pytest.approx([0.228003, 0.238364, 0.251059, 0.247884, 0.241464, 0.234607], abs=1e-5)
