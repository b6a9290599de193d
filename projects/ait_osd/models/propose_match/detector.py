"""The propose-and-match detector: the image is read without the query, which then only picks among proposals."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from mmengine.model import BaseModel
from mmengine.structures import InstanceData
from torch import Tensor, nn

from ait_osd.errors import InputError
from ait_osd.models.base import OneShotDetector
from ait_osd.models.checkpoint import load_trained
from ait_osd.models.propose_match.parts import Embedder, MaskHead, Matcher, Proposals, Proposer
from ait_osd.registry import MODELS
from ait_osd.structures.masks import paste_masks
from ait_osd.structures.patch import Patch
from ait_osd.structures.query import Query

Part = dict | str | nn.Module


@dataclass
class Target:
    """An image's proposals, their embeddings (N, D), and the mask logits of those that have been segmented."""

    proposals: Proposals
    embeddings: Tensor
    mask_logits: dict[int, Tensor] = field(default_factory=dict)


@MODELS.register_module()
class ProposeAndMatch(BaseModel, OneShotDetector):
    """Joins parts that are trained apart. Each is a module, a config, or the path of a checkpoint.

    Without a `mask_head`, the proposer's own is used, if it has one.
    """

    def __init__(self, proposer: Part, embedder: Part, matcher: Part, mask_head: Part | None = None) -> None:
        super().__init__()
        self._untrained: list[Any] = []
        self.proposer: Proposer = self._build(proposer, "proposer", "propose")
        self.embedder: Embedder = self._build(embedder, "embedder", "embed_proposals")
        self.matcher: Matcher = self._build(matcher, "matcher", "match")
        self.mask_head: MaskHead | None = self._build(mask_head, "mask_head", "segment") if mask_head else None

    def init_pretrained(self) -> None:
        """Load the pretrained weights of each part that did not come from a checkpoint."""
        for part in self._untrained:
            part.init_pretrained()

    def forward(self, *args: Any, **kwargs: Any) -> None:
        raise InputError("ProposeAndMatch is not trained as a whole. Train its parts with their own configs.")

    @property
    def input_size(self) -> int:
        return getattr(self.proposer, "input_size", super().input_size)

    @property
    def capacity(self) -> int:
        return getattr(self.proposer, "capacity", super().capacity)

    @property
    def usual_threshold(self) -> float | None:
        return getattr(self.matcher, "threshold", None)

    def encode_query(self, patches: Sequence[Patch]) -> list[Tensor]:
        return list(self.embedder.embed_examples(patches))

    def encode_target(self, images: Sequence[Tensor]) -> list[Target]:
        return [Target(found, self.embedder.embed_proposals(found)) for found in map(self.proposer.propose, images)]

    def match(self, target: Target, queries: Sequence[Query]) -> list[InstanceData]:
        results = []
        for query in queries:
            scores, accepted = self.matcher.match(target.proposals, target.embeddings, query)
            scores, order = scores.sort(descending=True, stable=True)
            boxes = target.proposals.boxes[order]
            results.append(InstanceData(bboxes=boxes, scores=scores, accepted=accepted[order], proposal=order))
        return results

    def check_can_segment(self) -> None:
        self._segmenter().check_trained()

    def segment(self, target: Target, instances: InstanceData) -> Tensor:
        """A pixel that several accepted instances claim goes to the one with the highest logit."""
        self.check_can_segment()
        wanted, rows = instances.proposal.unique(return_inverse=True)  # two names can share a proposal
        if new := sorted({*wanted.tolist()} - target.mask_logits.keys()):
            target.mask_logits.update(zip(new, self._segmenter().segment(target.proposals, new), strict=True))
        maps = [target.mask_logits[index] for index in wanted.tolist()]
        logits = torch.stack(maps) if maps else target.proposals.boxes.new_empty(0, 1, 1)
        return paste_masks(logits, target.proposals.image.shape[1:], rivals={*rows[instances.accepted].tolist()})[rows]

    def _segmenter(self) -> MaskHead:
        if (head := self.mask_head or getattr(self.proposer, "mask_head", None)) is None:
            raise InputError("This model has no mask head. Give it a proposer that has one: see docs/detr_siamese.md.")
        return head

    def _build(self, part: Part, role: str, method: str) -> Any:
        module = load_trained(part) if isinstance(part, str) else MODELS.build(part) if isinstance(part, dict) else part
        if not hasattr(module, method):
            raise InputError(f"A {type(module).__name__} cannot be the {role}.")
        if not isinstance(part, str) and list(module.parameters()):
            self._untrained.append(module)
        return module
