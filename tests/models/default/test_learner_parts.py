"""The learner's mathematics, against SciPy and against doing it the long way."""

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from ait_osd.models.propose_match.default.learning.calibration import USUAL_WEIGHTS, calibrate, logistic_regression
from ait_osd.models.propose_match.default.learning.classifier import move
from ait_osd.models.propose_match.default.learning.ridge import GAMMA, Ridge, kernel


def test_leaving_samples_out_equals_a_fit_without_them():
    rng = np.random.default_rng(0)
    vectors, targets, noise = rng.normal(size=(30, 5)), rng.normal(size=(30, 2)), rng.uniform(0.1, 1, 30)
    kept = rng.random(30) < 0.7
    gram = np.exp(-GAMMA * cdist(vectors, vectors))
    expected = np.zeros((30, 2))
    expected[kept] = np.linalg.solve((gram + np.diag(noise))[kept][:, kept], targets[kept])

    vectors, targets, noise = (torch.tensor(values).float() for values in (vectors, targets, noise))
    ridge = Ridge(kernel(vectors, vectors), targets, noise)
    np.testing.assert_allclose(ridge.weights_without(torch.tensor(~kept)), expected, atol=0.01)


@pytest.mark.parametrize("separable", [False, True])
def test_logistic_regression_finds_the_most_probable_weights(separable):
    rng = np.random.default_rng(0)
    inputs, mean, spread = rng.normal(size=(200, 3)), np.array([11, -4, 0.0]), np.array([3, 1.5, 0.25])
    targets = (inputs[:, 0] + (0 if separable else rng.logistic(size=200)) > 0).astype(float)

    def loss(weights):
        logits = inputs @ weights
        return (np.logaddexp(0, logits) - targets * logits).sum() + (((weights - mean) / spread) ** 2).sum() / 2

    weights = logistic_regression(*map(torch.tensor, (inputs, targets, mean, spread)))
    np.testing.assert_allclose(weights, minimize(loss, mean).x, atol=1e-3)


def test_calibrated_scores_are_frequencies_and_the_threshold_is_about_the_best():
    draw = torch.Generator().manual_seed(0)
    evidence = torch.column_stack([torch.rand(4000, generator=draw), torch.zeros(4000, 2), torch.ones(4000)])
    truth = (6 * evidence[:, 0] - 4).sigmoid()
    right = torch.rand(4000, generator=draw) < truth
    weights, threshold = calibrate(evidence, right, int(right.sum()))
    scores = (evidence @ weights).sigmoid()
    assert (scores - truth).abs().max() < 0.04

    def f1(cut):
        return 2 * right[scores >= cut].sum() / ((scores >= cut).sum() + right.sum())

    assert f1(threshold) > max(map(f1, torch.linspace(0, 1, 101))) - 0.01


def test_without_left_out_objects_the_usual_calibration_stands():
    weights, threshold = calibrate(torch.empty(0, 4), torch.empty(0, dtype=torch.bool), 0)
    assert (weights.tolist(), threshold) == (pytest.approx(USUAL_WEIGHTS), 0.35)


def test_a_moved_box_stays_a_box_inside_its_window():
    boxes = torch.tensor([[0.0, 0.2, 0.5, 0.4]] * 2)
    moved = move(boxes, torch.tensor([[9.0, 9, -9, -9], [-0.2, -0.25, 0.2, 0]]))
    np.testing.assert_allclose(moved, [[0.2, 0.28, 0.3, 0.32], [0, 0.15, 0.6, 0.4]], atol=1e-6)
