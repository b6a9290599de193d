"""The default model: propose and match, with pretrained parts that were made for objects of any kind."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from mmdet.datasets import LVISV1Dataset
from mmengine.structures import InstanceData
from torch import Tensor

from ait_osd.errors import InputError
from ait_osd.models.propose_match.default.training.loss import Episode, matcher_losses
from ait_osd.models.propose_match.detector import ProposeAndMatch
from ait_osd.models.propose_match.detector import Target
from ait_osd.models.utils.precision import full_precision
from ait_osd.models.utils.weights import pretrained_weights
from ait_osd.registry import MODELS
from ait_osd.structures.patch import Patch
from ait_osd.structures.query import Query

_QUERIES_AT_ONCE = 32


@MODELS.register_module()
class OpenProposeAndMatch(ProposeAndMatch):
    """Only the matcher is trained, on `Episodes`, and only the matcher is in a checkpoint."""

    calibrated = True
    proposer: Any
    embedder: Any
    matcher: Any

    def __init__(self, proposer: dict, embedder: dict, matcher: dict, mask_head: dict | None = None) -> None:
        built = MODELS.build(proposer)
        super().__init__(built, MODELS.build(embedder, default_args={"proposer": built}), matcher, mask_head)
        self.encoder_config = {"proposer": dict(proposer), "embedder": dict(embedder)}

    def init_weights(self) -> None:
        """Start training from the matcher's `weights`, or else from a vocabulary of LVIS's class names."""
        if self.matcher.weights:
            self.matcher.init_pretrained()
        else:
            names = (re.sub("[()]", "", name).replace("_", " ") for name in LVISV1Dataset.METAINFO["classes"])
            self.matcher.vocabulary.names.copy_(self.proposer.embed_names(list(names)))

    def init_pretrained(self) -> None:
        if not self.matcher.weights:
            raise InputError("This matcher has no weights. Give a checkpoint from tools/train.py.")
        super().init_pretrained()

    def encoder_identity(self) -> str:
        """Queries do not depend on the matcher, so they outlive its fine-tuning."""
        return " + ".join(Path(part.source).name for part in (self.proposer, self.embedder.dino))

    def encoder_weights(self) -> list[str]:
        return pretrained_weights(self.embedder)  # it holds the proposer too

    # Each pretrained network chooses its own precision. The rest needs fp32: its exponentials overflow fp16.

    def forward(self, *episodes: Episode, mode: str = "loss") -> dict[str, Tensor]:  # type: ignore[override]
        with full_precision(self.matcher.vocabulary.names):
            losses = [matcher_losses(self.matcher, episode) for episode in episodes]
        return {name: torch.stack([terms[name] for terms in losses]) for name in losses[0]}

    def encode_query(self, patches: Sequence[Patch]) -> list[Tensor]:
        with full_precision(self.matcher.vocabulary.names):
            return super().encode_query(patches)

    def encode_target(self, images: Sequence[Tensor]) -> list[Target]:
        with full_precision(self.matcher.vocabulary.names):
            return super().encode_target(images)

    def match(self, target: Target, queries: Sequence[Query]) -> list[InstanceData]:
        boxes, (height, width) = target.proposals.boxes, target.proposals.image.shape[1:]
        with full_precision(boxes):
            scene = self.matcher.scene(boxes / boxes.new_tensor([width, height] * 2), target.embeddings)
            starts = range(0, len(queries), _QUERIES_AT_ONCE)
            rows = [row for i in starts for row in self.matcher.match(scene, queries[i : i + _QUERIES_AT_ONCE])]
        results = []
        for row in rows:
            scores, order = (values[: int(row.count_nonzero())] for values in row.sort(descending=True, stable=True))
            results.append(InstanceData(bboxes=boxes[order], scores=scores, accepted=scores >= self.matcher.threshold))
        return results

    def with_image(self, target: Target, image: Tensor) -> Target:
        return Target(replace(target.proposals, image=image), target.embeddings)

    def segment(self, target: Target, instances: InstanceData) -> Tensor:
        """Any boxes will do, not only those of proposals."""
        boxes, rows = instances.bboxes.unique(dim=0, return_inverse=True)
        prompts = Target(replace(target.proposals, boxes=boxes), target.embeddings)
        return super().segment(prompts, InstanceData(proposal=rows, accepted=instances.accepted))
