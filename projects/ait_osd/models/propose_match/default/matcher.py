"""The trained part of the default model: from class-blind features to the probability that a proposal is a match."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.resources import files
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ait_osd.errors import InputError
from ait_osd.models.base import LabelledWindow
from ait_osd.models.propose_match.parts import Crops, Proposals
from ait_osd.models.utils import CudaGraphs, full_precision, load_weights, read_weights
from ait_osd.registry import MODELS
from ait_osd.structures.query import Query
from .descriptors import descriptor_width
from .doubts import doubts
from .examples import Examples, stacked
from .features import (
    NUM_ATTRIBUTES,
    NUM_BASIC_FEATURES,
    NUM_BASIC_RELATIONS,
    NUM_FEATURES,
    NUM_RELATIONS,
    NUM_SIMILARITIES,
    ProposalFeatures,
    RegionFeatures,
)
from .learning.classifier import Prior
from .learning.fitting import fit
from .loss import Batch, Episode, matcher_losses
from .scoring import Scorer
from .vocabulary import Vocabulary

SHIPPED = files("ait_osd.models.propose_match.default") / "matcher.safetensors"
_NMS_STEPS_PER_SYNC = 8
_GRAPH_SHORTLIST = 128  # its length in a CUDA graph. Only crowds have longer ones
_GROWN = "screen.0", "screen.2.weight", "embed.0", "embed.2.weight", "attention_bias.0.weight"


class MatcherOutput(NamedTuple):
    """The answers to Q queries. Each has a shortlist of the N proposals, padded to the longest, K."""

    coarse_logits: Tensor  # (Q, N) from each proposal alone
    shortlist: Tensor  # (Q, K) indices
    listed: Tensor  # (Q, K), False for padding
    logits: Tensor  # (Q, K)
    overlaps: Tensor  # (Q, K, K) IoU

    def spread(self, values: Tensor) -> Tensor:
        """From (Q, K) to (Q, N), with 0 for the proposals that are not listed."""
        return torch.zeros_like(self.coarse_logits).scatter_(1, self.shortlist, values * self.listed)


@MODELS.register_module()
class LearnedMatcher(nn.Module):
    """A small MLP scores each proposal, and those above `plausible` go on to a transformer.

    There they attend to each other, which drops an object's parts, groups of objects and duplicates.

    Args:
        weights: "shipped", a safetensors file, or None to train from the start.
        threshold: A score that is always a match. In a crowd, lower ones are too.
        shortlist: The fewest proposals that go on, whatever their scores. There is no upper limit.
        same_object_iou: Of two proposals that overlap by more, only the better is kept.
    """

    calibrated, needs_image, takes_second_look = True, False, True

    def __init__(
        self,
        weights: str | None = "shipped",
        threshold: float = 0.6,
        names: int = 1203,
        dino_width: int = 384,
        width: int = 64,
        layers: int = 2,
        heads: int = 4,
        shortlist: int = 40,
        plausible: float = 0.03,
        same_object_iou: float = 0.5,
    ) -> None:
        super().__init__()
        self.weights, self.threshold = weights, threshold
        self.shortlist, self.plausible, self.same_object_iou = shortlist, plausible, same_object_iou
        self.vocabulary = Vocabulary(names, dino_width)
        # The names of these layers are the keys of stored weights.
        self.screen = _mlp(NUM_FEATURES, width, 1)
        self.embed = _mlp(NUM_FEATURES + 1, 2 * width, width)
        self.attention_bias = _mlp(NUM_RELATIONS + 1, 16, layers * heads)
        self.layers = nn.ModuleList(_Layer(width, heads) for _ in range(layers))
        self.judge = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))
        self.affinity = _mlp(NUM_SIMILARITIES + NUM_ATTRIBUTES, width // 2, 1)
        self._graphs = CudaGraphs()
        nn.init.constant_(self.screen.get_parameter("2.bias"), -5)

    def init_weights(self) -> None:
        if self.weights:
            self.init_pretrained()

    def init_pretrained(self) -> None:
        if not self.weights:
            raise InputError("This matcher has no weights. Give a checkpoint from tools/train.py.")
        source = str(SHIPPED) if self.weights == "shipped" else self.weights
        load_weights(self, read_weights(source), source)

    def migrate_weights(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """Release 0.1 had the basic features alone, and smaller hidden layers. Growing them changes no score."""
        if "screen.0.weight" not in weights or weights["screen.0.weight"].shape[1:] != (NUM_BASIC_FEATURES,):
            return weights
        shapes = {key: value.shape for key, value in self.named_parameters() if key.startswith(_GROWN)}
        return weights | {key: _grown(weights[key], shape) for key, shape in shapes.items() if key in weights}

    def unpack(self, examples: Sequence[Tensor] | Tensor) -> Examples:
        rows = (
            examples if isinstance(examples, Tensor) else stacked([one.to(self.vocabulary.names) for one in examples])
        )
        return Examples.unpack(rows.float(), len(self.vocabulary.probe) - 1)

    def forward(
        self, features: Tensor, relations_in: Callable[[Tensor], Tensor], max_length: int | None = None
    ) -> MatcherOutput:
        """From the `pair_features` of Q queries. `relations_in` gives the relations within each one's shortlist.

        With `max_length`, the shortlists are padded or cut to that length.
        """
        coarse_logits = self.screen(features)[..., 0]
        lengths = self.shortlist_lengths(coarse_logits)
        first, shortlist = coarse_logits.detach().topk(max_length or int(lengths.max()))
        listed = torch.arange(first.shape[1], device=first.device) < lengths[:, None]

        relations = relations_in(shortlist)
        lead = (first[:, None] - first[:, :, None]).tanh()
        biases = self.attention_bias(_inserted(4 * relations - 2, NUM_BASIC_RELATIONS, 2 * lead))
        biases = biases.permute(0, 3, 1, 2).masked_fill(~listed[:, None, None], -torch.inf)

        tokens = self.embed(_inserted(features.take_along_dim(shortlist[..., None], 1), NUM_BASIC_FEATURES, first / 3))
        for layer, bias in zip(self.layers, biases.chunk(len(self.layers), 1), strict=True):
            tokens = layer(tokens, bias)
        return MatcherOutput(coarse_logits, shortlist, listed, first + self.judge(tokens)[..., 0], relations[..., 0])

    def shortlist_lengths(self, coarse_logits: Tensor) -> Tensor:
        least = min(self.shortlist, coarse_logits.shape[1])
        return (coarse_logits.sigmoid() > self.plausible).sum(1).clamp(min=least)

    def replay(
        self, proposals: Proposals, embeddings: Tensor, examples: Examples, counts: Sequence[int]
    ) -> MatcherOutput | None:
        """`forward` as a CUDA graph, whose shapes are fixed. None if a shortlist may not have fitted."""
        if not (embeddings.is_cuda and proposals.crops and len(embeddings) > _GRAPH_SHORTLIST):
            return None
        inputs = proposals.relative_boxes, embeddings, *proposals.crops, *examples
        output = MatcherOutput(
            *self._graphs(self.from_tensors, *inputs, counts=tuple(counts), max_length=_GRAPH_SHORTLIST)
        )
        return None if output.listed[:, -1].any() else output

    def from_tensors(
        self,
        boxes: Tensor,
        embeddings: Tensor,
        rows: Tensor,
        tokens: Tensor,
        *examples: Tensor,
        counts: Sequence[int],
        max_length: int,
    ) -> MatcherOutput:
        features = ProposalFeatures(boxes, embeddings, self.vocabulary, Crops(rows, tokens))
        pairs, relations = features.pair_features(Examples(*examples), counts), features.relations(slice(None))
        return self(pairs, lambda rows: relations[rows[:, :, None], rows[:, None]], max_length)

    def nms(self, output: MatcherOutput) -> Tensor:
        """(Q, K): greedy non-maximum suppression for all queries at once, as a fixed point (Cluster-NMS)."""
        rank = output.logits.argsort(dim=1, descending=True, stable=True).argsort(1)
        beats = (output.overlaps > self.same_object_iou) & (rank[:, :, None] < rank[:, None])
        keep, before = output.listed, None
        while before is None or not torch.equal(keep, before):
            for _ in range(1 if keep.is_cpu else _NMS_STEPS_PER_SYNC):
                keep, before = output.listed & ~(beats & keep[:, :, None]).any(1), keep
        return keep

    def loss(self, episodes: Sequence[Episode]) -> dict[str, Tensor]:
        """On a GPU the episodes go through the layers together. On a CPU, the padding would cost more than it saves."""
        together = self.vocabulary.names.is_cuda and len({len(episode.boxes) for episode in episodes}) == 1
        with full_precision(self.vocabulary.names):  # the features' exponentials overflow fp16
            batches = [episodes] if together else [[episode] for episode in episodes]
            losses = [matcher_losses(self, Batch.of(self, batch)) for batch in batches]
        return {name: torch.stack([terms[name] for terms in losses]) for name in losses[0]}

    def match(self, proposals: Proposals, embeddings: Tensor, query: Query) -> tuple[Tensor, ...]:
        return self.match_all(proposals, embeddings, [query])[0]

    def match_all(self, proposals: Proposals, embeddings: Tensor, queries: Sequence[Query]) -> list[tuple[Tensor, ...]]:
        """A proposal that is not shortlisted, or is a better one's duplicate, has a score of exactly 0."""
        if not self._reads(embeddings):
            raise InputError("LearnedMatcher needs embeddings laid out like OwlDinoEmbedder's. Try CosineMatcher.")
        if not len(embeddings):
            return [(proposals.objectness, proposals.objectness.bool())] * len(queries)
        with full_precision(embeddings):
            return list(Scorer(self, proposals, embeddings)(queries))

    def learn(self, query: Query, folds: Sequence[int], windows: Sequence[LabelledWindow]) -> Query:
        if not self._reads(query.positives[0]):
            return query
        examples = self.unpack(query.positives)

        def without(fold: int) -> Examples:
            return examples.take([index for index, own in enumerate(folds) if own != fold] or slice(None))

        def priors_of(target: Any, left_out: list[int]) -> list[Prior]:
            answers = Scorer(self, target.proposals, target.embeddings).answers(list(map(without, left_out)))
            return [prior for _, prior in answers]

        with full_precision(examples.descriptors):
            if (fitted := fit(windows, examples.descriptors, priors_of)) is None:
                return query
        classifier, threshold = fitted
        learnt = {name: tensor.to(examples.descriptors.device) for name, tensor in vars(classifier).items()}
        return replace(query, learnt=(learnt,), threshold=threshold)

    def doubts(self, examples: Sequence[Tensor], boxed: Sequence[bool]) -> list[str | None]:
        if not self._reads(examples[0]):
            return [None] * len(examples)
        return list(doubts(RegionFeatures(self.unpack(examples).descriptors, self.vocabulary), boxed))

    def _reads(self, packed: Tensor) -> bool:
        """Whether these embeddings or examples have a width that `OwlDinoEmbedder` gives."""
        dino_width = len(self.vocabulary.probe) - 1
        return packed.shape[-1] in (descriptor_width(dino_width), sum(Examples.widths(dino_width)))


class _Layer(nn.Module):
    """A pre-norm transformer layer whose attention takes a bias (Q, heads, K, K)."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.mix = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(nn.LayerNorm(width), _mlp(width, 2 * width, width))

    def forward(self, tokens: Tensor, bias: Tensor) -> Tensor:
        query, key, value = self.qkv(tokens).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(query, key, value, bias)
        tokens = tokens + self.mix(attended.transpose(1, 2).flatten(2))
        return tokens + self.feed_forward(tokens)


def _inserted(features: Tensor, position: int, feature: Tensor) -> Tensor:
    return torch.cat([features[..., :position], feature[..., None], features[..., position:]], -1)


def _grown(values: Tensor, shape: torch.Size) -> Tensor:
    """A layer's new inputs have no weight. Its new units copy the others, so that training can put them to use."""
    values = values[torch.arange(shape[0]) % len(values)]
    return nn.functional.pad(values, (0, shape[-1] - values.shape[-1]))


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))
