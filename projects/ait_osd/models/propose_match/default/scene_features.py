"""The matcher's inputs that compare the example's scene with the searched one.

Among pictures of one scene, a match has about the example's size, and is more like it than its neighbours were.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from .descriptors import Descriptors
from .examples import Examples

NUM_SCENE_FEATURES = 20
_MAX_LOG_SIZE_GAP = 2


def scene_features(proposals: Descriptors, objectness: Tensor, prototypes: Examples) -> Tensor:
    """(Q, N, NUM_SCENE_FEATURES) for Q queries, each as the weighted mean of its examples. `objectness` is (N,)."""
    theirs, scene = Descriptors.unpack(prototypes.descriptors), normalize(proposals.dino.mean(0), dim=0)
    pairs = (normalize(theirs.owl), proposals.owl), (normalize(theirs.dino), proposals.dino)
    cosines = torch.stack([examples @ ours.T for examples, ours in pairs], -1)
    centred = torch.stack([_centred_cosines(examples, ours, objectness) for examples, ours in pairs], -1)

    share_in_scene = prototypes.scene.norm(dim=1)[:, None, None]
    has_scene, neighbours = share_in_scene > 0, prototypes.neighbours / share_in_scene.clamp(min=1e-3)
    mean, deviation, highest = neighbours[:, None].unbind(-1)
    same_scene = (normalize(prototypes.scene) @ scene)[:, None, None] ** 3
    size_gap = (proposals.size - theirs.size[:, None]).clamp(-_MAX_LOG_SIZE_GAP, _MAX_LOG_SIZE_GAP)
    features = {
        "size_gap": size_gap,
        "size_match": 1 - 2 * size_gap.abs(),
        "size_match_in_same_scene": (1 - 2 * size_gap.abs()) * same_scene,
        "same_scene": 3 * same_scene,
        "example_to_scene": 4 * (pairs[1][0] @ scene)[:, None, None] - 1,
        "centred_cosines": 4 * centred,
        "centred_gap_to_best": 4 * (centred - centred.amax(1, keepdim=True)) + 1,
        "neighbours": 3 * neighbours.flatten(1)[:, None],
        "z_score_among_neighbours": has_scene * (cosines - mean) / (deviation + 0.03) / 2,
        "gap_to_best_neighbour": has_scene * 4 * (cosines - highest),
        "objects_in_image": objectness.sum().log1p() - 2,
    }
    return torch.cat([values.expand(*cosines.shape[:2], *values.shape[2:] or (1,)) for values in features.values()], -1)


def _centred_cosines(examples: Tensor, proposals: Tensor, objectness: Tensor) -> Tensor:
    """(Q, N), without what the image's objects have in common."""
    mean = normalize(objectness, p=1, dim=0) @ proposals
    return normalize(examples - mean) @ normalize(proposals - mean).T
