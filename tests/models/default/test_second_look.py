"""The second look's shortcuts against plain computations, and what it is for."""

import pytest
import torch
from torch.nn.functional import normalize
from torch.testing import assert_close

from ait_osd.models.propose_match.default.second_look import EXAMPLE_TOKENS, GRID, ROTATIONS, compare, distinct_objects


def test_the_patch_similarities_are_weighted_means_of_best_matches():
    examples, crops = normalize(torch.rand(2, EXAMPLE_TOKENS, 8), dim=-1), normalize(torch.rand(3, 37, 8), dim=-1)
    found, theirs, ours = compare(examples, crops), examples[1, ROTATIONS:], crops[2, 1:]
    profile = torch.linspace(0, torch.pi, GRID + 2)[1:-1].sin()
    weights = (profile[:, None] * profile).flatten() / profile.sum() ** 2
    assert_close(found.patches[1, 2], (theirs @ ours.T).amax(1) @ weights)
    assert_close(found.crop_patches[1, 2], (theirs @ ours.T).amax(0) @ weights)
    mean = crops[:, 1:].mean((0, 1))
    cosines = normalize(theirs - mean) @ normalize(ours - mean).T
    assert_close(found.centred_patches[1, 2], (cosines.amax(0) + cosines.amax(1)) @ weights / 2)


def test_a_crop_is_most_like_itself_also_if_mirrored():
    crops = normalize(torch.randn(5, 37, 16), dim=-1)
    mirrored = crops[3, 1:].view(GRID, GRID, -1).flip(1).flatten(0, 1)
    for values in compare(torch.cat([crops[3, :1].expand(ROTATIONS, -1), mirrored])[None], crops):
        assert values.argmax() == 3
        assert values.max() == pytest.approx(1, abs=0.25)


def test_each_object_gets_a_crop_before_any_gets_a_second():
    boxes = torch.tensor([[0.0, 0, 10, 10], [0, 1, 10, 10], [20, 0, 30, 10], [2, 2, 5, 5]])
    assert distinct_objects(boxes, torch.tensor([0.8, 0.9, 0.1, 0.2]), 3).tolist() == [1, 3, 2]
