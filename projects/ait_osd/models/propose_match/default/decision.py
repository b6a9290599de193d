"""Which of a window's scores are matches, unless the user gives a threshold.

A fixed threshold that keeps empty images clean would drop most of a crowd, in which each object is doubtful though
some are surely there. For probabilities, F1 is highest at a threshold of half of that F1 (Lipton et al., 2014).
"""

import torch
from torch import Tensor

_NOISE = 0.1  # lower scores do not count towards the expected number of objects
_LEAST_BEST = 0.25  # without such a score, the example is like nothing here


def window_threshold(scores: Tensor, highest: float) -> Tensor:
    """The one with the best expected F1 if the (N,) probabilities add up to an object, but at most `highest`."""
    ranked = (scores * (scores > _NOISE)).sort(descending=True).values
    objects, reported = ranked.sum(), torch.arange(1, len(ranked) + 1, device=scores.device)
    half_f1 = (ranked.cumsum(0) / (reported + objects)).amax(0)
    return torch.where((objects >= 1) & (ranked[0] >= _LEAST_BEST), half_f1.clamp(max=highest), highest)
