"""tools/ablation.py."""

from functools import partial

import pytest
import torch
from ablation import best_rate
from frozen_features import trial
from frozen_features.features import BACKGROUND, encode_splits
from torch.testing import assert_close

from ait_osd.registry import load_config
from tests.support import TOY


@pytest.mark.parametrize("peak", [1e-5, 3e-4, 1e-2])
def test_the_search_ends_at_the_best_rate(peak):
    assert best_rate(lambda rate: -abs(rate - peak)) == peak


def test_a_batch_holds_matches_other_objects_and_background():
    labels = torch.tensor([4, BACKGROUND, 2, 2, 2, BACKGROUND, 7, 2])
    queries, proposals, matches = trial.draw_batches(labels, 50)
    asked = labels[labels != BACKGROUND][queries]
    assert torch.equal(matches > 0, labels[proposals] == asked[..., None])
    assert matches[..., :4].all()
    assert (labels[proposals[..., -2:]] == BACKGROUND).all()
    assert (asked == 2).float().mean() == pytest.approx(1 / 3, abs=0.06)


def test_a_trained_relation_uses_its_query_and_scores_proposals_as_the_detectors_head_does(in_project):
    config = load_config(TOY)
    splits = encode_splits(config, torch.device("cpu"), workers=0)
    train = partial(trial.train, config.model, split=splits["train"], rate=3e-3, seed=0)
    figures = trial.evaluate(train("none", steps=60), splits["test"])
    assert figures["published, seen"] > figures["wrong_query, seen"] + 10

    head, test = train("AIT", steps=1), splits["test"]
    pooled = test.proposals[:3].permute(0, 3, 1, 2).float()
    with torch.no_grad():
        query = test.queries[:1].permute(0, 3, 1, 2).float()
        alone = [head.classify(*head.relate(each[None], query, lambda x: x[:, None]))[0] for each in pooled]
        together = trial._logits(head, test, torch.tensor([0]), torch.tensor([[0, 1, 2]]))
    assert_close(together, torch.cat(alone, 1), atol=2e-3, rtol=0.05)
