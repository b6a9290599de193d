"""From the evidence on left-out objects to probabilities and a threshold. With little of it, usual values fill in."""

import torch
from torch import Tensor

# The mean and the standard deviation of each weight for `evidence`, before any is seen.
USUAL_WEIGHTS = 11.0, 0.35, 3.5, -4.0
_SPREAD = 3.0, 0.25, 1.5, 1.5
_USUAL_WEIGHTS_OBJECTS = 3  # with about so few objects, the many wrong detections would only lower every score
_USUAL_F1, _USUAL_F1_OBJECTS = 0.7, 5  # it counts as much as a measurement on that many objects
_STEPS, _LONGEST_STEP = 25, 3  # the most that a step may change a logit


def calibrate(evidence: Tensor, right: Tensor, objects: int) -> tuple[Tensor, float]:
    """The weights and the threshold, given which of N detections were `right`, and how many `objects` were to find.

    For probabilities, F1 is highest at a threshold of half of that F1 (Lipton et al., 2014).
    """
    weights, f1 = torch.tensor(USUAL_WEIGHTS), 0.0
    if len(right):
        fitted = logistic_regression(evidence, right.float(), weights, torch.tensor(_SPREAD))
        weights = weights.lerp(fitted, objects / (objects + _USUAL_WEIGHTS_OBJECTS))
        hits = right[(evidence @ fitted).argsort(descending=True)].cumsum(0)
        f1 = float((2 * hits / (torch.arange(1, len(hits) + 1) + objects)).max())
    expected = (objects * f1 + _USUAL_F1_OBJECTS * _USUAL_F1) / (objects + _USUAL_F1_OBJECTS)
    return weights, round(expected / 2, 2)


def logistic_regression(inputs: Tensor, targets: Tensor, mean: Tensor, spread: Tensor) -> Tensor:
    """The most probable weights under a normal prior, by Newton's method with bounded steps."""
    weights, precision = mean / 2, spread**-2
    for _ in range(_STEPS):
        p = (inputs @ weights).sigmoid()
        gradient = inputs.T @ (targets - p) + precision * (mean - weights)
        step = torch.linalg.solve((inputs.T * (p * (1 - p))) @ inputs + precision.diag(), gradient)
        weights += step / ((inputs @ step).abs().max() / _LONGEST_STEP).clamp(min=1)
    return weights
