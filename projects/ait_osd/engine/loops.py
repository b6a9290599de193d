"""The loops: evaluation through the `OneShotDetector` interface, and iteration-based training that resumes at once."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, islice, repeat
from typing import Any

import torch
from mmengine.dataset import InfiniteSampler
from mmengine.runner import IterBasedTrainLoop, Runner, TestLoop, ValLoop, autocast
from mmengine.runner.base_loop import BaseLoop
from torch import Tensor

from ait_osd.datasets.pools import Example
from ait_osd.datasets.test_pairs import TestImage
from ait_osd.errors import InputError
from ait_osd.models.base import bare_model
from ait_osd.models.utils import with_fused_norms
from ait_osd.registry import LOOPS, METRICS
from ait_osd.structures.query import Patch, Query

MAX_DETECTIONS = 100
"""For each pair, as the VOC and COCO protocols have it."""
_CACHED_QUERIES = 4096  # bounds the memory of encoded queries


class _PairLoop(BaseLoop):
    """Runs the detector on all pairs of each `TestImage`, encoding the image once and each query once.

    An image's result depends on that image alone, and so not on the batch size or the number of processes.

    Args:
        masks: Also segment what the published protocol finds.
        min_score: Drop the detections that score less. That can only lower AP, and spares most of the masks.
        bare_queries: Show the detector an example's crop alone, without the picture around it.
    """

    phase: str
    detector: Any

    def __init__(
        self,
        runner: Runner,
        dataloader: Any,
        evaluator: Any,
        masks: bool = False,
        min_score: float = 0.0,
        bare_queries: bool = False,
        **kwargs: Any,
    ) -> None:
        _refuse_stock_metrics(evaluator if isinstance(evaluator, list) else [evaluator])
        super().__init__(runner, dataloader, evaluator, **kwargs)
        self.masks, self.min_score, self.bare_queries = masks, min_score, bare_queries
        self._encoded = lru_cache(_CACHED_QUERIES)(self._encode)

    def run(self) -> dict:
        _refuse_stock_metrics(self.evaluator.metrics)  # the --out of MMDetection's test.py adds one late
        self.detector = with_fused_norms(bare_model(self.runner))
        if self.masks:
            self.detector.check_can_segment()
        try:
            return super().run()
        finally:
            self._encoded.cache_clear()  # training may go on and change the weights
            del self.detector

    @torch.no_grad()
    def run_iter(self, idx: int, data_batch: Sequence[TestImage]) -> None:
        self.runner.call_hook(f"before_{self.phase}_iter", batch_idx=idx, data_batch=data_batch)
        with autocast(enabled=self.fp16):
            outputs = [{"image": image, "found": self._detect(image)} for image in data_batch]
        self.evaluator.process(data_samples=outputs, data_batch=data_batch)
        self.runner.call_hook(f"after_{self.phase}_iter", batch_idx=idx, data_batch=data_batch, outputs=outputs)

    def _encode(self, example: Example) -> Tensor:
        patch = example.load()
        return self.detector.encode_query([Patch(patch.crop()) if self.bare_queries else patch])[0]

    def _detect(self, image: TestImage) -> list:
        [target] = self.detector.encode_target([image.pixels])
        asked = [(pair.example, *pair.further) for pair in image.pairs]
        queries = {examples: Query("", tuple(map(self._encoded, examples))) for examples in asked}
        matches = dict(zip(queries, self.detector.match(target, list(queries.values())), strict=True))
        results = []
        for pair, found in zip(image.pairs, map(matches.__getitem__, asked), strict=True):
            count = min(int((found.scores >= self.min_score).sum()), MAX_DETECTIONS)
            segment = self.masks and pair.protocol == "published"
            if segment or count < len(found):
                found = found[:count]  # a copy, which other pairs do not share
            if segment:
                found.masks = self.detector.segment(target, found)
            results.append(found)
        return results


def _refuse_stock_metrics(metrics: Sequence[Any]) -> None:
    """Each is a metric or its config."""
    for metric in metrics:
        kind = METRICS.get(str(metric.get("type"))) if isinstance(metric, dict) else type(metric)
        if getattr(kind, "__module__", "").startswith("mmdet."):
            raise InputError(
                f"{kind.__name__} takes one result for each image, and one-shot detection has one for each image and "
                'query. Use OneShotMetric with rule="coco" or "voc", and `ait-osd test --out` to keep results.'
            )


@LOOPS.register_module()
class PairValLoop(_PairLoop, ValLoop):
    phase = "val"


@LOOPS.register_module()
class PairTestLoop(_PairLoop, TestLoop):
    phase = "test"


@LOOPS.register_module()
class QuickResumeLoop(IterBasedTrainLoop):
    """Resumes by skipping the `InfiniteSampler`'s indices, where the stock loop loads and drops each batch."""

    def run(self) -> None:
        sampler, batch_size = self.dataloader.batch_sampler.sampler, self.dataloader.batch_sampler.batch_size
        if self.iter and isinstance(sampler, InfiniteSampler):
            sampler.indices = islice(sampler._indices_of_rank(), self.iter * batch_size, None)
            self.dataloader_iterator = chain(repeat(None, self.iter), self.dataloader)
        return super().run()
