"""In the picture that a box was drawn in, the user has already said what that box is."""

from collections.abc import Sequence

import torch
from mmengine.structures import InstanceData
from torch import Tensor
from torchvision.ops import box_iou

from ait_osd.inference.encoded import EncodedImage
from ait_osd.models import Query


def with_known_objects(
    matches: Sequence[InstanceData], queries: Sequence[Query], image: EncodedImage
) -> list[InstanceData]:
    """Give a positive example's own object the probability 1, and leave out a negative one's."""
    size, results = "{}x{}:".format(*image.size), []
    for found, query in zip(matches, queries, strict=True):
        for origin in query.origins:
            if origin.box and origin.picture.startswith(size) and origin.picture == image.digest:  # the size is cheaper
                found = _settle(found, found.bboxes.new_tensor([origin.box]), origin.negative)
        results.append(found)
    return results


def _settle(found: InstanceData, box: Tensor, negative: bool) -> InstanceData:
    overlap = box_iou(box, found.bboxes)[0]
    others = found[overlap <= 0.5]
    if negative:
        return others
    if len(others) < len(found):  # the model's box is usually tighter than a drawn one
        own = found[int(overlap.argmax())]
    else:
        own = InstanceData(**{key: values.new_zeros(1, *values.shape[1:]) for key, values in found.items()})
        own.bboxes = box
    own.scores, own.accepted = torch.ones_like(own.scores), torch.ones_like(own.accepted)
    return InstanceData.cat([own, others])
