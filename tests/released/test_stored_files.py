"""Files as release 0.1.0 wrote them. The scores and counts are what that release computed from them."""

from pathlib import Path

import numpy as np
import pytest
from skimage import data

from ait_osd import OneShotInferencer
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
