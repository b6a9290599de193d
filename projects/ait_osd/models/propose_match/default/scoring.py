"""A query's scores in one window: the matcher's, or those of what was learnt on top of them, less its negatives."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torchvision.ops import nms

from ait_osd.models.propose_match.parts import Proposals
from ait_osd.structures.query import Query
from .decision import window_threshold
from .doubts import is_unlike
from .examples import Examples
from .features import MAX_COUNT, ProposalFeatures, RegionFeatures
from .learning.classifier import NMS_IOU, Classifier, Prior
from .learning.negatives import share_kept

if TYPE_CHECKING:
    from .matcher import LearnedMatcher, MatcherOutput

_QUERIES_AT_ONCE = 32
_LIKE_LENGTHS = 64
_RANKING = 0.05  # the share of its score that a match keeps above the threshold, when only earlier examples accept it


class Scorer:
    def __init__(self, matcher: LearnedMatcher, proposals: Proposals, embeddings: Tensor) -> None:
        self._matcher, self._proposals, self._embeddings = matcher, proposals, embeddings

    @cached_property
    def _features(self) -> ProposalFeatures:
        proposals = self._proposals
        return ProposalFeatures(proposals.relative_boxes, self._embeddings, self._matcher.vocabulary, proposals.crops)

    def __call__(self, queries: Sequence[Query]) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """For each query, the proposals' scores, whether each is a match, and their boxes in pixels."""
        stages = list(map(self._stages, queries))
        answers = self.answers([examples for each in stages for examples in each])
        for query, own in zip(queries, stages, strict=True):
            *earlier, (scores, prior) = (next(answers) for _ in own)
            boxes = self._proposals.boxes
            if query.learnt:
                scores, boxes = self._learnt(query, prior)
            threshold = window_threshold(scores, self._matcher.threshold)
            if earlier:
                scores = self._keeping([values for values, _ in earlier], scores, threshold, prior)
            if query.negatives:
                examples = _descriptors(query.positives + query.negatives, self._embeddings)
                affinities = self._matcher.affinity(self._features.affinity_features(examples))[..., 0]
                scores = scores * share_kept(query, examples, self._embeddings, affinities)
            yield scores, scores >= threshold, boxes

    def answers(self, queries: Sequence[Examples]) -> Iterator[tuple[Tensor, Prior]]:
        """For each set of examples, the matcher's scores after NMS, and what it says before."""
        for start in range(0, len(queries), _QUERIES_AT_ONCE):
            asked = queries[start : start + _QUERIES_AT_ONCE]
            joined, counts = Examples(*map(torch.cat, zip(*asked, strict=True))), [len(one.scene) for one in asked]
            for output in self._outputs(joined, counts):
                scores = output.logits.sigmoid()
                priors = map(Prior, output.coarse_logits, output.spread(scores), strict=True)
                yield from zip(output.spread(scores * self._matcher.nms(output)), priors, strict=True)

    def _outputs(self, examples: Examples, counts: Sequence[int]) -> list[MatcherOutput]:
        """A batch costs the square of its longest shortlist for each query. So a CPU takes like lengths together."""
        matcher = self._matcher
        if output := matcher.replay(self._proposals, self._embeddings, examples, counts):
            return [output]
        features, sizes = self._features.pair_features(examples, counts), [len(counts)]
        if features.is_cpu and len(counts) > 1:
            lengths = matcher.shortlist_lengths(matcher.screen(features)[..., 0])
            sizes = (lengths // _LIKE_LENGTHS).unique_consecutive(return_counts=True)[1].tolist()
        return [matcher(batch, self._features.relations_in) for batch in features.split(sizes)]

    def _stages(self, query: Query) -> list[Examples]:
        """The sets of examples to ask with: the first, the first two and so on, without the odd ones, and then all."""
        examples, total = self._matcher.unpack(query.positives), len(query.positives)
        if query.learnt or total == 1:
            return [examples]
        usual = (~is_unlike(RegionFeatures(examples.descriptors, self._matcher.vocabulary))).nonzero()[:, 0]
        return [*(examples.take(usual[:count]) for count in range(1, min(len(usual) + 1, total, MAX_COUNT))), examples]

    def _keeping(self, earlier: list[Tensor], scores: Tensor, threshold: Tensor, prior: Prior) -> Tensor:
        """More examples make the matcher stricter. What fewer accepted stays accepted, but ranks after the rest."""
        was_accepted = torch.stack([each >= window_threshold(each, self._matcher.threshold) for each in earlier]).any(0)
        floor = was_accepted * (threshold + _RANKING * prior.scores)
        return suppressed(self._proposals.relative_boxes, scores.maximum(floor), self._matcher.same_object_iou)

    def _learnt(self, query: Query, prior: Prior) -> tuple[Tensor, Tensor]:
        """Of what was learnt from several sets of images, the surest counts."""
        inputs = self._proposals.relative_boxes, self._proposals.objectness, self._embeddings, prior
        classifiers = (_classifier(query, learnt) for learnt in query.learnt)
        scores, boxes = map(torch.stack, zip(*(classifier(*inputs) for classifier in classifiers), strict=True))
        scores, surest = scores.max(0)
        boxes = boxes.take_along_dim(surest[None, :, None], 0)[0]
        return suppressed(boxes, scores, NMS_IOU), boxes * boxes.new_tensor(self._proposals.size * 2)


def _descriptors(examples: Sequence[Tensor], like: Tensor) -> Tensor:
    return torch.stack([example[: like.shape[1]] for example in examples]).to(like)


def _classifier(query: Query, learnt: dict[str, Tensor]) -> Classifier:
    has_loose_examples = len(query.positives + query.negatives) > len(learnt["examples"])
    return _refitted(query.positives, query.negatives, **learnt) if has_loose_examples else Classifier(**learnt)


@lru_cache(32)
def _refitted(positives: tuple[Tensor, ...], negatives: tuple[Tensor, ...], **learnt: Tensor) -> Classifier:
    """Tensors hash by identity, so a query is fitted again once, and not for each window."""
    examples = _descriptors(positives + negatives, learnt["examples"])
    fits = examples.new_tensor([1] * len(positives) + [0] * len(negatives))
    return Classifier(**learnt).with_examples(examples, fits)


def suppressed(boxes: Tensor, scores: Tensor, iou: float) -> Tensor:
    """The `scores` after NMS, with 0 for what it removes."""
    rows = scores.nonzero()[:, 0]
    rows = rows[nms(boxes[rows], scores[rows], iou)]
    return torch.zeros_like(scores).index_copy_(0, rows, scores[rows])
