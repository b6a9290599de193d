"""The matcher's inputs. They say how alike a proposal and a query are, and never what class either is of.

The weights depend on each feature's position and scale. The factors and offsets bring a feature to about [-1, 3].
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence

from ait_osd.models.propose_match.parts import Crops
from ait_osd.models.utils import dot_products
from ait_osd.structures.boxes import box_areas, box_overlaps
from .crop_features import NUM_CROP_FEATURES, CropFeatures
from .descriptors import Descriptors
from .examples import Examples
from .scene_features import NUM_SCENE_FEATURES, scene_features
from .vocabulary import Vocabulary

NUM_SIMILARITIES = 7
NUM_ATTRIBUTES = 6
NUM_BASIC_FEATURES = 4 * NUM_SIMILARITIES + 2 * NUM_ATTRIBUTES + 5
NUM_FEATURES = NUM_BASIC_FEATURES + NUM_SCENE_FEATURES + NUM_CROP_FEATURES
NUM_BASIC_RELATIONS, NUM_RELATIONS = 6, 8
_NAME_LOGIT_SCALE = 40  # from the cosine to a name to its logit
_MAX_LOG_SIZE = 5  # beyond about 150 pixels, an example shows no more detail
_MAX_LOG_ASPECT_GAP = 3
MAX_COUNT = 8  # more examples than this make a query no surer
_BORDER = 0.01  # a box this near to the image's edge may be cut off


class Attributes(NamedTuple):
    objectness: Tensor
    best_name_cosine: Tensor
    name_confidence: Tensor
    view_agreement: Tensor  # a mean of unit vectors is the shorter, the more they differ
    size: Tensor  # of an example in pixels, and of a proposal relative to its image
    context: Tensor  # whether an example was seen in its scene, or a proposal touches the border


class RegionFeatures:
    """M packed descriptors, ready to be compared.

    Two embeddings of one class differ in pose, size and setting, but point to the same names. So each is also read as
    a distribution over a vocabulary, which covers most everyday objects and is vague about the rest.

    Attributes:
        descriptors: With vectors of unit length.
        names: (M, names), the root of that distribution, so that a dot product is a Bhattacharyya coefficient.
        attributes: (M, 1) each: how much of an object it is, how well it can be named and how well it was seen.
    """

    def __init__(self, packed: Tensor, vocabulary: Vocabulary, are_examples: bool = True) -> None:
        raw = Descriptors.unpack(packed)
        self.descriptors = raw._replace(
            owl=normalize(raw.owl), dino=normalize(raw.dino), colour=normalize(raw.colour.sqrt())
        )
        owl = self.descriptors.owl
        self.name_cosines = cosines = dot_products(owl, vocabulary.names)
        best_cosine = cosines.amax(1, keepdim=True)
        if are_examples:
            cosines = normalize(owl + vocabulary.project_dino(self.descriptors.dino)) @ vocabulary.names.T
        # In place, here and below: fresh memory for each step would take longer than the arithmetic.
        self.names = cosines.mul(_NAME_LOGIT_SCALE / 2).exp_()
        self.names /= self.names.norm(dim=1, keepdim=True)
        self.attributes = Attributes(
            objectness=(best_cosine + raw.shift) * raw.scale / 3 + 1,
            best_name_cosine=8 * best_cosine - 3,
            name_confidence=2 * self.names.amax(1, keepdim=True) - 1,
            view_agreement=8 * raw.owl.norm(dim=1, keepdim=True) - 7,
            size=raw.size.clamp(max=_MAX_LOG_SIZE) - 4,
            context=raw.in_scene,
        )


class ProposalFeatures(RegionFeatures):
    """The N proposals of one image, whose `boxes` are fractions of it."""

    def __init__(self, boxes: Tensor, embeddings: Tensor, vocabulary: Vocabulary, crops: Crops | None = None) -> None:
        super().__init__(embeddings, vocabulary, are_examples=False)
        self.boxes, self._vocabulary, own = boxes, vocabulary, self.descriptors
        self._name_scores = (self.name_cosines + own.shift).mul_(own.scale).sigmoid_()
        self._crops = CropFeatures(boxes, own, crops) if crops and len(crops.rows) else None
        self._mean_dino = own.dino.mean(0)
        self._centred_dino = normalize(own.dino - self._mean_dino)
        self.attributes = self.attributes._replace(
            size=box_areas(boxes)[:, None].clamp(min=1e-6).log() / 4 + 1,
            context=((boxes[:, :2] < _BORDER) | (boxes[:, 2:] > 1 - _BORDER)).any(1, keepdim=True),
        )

    def similarities(self, examples: RegionFeatures) -> Tensor:
        """(M, N, NUM_SIMILARITIES) between M examples and the proposals."""
        theirs, ours = examples.descriptors, self.descriptors
        channels = {
            "owl_cosine": 4 * theirs.owl @ ours.owl.T - 1,
            "name_overlap": 4 * examples.names @ self.names.T - 1,
            "owl_score_over_names": (examples.names.square() @ self._name_scores.T + 1e-6).log() / 2 + 3,
            "dino_cosine": 4 * theirs.dino @ ours.dino.T - 1,
            "centred_dino_cosine": 4 * normalize(theirs.dino - self._mean_dino) @ self._centred_dino.T,
            "colour_overlap": 4 * theirs.colour @ ours.colour.T - 2,
            "aspect_match": 1 - (theirs.aspect - ours.aspect.T).abs().clamp(max=_MAX_LOG_ASPECT_GAP),
        }
        return torch.stack(list(channels.values()), -1)

    def affinity_features(self, descriptors: Tensor) -> Tensor:
        """(M, N, NUM_SIMILARITIES + NUM_ATTRIBUTES) for M examples, each on its own."""
        examples = RegionFeatures(descriptors, self._vocabulary)
        attributes = torch.cat(examples.attributes, 1)[:, None].expand(-1, len(self.boxes), -1)
        return torch.cat([self.similarities(examples), attributes], -1)

    def pair_features(self, joined: Examples, counts: Sequence[int]) -> Tensor:
        """(Q, N, NUM_FEATURES) for Q queries with so many examples each."""
        examples = RegionFeatures(joined.descriptors, self._vocabulary)
        weights, agreement = example_weights(examples, counts)
        averaging = torch.block_diag(*(own[:count] for own, count in zip(weights, counts, strict=True)))
        means = Examples(*(torch.tensordot(averaging, values, 1) for values in joined))
        prototypes = RegionFeatures(means.descriptors, self._vocabulary)

        to_prototype, to_examples = self.similarities(prototypes), self.similarities(examples).split(counts)
        centred = to_prototype - to_prototype.mean(1, keepdim=True)
        channels = (values.unbind(-1) for values in to_examples)
        nearest = torch.stack([(names + dino).max(0).indices for _, names, _, dino, *_ in channels])
        log_count = weights.count_nonzero(1).clamp(max=MAX_COUNT).log()[:, None, None]
        features = {
            "similarity_to_prototype": to_prototype,
            "similarity_to_nearest_example": torch.stack([values.amax(0) for values in to_examples]),
            "z_score_in_image": centred / (centred.square().mean(1, keepdim=True).sqrt() + 0.01) / 2,
            "gap_to_best_in_image": to_prototype - to_prototype.amax(1, keepdim=True) + 1,
            "weight_of_nearest_example": (weights / weights.amax(1, keepdim=True)).gather(1, nearest)[..., None],
            "proposal_attributes": torch.cat(self.attributes, 1),
            "query_attributes": torch.cat(prototypes.attributes, 1)[:, None],
            "example_count": log_count,
            "has_several_examples": log_count > 0,
            "example_agreement": 2 * agreement[:, None, None],
            "best_objectness_in_image": self.attributes.objectness.amax(0),
            "scene": scene_features(self.descriptors, (3 * self.attributes.objectness[:, 0] - 3).sigmoid(), means),
            "second_look": self._crops(joined.tokens, counts, weights)
            if self._crops
            else means.scene.new_zeros(NUM_CROP_FEATURES),
        }
        return torch.cat([values.expand(len(counts), len(self.boxes), -1) for values in features.values()], -1)

    def relations_in(self, shortlist: Tensor) -> Tensor:
        """(Q, K, K, NUM_RELATIONS) for the (Q, K) indices of each query's proposals."""
        involved, rows = shortlist.unique(return_inverse=True)
        return self.relations(involved)[rows[:, :, None], rows[:, None]]

    def relations(self, indices: Tensor | slice) -> Tensor:
        """(K, K, NUM_RELATIONS) among K proposals: their IoU, how much of each the other covers, four cosines and
        the smaller one's share of the larger one's side.
        """
        boxes, own = self.boxes[indices], self.descriptors
        vectors = (values[indices] for values in (own.owl, self.names, own.dino, own.colour))
        cosines, size_ratio = (
            (values @ values.T for values in vectors),
            (-(own.size[indices] - own.size[indices].T).abs()).exp(),
        )
        return torch.stack([*box_overlaps(boxes[:, None], boxes), *cosines, size_ratio], -1)


def example_weights(examples: RegionFeatures, counts: Sequence[int]) -> tuple[Tensor, Tensor]:
    """Weigh each query's examples by their similarity to its others, so that a wrong one hardly counts.

    Returns the weights (Q, most examples), which sum to 1, and each query's mean similarity (Q,), 0 for one example.
    """
    vectors = torch.cat([examples.names, examples.descriptors.dino], 1) * 0.5**0.5
    vectors = pad_sequence(list(vectors.split(list(counts))), batch_first=True)
    own = vectors.square().sum(-1)  # 1 for an example and 0 for padding
    similarity = ((vectors @ vectors.sum(1)[..., None])[..., 0] - own) / (own.sum(1, keepdim=True) - 1).clamp(min=1)
    weights = normalize(own * similarity.clamp(min=0.01).square(), p=1)
    return weights, (weights * similarity).sum(1)
