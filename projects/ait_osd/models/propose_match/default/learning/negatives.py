"""How far a negative example reaches.

Most wrong boxes are parts, groups or near relatives of the right objects, and many right objects are more like such a
box than like the positive examples. So it counts only against proposals that are far nearer to it (a ratio test).
"""

import torch
from torch import Tensor

from ait_osd.structures.query import Query
from .ridge import distances
from .vectors import appearance, colours

_RATIO, _COLOUR_RATIO = 0.6, 0.3  # of a proposal's distance to a negative example, to that to the nearest positive
_FAR = 1.3  # a positive example that is further away, as every bare crop is, does not widen the reach
_STEEPNESS = 40


def share_kept(query: Query, examples: Tensor, embeddings: Tensor, affinities: Tensor) -> Tensor:
    """(N,) factors for the scores of the proposals with these `embeddings`.

    `examples` (M, D) are the query's positive and then its negative ones, and `affinities` (M, N) the matcher's logits
    for which of them a proposal belongs with.
    """
    positives, mean = len(query.positives), embeddings.mean(0)
    overall = distances(appearance(examples, mean), appearance(embeddings, mean))
    colour = distances(colours(examples), colours(embeddings))
    margins = (
        _RATIO - overall[positives:] / overall[:positives].amin(0).clamp(1e-3, _FAR),
        _COLOUR_RATIO - colour[positives:] / colour[:positives].amin(0).clamp(min=1e-3),
    )
    reach = torch.ones_like(margins[0])  # a whole picture is far from every proposal, so its affinity decides alone
    boxed = [index for index, origin in enumerate(each for each in query.origins if each.negative) if origin.box]
    reach[boxed] = (_STEEPNESS * torch.maximum(*margins)[boxed]).sigmoid()
    belongs = (4 * (affinities[positives:] - affinities[:positives].amax(0)) - 2).sigmoid()
    return 1 - (reach * belongs).amax(0)
