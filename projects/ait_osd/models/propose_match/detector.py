"""The propose-and-match detector: the image is read without the query, which then only picks among proposals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from inspect import signature
from itertools import starmap
from typing import Any

import torch
from mmengine.model import BaseDataPreprocessor, BaseModel
from mmengine.structures import InstanceData
from torch import Tensor, nn

from ait_osd.errors import InputError
from ait_osd.io.files import digest
from ait_osd.models.base import LabelledWindow, OneShotDetector
from ait_osd.models.checkpoint import load_trained
from ait_osd.models.utils import fingerprint, pretrained_weights
from ait_osd.registry import MODELS
from ait_osd.structures.masks import paste_masks
from ait_osd.structures.query import Patch, Query
from .parts import Crops, Embedder, MaskHead, Matcher, Proposals, Proposer

Part = dict | str | nn.Module


@dataclass
class Target:
    """An image's proposals, their embeddings (N, D), and the mask logits of those that have been segmented."""

    proposals: Proposals
    embeddings: Tensor
    mask_logits: dict[int, Tensor] = field(default_factory=dict)


@MODELS.register_module(["ProposeAndMatch", "OpenProposeAndMatch"])  # checkpoints have both names
class ProposeAndMatch(BaseModel, OneShotDetector):
    """Joins parts that are trained apart. Each is a module, a config, or the path of a checkpoint.

    Without a `mask_head`, the proposer's own is used, and if it has none, `fallback_mask_head`.
    """

    def __init__(
        self,
        proposer: Part,
        embedder: Part,
        matcher: Part,
        mask_head: Part | None = None,
        fallback_mask_head: Part | None = None,
    ) -> None:
        super().__init__(BaseDataPreprocessor())  # by name, it would import all of MMDetection's models
        self.encoder_config, self._untrained = str([proposer, embedder]), list[Any]()
        self.proposer: Proposer = self._build(proposer, Proposer)
        self.embedder: Any = self._build(embedder, Embedder)
        self.matcher: Matcher = self._build(matcher, Matcher)
        if not mask_head and not getattr(self.proposer, "mask_head", None):
            mask_head = fallback_mask_head
        self.mask_head: MaskHead | None = self._build(mask_head, MaskHead) if mask_head else None
        self.calibrated = getattr(self.matcher, "calibrated", False)
        self.masks_fit_better = self._is_promptable

    def init_pretrained(self) -> None:
        """Load the pretrained weights of each part that did not come from a checkpoint."""
        for part in self._untrained:
            if not hasattr(part, "init_pretrained"):
                raise InputError(f"{type(part).__name__} has weights, but no init_pretrained(). Give a checkpoint.")
            part.init_pretrained()

    def forward(self, *items: Any, mode: str = "loss") -> dict[str, Tensor]:
        """Only a matcher is trained in place, on the frozen features of the other parts."""
        if not hasattr(self.matcher, "loss"):
            raise InputError("This ProposeAndMatch is not trained as a whole. Train its parts with their own configs.")
        return self.matcher.loss(items)

    @property
    def input_size(self) -> int:
        return getattr(self.proposer, "input_size", super().input_size)

    @property
    def capacity(self) -> int:
        return getattr(self.proposer, "capacity", super().capacity)

    @property
    def usual_threshold(self) -> float | None:
        return getattr(self.matcher, "threshold", None)

    @property
    def cacheable(self) -> bool:  # type: ignore[override]
        return getattr(self.embedder, "cacheable", False) and not getattr(self.matcher, "needs_image", True)

    def encoder_identity(self) -> str | None:
        return getattr(self.embedder, "encoder_identity", None)

    def encoder_weights(self) -> list[str]:
        return pretrained_weights(self.embedder)

    def encode_query(self, patches: Sequence[Patch]) -> list[Tensor]:
        return list((self.embedder.encode_examples if self.cacheable else self.embedder.embed_examples)(patches))

    def encode_target(self, images: Sequence[Tensor]) -> list[Target]:
        if self.cacheable:
            return list(starmap(Target, self.embedder.encode_images(images)))
        return [Target(found, self.embedder.embed_proposals(found)) for found in map(self.proposer.propose, images)]

    def encoder_fingerprint(self) -> str:
        encoders: Any = self.proposer, self.embedder
        return digest(self.encoder_config, fingerprint(nn.ModuleList(encoders), self._device))

    def pack_target(self, target: Target) -> dict[str, Tensor]:
        found = target.proposals
        packed = {"boxes": found.boxes, "objectness": found.objectness, "embeddings": target.embeddings.half()}
        return packed | {"size": torch.tensor(found.size)} | (found.crops._asdict() if found.crops else {})

    def unpack_target(self, packed: dict[str, Tensor]) -> Target:
        boxes, objectness, embeddings = (
            packed[name].to(self._device).float() for name in ("boxes", "objectness", "embeddings")
        )
        crops = Crops(*(packed[name].to(self._device) for name in Crops._fields)) if "tokens" in packed else None
        proposals = Proposals(None, boxes, objectness, size=tuple(packed["size"].tolist()), crops=crops)
        proposals.features = self.embedder.restore_features(proposals, embeddings)
        return Target(proposals, embeddings)

    def query_in_target(self, target: Target, box: Sequence[float]) -> Tensor | None:
        return self.embedder.embed_in_scene(target.embeddings.new_tensor(box), target.proposals, target.embeddings)

    def second_look(self, patch: Patch) -> Tensor:
        return self.embedder.embed_crops([patch.crop()])[0]

    def match(self, target: Target, queries: Sequence[Query]) -> list[InstanceData]:
        if not getattr(self.matcher, "takes_second_look", False):
            queries = [_shortened(query, target.embeddings.shape[-1]) for query in queries]
        if hasattr(self.matcher, "match_all"):
            answers = self.matcher.match_all(target.proposals, target.embeddings, queries)
        else:
            answers = [self.matcher.match(target.proposals, target.embeddings, query) for query in queries]
        results = []
        for scores, accepted, *moved in answers:
            boxes = moved[0] if moved else target.proposals.boxes
            order = scores.argsort(descending=True, stable=True)
            if self.calibrated:  # a probability of 0 rules a proposal out
                order = order[: int(scores.count_nonzero())]
            found = InstanceData(bboxes=boxes[order], scores=scores[order], accepted=accepted[order])
            if not self._is_promptable:
                found.proposal = order
            results.append(found)
        return results

    def learn(self, query: Query, folds: Sequence[int], windows: Iterable[LabelledWindow]) -> Query:
        return self.matcher.learn(query, folds, list(windows)) if hasattr(self.matcher, "learn") else query

    def doubts(self, examples: Sequence[Tensor], boxed: Sequence[bool]) -> list[str | None]:
        return getattr(self.matcher, "doubts", super().doubts)(examples, boxed)

    def with_image(self, target: Target, image: Tensor | None) -> Target:
        if getattr(self.matcher, "needs_image", True):
            return target
        return replace(target, proposals=replace(target.proposals, image=image))

    def check_can_segment(self) -> None:
        self._segmenter().check_trained()

    def segment(self, target: Target, instances: InstanceData) -> Tensor:
        """A pixel that several accepted instances claim goes to the one with the highest logit."""
        self.check_can_segment()
        if self._is_promptable:
            boxes, rows = instances.bboxes.unique(dim=0, return_inverse=True)  # two names can share a box
            target, wanted = Target(replace(target.proposals, boxes=boxes), target.embeddings), torch.arange(len(boxes))
        else:
            wanted, rows = instances.proposal.unique(return_inverse=True)
        if new := sorted({*wanted.tolist()} - target.mask_logits.keys()):
            target.mask_logits.update(zip(new, self._segmenter().segment(target.proposals, new), strict=True))
        maps = [target.mask_logits[index] for index in wanted.tolist()]
        logits = torch.stack(maps) if maps else target.proposals.boxes.new_empty(0, 1, 1)
        return paste_masks(logits, target.proposals.size[::-1], exclusive={*rows[instances.accepted].tolist()})[rows]

    @property
    def _device(self) -> torch.device:
        return self.data_preprocessor.device

    @property
    def _is_promptable(self) -> bool:
        return getattr(self.mask_head, "promptable", False)

    def _segmenter(self) -> MaskHead:
        if (head := self.mask_head or getattr(self.proposer, "mask_head", None)) is None:
            raise InputError("This model has no mask head. Give it a proposer that has one: see docs/detr_siamese.md.")
        return head

    def _build(self, part: Part, protocol: Any) -> Any:
        module = load_trained(part) if isinstance(part, str) else part
        if isinstance(module, dict):
            kind = MODELS.get(module["type"]) if isinstance(module["type"], str) else module["type"]
            takes_proposer = protocol is Embedder and kind and "proposer" in signature(kind).parameters
            module = MODELS.build(module, default_args={"proposer": self.proposer} if takes_proposer else None)
        if not isinstance(module, protocol):
            raise InputError(
                f"A {type(module).__name__} cannot be the {protocol.__name__.lower()}: it lacks a method of one."
            )
        if not isinstance(part, str) and list(module.parameters()):
            self._untrained.append(module)
        return module


def _shortened(query: Query, width: int) -> Query:
    sides = {side: tuple(example[:width] for example in getattr(query, side)) for side in ("positives", "negatives")}
    return replace(query, **sides)  # type: ignore[arg-type]
