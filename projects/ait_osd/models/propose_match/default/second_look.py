"""The second look: boxes are cut from the image, read again by DINOv2, and compared with an example patch by patch.

A box's first description is an average of a few coarse patches, in which look-alikes are the same. The boxes to read
again are chosen without the query, so that they are cached with the rest of a window.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ait_osd.models.pretrained.dino import Dino
from ait_osd.models.propose_match.parts import Crops, Proposals
from ait_osd.models.utils import dot_products, stretch, stretch_boxes
from ait_osd.structures.boxes import box_overlaps
from .descriptors import MIN_OVERLAP

GRID, ROTATIONS = 6, 4
EXAMPLE_TOKENS = ROTATIONS + GRID**2
"""A class token for each quarter turn, and the upright view's patches."""
_WORST_PATCHES = GRID**2 // 4


def crop_side(dino: Dino) -> int:
    return GRID * dino.config["patch_size"]


def read_proposals(dino: Dino, images: Sequence[Proposals], count: int) -> list[Crops]:
    """Each image's `count` most object-like boxes that are not on the same object. Their tokens are int8."""
    rows = [distinct_objects(found.boxes, found.objectness, count) for found in images]
    if not len(rows[0]):
        return [Crops(own, own.new_empty(0, 1 + GRID**2, dino.config["hidden_size"])) for own in rows]
    side = crop_side(dino)
    crops = [
        stretch_boxes(found.image, found.boxes[own].round(), side) for found, own in zip(images, rows, strict=True)
    ]
    tokens = dino.tokens(torch.cat(crops))
    tokens = (127 * normalize(tokens, p=torch.inf, dim=-1)).round().to(torch.int8)
    return list(map(Crops, rows, tokens.split(list(map(len, rows))), strict=True))


def read_examples(dino: Dino, crops: Sequence[Tensor]) -> Tensor:
    """(len(crops), EXAMPLE_TOKENS, D). Each view is averaged with its mirror image."""
    side = crop_side(dino)
    upright = torch.stack([stretch(crop, side, side) for crop in crops])
    turned = torch.stack([upright.rot90(turns, (2, 3)) for turns in range(ROTATIONS)], 1).flatten(0, 1)
    views, mirrored = dino.tokens(torch.cat([turned, turned.flip(-1)])).unflatten(0, (2, -1, ROTATIONS))
    patches = views[:, 0, 1:] + _mirrored(mirrored[:, 0, 1:])
    return normalize(torch.cat([views[:, :, 0] + mirrored[:, :, 0], patches], 1), dim=-1)


def distinct_objects(boxes: Tensor, objectness: Tensor, count: int) -> Tensor:
    """The indices of the most object-like boxes. One that overlaps a better one comes last (Fast NMS)."""
    iou, _, _ = box_overlaps(boxes[:, None], boxes)
    is_duplicate = ((iou > MIN_OVERLAP) & (objectness[:, None] > objectness)).any(0)
    return (objectness - is_duplicate.float()).topk(min(count, len(boxes))).indices


class CropSimilarities(NamedTuple):
    """(M, K) cosines between M examples and K crops. Centring takes away what an image's crops have in common."""

    patches: Tensor  # the mean of the best match of each of the example's patches
    centred_class_token: Tensor  # in the best rotation
    centred_layout: Tensor  # of the patches that are in the same place
    centred_patches: Tensor  # the mean best match, both ways
    crop_patches: Tensor  # the mean of the best match of each of the crop's patches
    worst_patches: Tensor  # the same, both ways, for the quarter that match least: a part that only one of them has
    class_token: Tensor
    rotated_class_token: Tensor


def compare(examples: Tensor, crops: Tensor) -> CropSimilarities:
    """`examples` are from `read_examples`, and `crops` (K, 1 + GRID², D) have unit length."""
    their_class, their_patches = examples.tensor_split([ROTATIONS], 1)
    our_class, our_patches = crops[:, 0], crops[:, 1:]
    products = dot_products(their_patches.flatten(0, 1), our_patches.flatten(0, 1))
    products = products.view(len(examples), GRID**2, len(crops), GRID**2)
    best_of_theirs, best_of_ours = products.amax(3).mT, products.amax(1)
    centred = _centre(products, their_patches, our_patches)
    worst = torch.cat([best_of_theirs, best_of_ours], -1).topk(2 * _WORST_PATCHES, largest=False).values

    mean_class, mean_patches, weights = our_class.mean(0), our_patches.mean(0), _centre_weights(crops.device)
    layouts = normalize(torch.stack([their_patches, _mirrored(their_patches)]) - mean_patches, dim=-1)
    our_layouts = normalize(our_patches - mean_patches, dim=-1) * weights[:, None]
    by_rotation = their_class @ our_class.T
    return CropSimilarities(
        patches=(best_of_theirs * weights).sum(-1),  # as a product with a vector, it comes out wrong in ONNX
        centred_class_token=(normalize(their_class - mean_class, dim=-1) @ normalize(our_class - mean_class).T).amax(1),
        centred_layout=(layouts.flatten(2) @ our_layouts.flatten(1).T).amax(0),
        centred_patches=(centred.amax(3).mT + centred.amax(1)) @ weights / 2,
        crop_patches=best_of_ours @ weights,
        worst_patches=worst.mean(-1),
        class_token=by_rotation[:, 0],
        rotated_class_token=by_rotation.amax(1),
    )


def _centre(products: Tensor, theirs: Tensor, ours: Tensor) -> Tensor:
    """Turn the products of two sets of unit vectors, in place, into their cosines around the mean of `ours`."""
    mean = ours.mean((0, 1))
    offsets = [vectors @ mean - mean @ mean / 2 for vectors in (theirs[:, :, None, None], ours)]
    lengths = [(1 - 2 * offset).clamp(min=1e-3).sqrt() for offset in offsets]
    return products.sub_(offsets[0]).sub_(offsets[1]).div_(lengths[0]).div_(lengths[1])


def _mirrored(patches: Tensor) -> Tensor:
    return patches.unflatten(1, (GRID, GRID)).flip(2).flatten(1, 2)


def _centre_weights(device: torch.device) -> Tensor:
    """(GRID²,), with a sum of 1. A box's corners mostly show the background."""
    profile = (torch.pi * (torch.arange(GRID, device=device) + 1) / (GRID + 1)).sin()
    return normalize(profile.outer(profile).flatten(), p=1, dim=0)
