"""The trained part of the default model: from class-blind evidence to the probability that a proposal is a match."""

from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ait_osd.models.propose_match.default.features import EVIDENCE, RELATIONS, SIMILARITIES, TRAITS, Scene, Things
from ait_osd.models.propose_match.default.vocabulary import Vocabulary
from ait_osd.models.utils.weights import fill, read_weights
from ait_osd.registry import MODELS
from ait_osd.structures.query import Query

SHIPPED = files("ait_osd.models.propose_match.default") / "matcher.safetensors"


class Verdict(NamedTuple):
    """The answers to Q queries. Each has a shortlist of the N proposals, padded to the longest, K."""

    screened: Tensor  # (Q, N) first logits
    shortlist: Tensor  # (Q, K) indices
    listed: Tensor  # (Q, K), False for padding
    logits: Tensor  # (Q, K)
    overlaps: Tensor  # (Q, K, K) IoU


@MODELS.register_module()
class LearnedMatcher(nn.Module):
    """Screens each proposal alone, then lets the plausible ones see each other: that drops parts, groups and doubles.

    Args:
        weights: "shipped", a safetensors file, or None to train from the start.
        threshold: The lowest score that is a match.
        shortlist: The fewest proposals that pass the screen. There is no upper limit.
        plausible: The probability above which a proposal passes it in any case.
        same_object_iou: Of two proposals that overlap by more, only the better is kept.
    """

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
        self.screen = _mlp(EVIDENCE, width // 2, 1)
        self.embed = _mlp(EVIDENCE + 1, width, width)
        self.attention_bias = _mlp(RELATIONS + 1, 16, layers * heads)
        self.layers = nn.ModuleList(_Layer(width, heads) for _ in range(layers))
        self.judge = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))
        self.affinity = _mlp(SIMILARITIES + TRAITS, width // 2, 1)
        nn.init.constant_(self.screen.get_parameter("2.bias"), -5)

    def init_pretrained(self) -> None:
        source = str(SHIPPED) if self.weights == "shipped" else str(self.weights)
        fill(self, read_weights(source), source)

    def scene(self, boxes: Tensor, embeddings: Tensor) -> Scene:
        """`boxes` are fractions of the image."""
        return Scene(Things.of(embeddings, self.vocabulary, examples=False), boxes)

    def forward(self, scene: Scene, queries: Sequence[Tensor]) -> Verdict:
        """Each query is given as its packed positive examples."""
        evidence = scene.evidence(queries, self.vocabulary)
        screened = self.screen(evidence)[..., 0]
        lengths = (screened.sigmoid() > self.plausible).sum(1).clamp(min=min(self.shortlist, screened.shape[1]))
        first, shortlist = screened.detach().topk(int(lengths.max()))
        listed = torch.arange(first.shape[1], device=first.device) < lengths[:, None]

        involved, rows = shortlist.unique(return_inverse=True)
        relations = scene.relations(involved)[rows[:, :, None], rows[:, None]]
        lead = (first[:, None] - first[:, :, None]).tanh()
        biases = self.attention_bias(torch.cat([4 * relations - 2, 2 * lead[..., None]], -1)).permute(0, 3, 1, 2)
        biases = biases.masked_fill(~listed[:, None, None], -torch.inf)

        tokens = self.embed(torch.cat([evidence.take_along_dim(shortlist[..., None], 1), first[..., None] / 3], -1))
        for layer, bias in zip(self.layers, biases.chunk(len(self.layers), 1), strict=True):
            tokens = layer(tokens, bias)
        return Verdict(screened, shortlist, listed, first + self.judge(tokens)[..., 0], relations[..., 0])

    def survivors(self, verdict: Verdict) -> Tensor:
        """(Q, K): greedy non-maximum suppression for all queries at once, as a fixed point (Cluster-NMS)."""
        rank = verdict.logits.argsort(dim=1, descending=True, stable=True).argsort(1)
        beats = (verdict.overlaps > self.same_object_iou) & (rank[:, :, None] < rank[:, None])
        keep, before = verdict.listed, None
        while before is None or not torch.equal(keep, before):
            keep, before = verdict.listed & ~(beats & keep[:, :, None]).any(1), keep
        return keep

    def affinities(self, scene: Scene, examples: Tensor) -> Tensor:
        """(M, N) logits for which of M packed examples each proposal belongs with."""
        things = Things.of(examples, self.vocabulary)
        similarities = scene.similarities(things)
        traits = things.traits[:, None].expand(-1, similarities.shape[1], -1)
        return self.affinity(torch.cat([similarities, traits], -1))[..., 0]

    def match(self, scene: Scene, queries: Sequence[Query]) -> Tensor:
        """(Q, N) probabilities. A proposal that is ruled out, or is a better one's double, has exactly 0."""
        verdict = self(scene, [torch.stack(query.positives).to(scene.boxes) for query in queries])
        scores = torch.zeros_like(verdict.screened)
        scores.scatter_(1, verdict.shortlist, verdict.logits.sigmoid() * self.survivors(verdict))
        for row, query in zip(scores, queries, strict=True):
            if query.negatives:
                affinities = self.affinities(scene, torch.stack(query.positives + query.negatives).to(scene.boxes))
                liked, disliked = (part.amax(0) for part in affinities.tensor_split([len(query.positives)]))
                row *= (4 * (liked - disliked) + 2).sigmoid()  # nearly 1 unless a negative example is the nearer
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
