"""The loops: evaluation through the detector contract, and iteration-based training that resumes at once."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, islice, repeat
from typing import Any

import torch
from mmengine.dataset import InfiniteSampler
from mmengine.runner import IterBasedTrainLoop, TestLoop, ValLoop, autocast
from mmengine.runner.base_loop import BaseLoop

from ait_osd.datasets.pools import Example
from ait_osd.datasets.test_pairs import TestImage
from ait_osd.engine.runner import bare_model
from ait_osd.models import Query
from ait_osd.registry import LOOPS

MAX_DETECTIONS = 100
"""For each pair, as the VOC and COCO protocols have it."""


class _PairLoop(BaseLoop):
    """Answers all pairs of each `TestImage`, encoding the image once and each query once.

    An image's result depends on that image alone, and so not on the batch size or the number of processes.

    Args:
        masks: Also segment what the published protocol finds.
        cached_queries: How many encoded queries to keep.
    """

    phase: str

    def __init__(self, *args: Any, masks: bool = False, cached_queries: int = 4096, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.masks = masks
        self.detector: Any = bare_model(self.runner)
        self._query = lru_cache(cached_queries)(self._encode)

    def run(self) -> dict:
        if self.masks:
            self.detector.check_can_segment()
        try:
            return super().run()
        finally:
            self._query.cache_clear()  # training may go on and change the weights

    @torch.no_grad()
    def run_iter(self, idx: int, data_batch: Sequence[TestImage]) -> None:
        self.runner.call_hook(f"before_{self.phase}_iter", batch_idx=idx, data_batch=data_batch)
        with autocast(enabled=self.fp16):
            outputs = [{"image": image, "found": self._answer(image)} for image in data_batch]
        self.evaluator.process(data_samples=outputs, data_batch=data_batch)
        self.runner.call_hook(f"after_{self.phase}_iter", batch_idx=idx, data_batch=data_batch, outputs=outputs)

    def _encode(self, example: Example) -> Query:
        return Query(example.path, tuple(self.detector.encode_query([example.load()])))

    def _answer(self, image: TestImage) -> list:
        [target] = self.detector.encode_target([image.pixels])
        examples = list(dict.fromkeys(pair.example for pair in image.pairs))
        matches = dict(zip(examples, self.detector.match(target, list(map(self._query, examples))), strict=True))
        answers = [matches[pair.example][:MAX_DETECTIONS] for pair in image.pairs]
        for pair, found in zip(image.pairs, answers, strict=True):
            if self.masks and pair.protocol == "published":
                found.masks = self.detector.segment(target, found)
        return answers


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
