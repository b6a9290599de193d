"""What `ProposeAndMatch` asks of its four parts. Each is a registered `nn.Module`.

A part with weights also has `init_pretrained()`, which loads them where no checkpoint is given.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

from torch import Tensor

from ait_osd.structures.query import Patch, Query


class Crops(NamedTuple):
    """K of an image's proposals, cut out and read again."""

    rows: Tensor  # (K,) their indices
    tokens: Tensor  # (K, tokens, D)


@dataclass
class Proposals:
    """The N regions of an image that could be an object of any kind.

    Attributes:
        image: (3, H, W) uint8 RGB, as given. A matcher that does not need it may get None.
        boxes: (N, 4) as (x0, y0, x1, y1) in its pixels.
        objectness: (N,) in [0, 1].
        features: Whatever else the proposer leaves for the parts that are made to work with it.
        size: The image's (width, height).
        crops: The second look, if the embedder takes one.
    """

    image: Any
    boxes: Tensor
    objectness: Tensor
    features: Any = None
    size: tuple[int, ...] = ()
    crops: Crops | None = None

    def __post_init__(self) -> None:
        self.size = self.size or tuple(self.image.shape[:0:-1])

    @property
    def relative_boxes(self) -> Tensor:
        """In fractions of the image."""
        return self.boxes / self.boxes.new_tensor(self.size * 2)


@runtime_checkable
class Proposer(Protocol):
    """It may also state the detector's `input_size` and `capacity`."""

    def propose(self, image: Tensor) -> Proposals:
        """Find the candidates, knowing nothing of the query."""


@runtime_checkable
class Embedder(Protocol):
    """If its constructor has an argument `proposer`, it gets that part. It may state the `encoder_identity`.

    One that is `cacheable` vouches for the proposer too, and has the further methods of `OwlDinoEmbedder`. Its
    examples go on after their D values, which only a matcher that `takes_second_look` gets to see.
    """

    def embed_examples(self, patches: Sequence[Patch]) -> Tensor:
        """(len(patches), D)."""

    def embed_proposals(self, proposals: Proposals) -> Tensor:
        """(N, D)."""


@runtime_checkable
class Matcher(Protocol):
    """It may also state its `threshold`, that it is `calibrated`, and `needs_image = False`.

    One that shares work among queries can add `match_all(proposals, embeddings, queries)`, which lists the results.
    It may have a detector's `learn` and `doubts` too.
    """

    def match(self, proposals: Proposals, embeddings: Tensor, query: Query) -> tuple[Tensor, ...]:
        """Each proposal's score in [0, 1] and whether it is a match, both (N,). Corrected boxes (N, 4) may follow."""


@runtime_checkable
class MaskHead(Protocol):
    """If it states `promptable = True`, it takes any boxes as proposals, such as those that a person drew."""

    def check_trained(self) -> None:
        """Raise if its masks would be noise."""

    def segment(self, proposals: Proposals, indices: Sequence[int]) -> Tensor:
        """Logits (len(indices), h, w) that span the whole image, at any resolution."""
