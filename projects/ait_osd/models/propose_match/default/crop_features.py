"""The matcher's inputs from the second look. Few proposals have one, so the others borrow from those."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence

from ait_osd.models.propose_match.parts import Crops
from ait_osd.structures.boxes import box_overlaps
from .descriptors import MIN_OVERLAP, Descriptors
from .second_look import compare

NUM_CROP_FEATURES = 37
_MAIN = 4  # the first of the `CropSimilarities` are also set against those of the image's other crops
_RUNNER_UP = 3  # the best crop may be the example itself, so that the gap to this one says more
_SHARPNESS = 30  # of the softmax over the crops that a proposal borrows from


class CropFeatures:
    """The crops of one image's N proposals, whose `descriptors` have vectors of unit length."""

    def __init__(self, boxes: Tensor, descriptors: Descriptors, crops: Crops) -> None:
        self._tokens = normalize(crops.tokens.float(), dim=-1)
        self._iou, self._own = box_overlaps(boxes[:, None], boxes[crops.rows])[0].max(1)
        vectors = descriptors.owl, descriptors.dino, descriptors.colour
        likeness = torch.stack([values @ values[crops.rows].T for values in vectors]).mean(0)
        self._likeness, self._lenders = likeness.amax(1), (_SHARPNESS * likeness).softmax(1)

    def __call__(self, tokens: Tensor, counts: Sequence[int], weights: Tensor) -> Tensor:
        """(Q, N, NUM_CROP_FEATURES) for Q queries with so many examples each. All 0 for a query without tokens.

        `tokens` are those of all the examples, and `weights` (Q, most examples) are padded with 0.
        """
        each = pad_sequence(list((4 * torch.stack(compare(tokens, self._tokens), -1) - 1).split(counts)), True, -1)
        has_tokens = pad_sequence(list(tokens[:, 0].any(1).split(counts)), True)
        mean = (normalize(weights * has_tokens, p=1)[..., None, None] * each).sum(1)
        main = mean[..., :_MAIN]
        leaders = main.topk(min(_RUNNER_UP, main.shape[1]), 1).values
        gap_to_best, centred = main - leaders[:, :1] + 1, main - main.mean(1, keepdim=True)
        of_crops = {
            "similarity": mean,
            "similarity_to_nearest_example": each[..., :_MAIN].amax(1),
            "gap_to_best_crop": gap_to_best,
            "gap_to_runner_up": main - leaders[:, -1:] + 1,
            "z_score_among_crops": centred / (centred.square().mean(1, keepdim=True).sqrt() + 0.05) / 2,
        }
        has_crop = (self._iou >= MIN_OVERLAP)[:, None]
        features = {
            "of_own_crop": torch.cat(list(of_crops.values()), -1)[:, self._own] * has_crop,
            "has_crop": has_crop.float(),
            "iou_with_crop": self._iou[:, None],
            "borrowed": self._lenders @ torch.cat([main, gap_to_best[..., :2]], -1),
            "likeness_to_lender": 8 * self._likeness[:, None] - 6,
            "best_crop": leaders[:, :1],
        }
        stacked = torch.cat([values.expand(len(counts), len(self._own), -1) for values in features.values()], -1)
        return stacked * has_tokens.any(1)[:, None, None]
