"""The trained part of the default model: from class-blind features to the probability that a proposal is a match."""

from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ait_osd.errors import InputError
from ait_osd.models.propose_match.parts import Proposals
from ait_osd.models.utils import full_precision, load_weights, read_weights
from ait_osd.registry import MODELS
from ait_osd.structures.query import Query
from .descriptors import Descriptors
from .features import (
    NUM_ATTRIBUTES,
    NUM_FEATURES,
    NUM_RELATIONS,
    NUM_SIMILARITIES,
    ProposalFeatures,
    RegionFeatures,
)
from .loss import Episode, matcher_losses
from .vocabulary import Vocabulary

SHIPPED = files("ait_osd.models.propose_match.default") / "matcher.safetensors"
_QUERIES_AT_ONCE = 32


class MatcherOutput(NamedTuple):
    """The answers to Q queries. Each has a shortlist of the N proposals, padded to the longest, K."""

    coarse_logits: Tensor  # (Q, N) from each proposal alone
    shortlist: Tensor  # (Q, K) indices
    listed: Tensor  # (Q, K), False for padding
    logits: Tensor  # (Q, K)
    overlaps: Tensor  # (Q, K, K) IoU


@MODELS.register_module()
class LearnedMatcher(nn.Module):
    """A small MLP scores each proposal, and those above `plausible` go on to a transformer.

    There they attend to each other, which drops an object's parts, groups of objects and duplicates.

    Args:
        weights: "shipped", a safetensors file, or None to train from the start.
        threshold: The lowest score that is a match.
        shortlist: The fewest proposals that go on, whatever their scores. There is no upper limit.
        same_object_iou: Of two proposals that overlap by more, only the better is kept.
    """

    calibrated, needs_image = True, False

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
        self.screen = _mlp(NUM_FEATURES, width // 2, 1)
        self.embed = _mlp(NUM_FEATURES + 1, width, width)
        self.attention_bias = _mlp(NUM_RELATIONS + 1, 16, layers * heads)
        self.layers = nn.ModuleList(_Layer(width, heads) for _ in range(layers))
        self.judge = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))
        self.affinity = _mlp(NUM_SIMILARITIES + NUM_ATTRIBUTES, width // 2, 1)
        nn.init.constant_(self.screen.get_parameter("2.bias"), -5)

    def init_weights(self) -> None:
        if self.weights:
            self.init_pretrained()

    def init_pretrained(self) -> None:
        if not self.weights:
            raise InputError("This matcher has no weights. Give a checkpoint from tools/train.py.")
        source = str(SHIPPED) if self.weights == "shipped" else self.weights
        load_weights(self, read_weights(source), source)

    def forward(self, proposals: ProposalFeatures, queries: Sequence[Tensor]) -> MatcherOutput:
        """Each query is given as its packed positive examples."""
        features = proposals.pair_features(queries)
        coarse_logits = self.screen(features)[..., 0]
        least = min(self.shortlist, len(proposals.boxes))
        lengths = (coarse_logits.sigmoid() > self.plausible).sum(1).clamp(min=least)
        first, shortlist = coarse_logits.detach().topk(int(lengths.max()))
        listed = torch.arange(first.shape[1], device=first.device) < lengths[:, None]

        involved, rows = shortlist.unique(return_inverse=True)
        relations = proposals.relations(involved)[rows[:, :, None], rows[:, None]]
        lead = (first[:, None] - first[:, :, None]).tanh()
        biases = self.attention_bias(torch.cat([4 * relations - 2, 2 * lead[..., None]], -1)).permute(0, 3, 1, 2)
        biases = biases.masked_fill(~listed[:, None, None], -torch.inf)

        tokens = self.embed(torch.cat([features.take_along_dim(shortlist[..., None], 1), first[..., None] / 3], -1))
        for layer, bias in zip(self.layers, biases.chunk(len(self.layers), 1), strict=True):
            tokens = layer(tokens, bias)
        return MatcherOutput(coarse_logits, shortlist, listed, first + self.judge(tokens)[..., 0], relations[..., 0])

    def nms(self, output: MatcherOutput) -> Tensor:
        """(Q, K): greedy non-maximum suppression for all queries at once, as a fixed point (Cluster-NMS)."""
        rank = output.logits.argsort(dim=1, descending=True, stable=True).argsort(1)
        beats = (output.overlaps > self.same_object_iou) & (rank[:, :, None] < rank[:, None])
        keep, before = output.listed, None
        while before is None or not torch.equal(keep, before):
            keep, before = output.listed & ~(beats & keep[:, :, None]).any(1), keep
        return keep

    def affinities(self, proposals: ProposalFeatures, examples: Tensor) -> Tensor:
        """(M, N) logits for which of M packed examples each proposal belongs with."""
        regions = RegionFeatures(examples, self.vocabulary)
        attributes = torch.cat(regions.attributes, 1)[:, None].expand(-1, len(proposals.boxes), -1)
        return self.affinity(torch.cat([proposals.similarities(regions), attributes], -1))[..., 0]

    def loss(self, episode: Episode) -> dict[str, Tensor]:
        with full_precision(self.vocabulary.names):  # the features' exponentials overflow fp16
            return matcher_losses(self, episode)

    def match(self, proposals: Proposals, embeddings: Tensor, query: Query) -> tuple[Tensor, Tensor]:
        return self.match_all(proposals, embeddings, [query])[0]

    def match_all(
        self, proposals: Proposals, embeddings: Tensor, queries: Sequence[Query]
    ) -> list[tuple[Tensor, Tensor]]:
        """A proposal that is not shortlisted, or is a better one's duplicate, has a score of exactly 0."""
        if Descriptors.unpack(embeddings).dino.shape[1] != len(self.vocabulary.probe) - 1:
            raise InputError("LearnedMatcher needs embeddings laid out like OwlDinoEmbedder's. Try CosineMatcher.")
        if not len(embeddings):
            return [(proposals.objectness, proposals.objectness.bool())] * len(queries)
        with full_precision(embeddings):
            features = ProposalFeatures(proposals.relative_boxes, embeddings, self.vocabulary)
            batches = (queries[start : start + _QUERIES_AT_ONCE] for start in range(0, len(queries), _QUERIES_AT_ONCE))
            return [(row, row >= self.threshold) for batch in batches for row in self._scores(features, batch)]

    def _scores(self, proposals: ProposalFeatures, queries: Sequence[Query]) -> Tensor:
        output = self(proposals, [torch.stack(query.positives).to(proposals.boxes) for query in queries])
        scores = torch.zeros_like(output.coarse_logits)
        scores.scatter_(1, output.shortlist, output.logits.sigmoid() * self.nms(output))
        for row, query in zip(scores, queries, strict=True):
            if query.negatives:
                affinities = self.affinities(proposals, torch.stack(query.positives + query.negatives).to(scores))
                positive, negative = (part.amax(0) for part in affinities.tensor_split([len(query.positives)]))
                row *= (4 * (positive - negative) + 2).sigmoid()  # nearly 1 unless a negative example is the nearer
        return scores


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


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))
