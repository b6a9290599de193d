"""From descriptors to class-blind numbers: how alike a proposal and a query are, never what either of them is."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence
from torchvision.ops import box_area

from ait_osd.models.propose_match.default.descriptors import Descriptors
from ait_osd.models.propose_match.default.vocabulary import Vocabulary

SIMILARITIES = 7
TRAITS = 6
EVIDENCE = 4 * SIMILARITIES + 2 * TRAITS + 5
RELATIONS = 6
_SHARPNESS = 40  # of the distribution over names


@dataclass
class Things:
    """M descriptors, ready to be compared.

    Two embeddings of one class differ in pose, size and setting, but point to the same names. So each is also read as
    a distribution over a vocabulary, which covers most everyday things and is vague about the rest.
    """

    described: Descriptors  # with vectors of unit length
    name_cosines: Tensor  # (M, names)
    names: Tensor  # (M, names): the root of the distribution, so that a dot product is a Bhattacharyya coefficient
    traits: Tensor  # (M, TRAITS): how much of an object it is, how well it can be named and how well it was seen

    @classmethod
    def of(cls, packed: Tensor, vocabulary: Vocabulary, examples: bool = True) -> "Things":
        raw = Descriptors.unpack(packed)
        owl, coherence = normalize(raw.owl), raw.owl.norm(dim=1, keepdim=True)
        described = raw._replace(owl=owl, dino=normalize(raw.dino), colour=normalize(raw.colour.sqrt()))
        cosines = votes = owl @ vocabulary.names.T
        if examples:
            votes = normalize(owl + vocabulary.second_opinion(described.dino)) @ vocabulary.names.T
        # In place, here and in `Scene`: fresh memory for each step would take longer than the arithmetic.
        names = votes.mul(_SHARPNESS / 2).exp_()
        names /= names.norm(dim=1, keepdim=True)
        best = cosines.amax(1, keepdim=True)
        objectness = (best + raw.shift) * raw.scale
        size = raw.size.clamp(max=5) - 4
        traits = [objectness / 3 + 1, 8 * best - 3, 2 * names.amax(1, keepdim=True) - 1, 8 * coherence - 7, size]
        return cls(described, cosines, names, torch.cat([*traits, raw.in_scene], 1))


class Scene:
    """The proposals of one image: N `things` in `boxes`, which are fractions of the image."""

    def __init__(self, things: Things, boxes: Tensor) -> None:
        self.things, self.boxes = things, boxes
        described = things.described
        self._name_scores = (things.name_cosines + described.shift).mul_(described.scale).sigmoid_()
        self._typical = described.dino.mean(0)
        self._distinctive = normalize(described.dino - self._typical)
        self.traits = things.traits.clone()  # a proposal's size is told relative to the image, like all else about it
        self.traits[:, -2] = box_area(boxes).clamp(min=1e-6).log() / 4 + 1
        self.traits[:, -1] = ((boxes[:, :2] < 0.01) | (boxes[:, 2:] > 0.99)).any(1)

    def similarities(self, examples: Things) -> Tensor:
        """(M, N, SIMILARITIES) between M examples and the proposals, each scaled to about [-1, 3]."""
        theirs, ours = examples.described, self.things.described
        channels = [
            4 * theirs.owl @ ours.owl.T - 1,
            4 * examples.names @ self.things.names.T - 1,
            (examples.names.square() @ self._name_scores.T + 1e-6).log() / 2 + 3,  # OWL-ViT's score, over all names
            4 * theirs.dino @ ours.dino.T - 1,
            4 * normalize(theirs.dino - self._typical) @ self._distinctive.T,
            4 * theirs.colour @ ours.colour.T - 2,
            1 - (theirs.aspect - ours.aspect.T).abs().clamp(max=3),
        ]
        return torch.stack(channels, -1)

    def evidence(self, queries: Sequence[Tensor], vocabulary: Vocabulary) -> Tensor:
        """(Q, N, EVIDENCE) for Q queries, each given as its packed examples."""
        counts = [len(examples) for examples in queries]
        examples = Things.of(torch.cat(list(queries)), vocabulary)
        weights, agreement = _consensus(examples, counts)
        typical = Things.of((weights[:, None] @ pad_sequence(list(queries), batch_first=True))[:, 0], vocabulary)

        to_typical = self.similarities(typical)
        to_each = self.similarities(examples).split(counts)
        to_nearest = torch.stack([values.amax(0) for values in to_each])
        # Being like an example that the others disown is weak evidence.
        nearest = torch.stack([(values[..., 1] + values[..., 3]).max(0).indices for values in to_each])
        standing = (weights / weights.amax(1, keepdim=True)).gather(1, nearest)

        centred = to_typical - to_typical.mean(1, keepdim=True)
        z_scores = centred / (centred.square().mean(1, keepdim=True).sqrt() + 0.01)
        behind_best = to_typical - to_typical.amax(1, keepdim=True)
        count = agreement.new_tensor(counts).clamp(max=8).log()
        of_query = torch.column_stack([typical.traits, count, count > 0, 2 * agreement])
        shape = (len(queries), len(self.boxes), -1)
        return torch.cat(
            [
                *(to_typical, to_nearest, z_scores / 2, behind_best + 1, standing[..., None]),
                *(self.traits.expand(shape), of_query[:, None].expand(shape)),
                self.traits[:, 0].max().expand(*shape[:2], 1),
            ],
            -1,
        )

    def relations(self, indices: Tensor) -> Tensor:
        """(K, K, RELATIONS) among K proposals: their IoU, how much of each the other covers, and their likeness."""
        boxes, described = self.boxes[indices], self.things.described
        corners = boxes[:, None, :2].maximum(boxes[:, :2]), boxes[:, None, 2:].minimum(boxes[:, 2:])
        common, area = (corners[1] - corners[0]).clamp(min=0).prod(-1), box_area(boxes).clamp(min=1e-9)
        vectors = (values[indices] for values in (described.owl, self.things.names, described.dino))
        geometry = [common / (area[:, None] + area - common), common / area[:, None], common / area]
        return torch.stack(geometry + [values @ values.T for values in vectors], -1)


def _consensus(examples: Things, counts: Sequence[int]) -> tuple[Tensor, Tensor]:
    """Weigh each query's examples by their likeness to its others, so that a wrong one hardly counts.

    Returns the weights (Q, most examples), which sum to 1, and each query's mean likeness (Q,), 0 for one example.
    """
    vectors = torch.cat([examples.names, examples.described.dino], 1) * 0.5**0.5
    vectors = pad_sequence(list(vectors.split(list(counts))), batch_first=True)
    own = vectors.square().sum(-1)  # 1 for an example and 0 for padding
    likeness = ((vectors @ vectors.sum(1)[..., None])[..., 0] - own) / (own.sum(1, keepdim=True) - 1).clamp(min=1)
    weights = normalize(own * likeness.clamp(min=0.01).square(), p=1)
    return weights, (weights * likeness).sum(1)
