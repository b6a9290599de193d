import pytest
import torch

from ait_osd.models.propose_match.default.decision import window_threshold


@pytest.mark.parametrize(
    ("scores", "accepted"),
    [([0.45, 0.3, 0.05, 0], 0), ([0.2] * 50, 0), ([0.9, 0.3, 0], 1), ([0.3] * 20 + [0.15, 0], 20), ([1, 1, 0.5], 3)],
    ids=["probably nothing", "noise", "one sure object", "a doubtful crowd", "never above the highest"],
)
def test_doubtful_objects_are_matches_only_in_numbers(scores, accepted):
    scores = torch.tensor(scores)
    assert (scores >= window_threshold(scores, 0.5)).sum() == accepted


def test_it_is_the_cut_with_the_best_expected_f1():
    scores = (0.11 + 0.8 * torch.rand(30) ** 2).sort(descending=True).values
    best = max(range(1, 31), key=lambda count: 2 * scores[:count].sum() / (count + scores.sum()))
    assert (scores >= window_threshold(scores, 0.5)).sum() == best
