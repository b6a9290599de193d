from itertools import product

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import nms

from ait_osd import OneShotInferencer
from ait_osd.inference import overlaps
from tests.blobs import CONFIG, RED, painted, swatch


@given(st.integers(0, 1000))
def test_suppression_among_different_groups_is_torchvisions_nms(seed):
    corners, sides = np.random.default_rng(seed).uniform(10, 50, (2, 60, 2))
    boxes, rows = np.hstack([corners, corners + sides]), np.arange(60)
    expected = nms(torch.from_numpy(boxes), torch.from_numpy(-rows).double(), overlaps.SAME_OBJECT_IOU)
    assert rows[overlaps.suppress_between(boxes, rows) == rows].tolist() == expected.tolist()


def test_the_work_is_linear_in_the_names_on_the_same_objects(monkeypatch):
    finder, compare, measured = OneShotInferencer(CONFIG), overlaps.box_overlaps, []
    monkeypatch.setattr(overlaps, "box_overlaps", lambda a, b: measured.append(len(b)) or compare(a, b))
    picture = painted((200, 200), [(x, y, x + 40, y + 40) for x, y in product((20, 120), repeat=2)])

    def work(names):
        measured.clear()
        assert len(finder.detect(picture, [finder.encode(swatch(RED), name=f"{i}") for i in range(names)])) == 4
        return sum(measured)

    assert 0 < work(80) < 4.5 * work(20)
