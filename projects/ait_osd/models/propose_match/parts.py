"""What `ProposeAndMatch` asks of its four parts. Each is a registered `nn.Module`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from torch import Tensor

from ait_osd.structures.patch import Patch
from ait_osd.structures.query import Query


@dataclass
class Proposals:
    """The N things in an image that could be an object of any kind.

    Attributes:
        image: (3, H, W) uint8 RGB, as given.
        boxes: (N, 4) as (x0, y0, x1, y1) in its pixels.
        objectness: (N,) in [0, 1].
        features: Whatever else the proposer leaves for the parts that are made to work with it.
    """

    image: Tensor
    boxes: Tensor
    objectness: Tensor
    features: Any = None


class Proposer(Protocol):
    """It may also state the detector's `input_size` and `capacity`."""

    def propose(self, image: Tensor) -> Proposals:
        """Find the candidates, knowing nothing of the query."""


class Embedder(Protocol):
    def embed_examples(self, patches: Sequence[Patch]) -> Tensor:
        """(len(patches), D)."""

    def embed_proposals(self, proposals: Proposals) -> Tensor:
        """(N, D)."""


class Matcher(Protocol):
    def match(self, proposals: Proposals, embeddings: Tensor, query: Query) -> tuple[Tensor, Tensor]:
        """Each proposal's score in [0, 1], and whether it is a match. Both are (N,)."""


class MaskHead(Protocol):
    def check_trained(self) -> None:
        """Raise if its masks would be noise."""

    def segment(self, proposals: Proposals, indices: Sequence[int]) -> Tensor:
        """Logits (len(indices), h, w) that span the whole image, at any resolution."""
