"""What evaluation, the inferencer and the command know of a detector."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from mmengine.model import is_model_wrapper
from mmengine.structures import InstanceData
from torch import Tensor

from ait_osd.errors import InputError
from ait_osd.structures.query import Patch, Query
from .utils import pretrained_weights


class LabelledWindow(NamedTuple):
    """An encoded image or tile, with all the objects of one name that it shows. A fold is left out as a whole."""

    target: Any
    boxes: Tensor  # (N, 4) in its pixels
    ignored: Tensor  # (N,), True where a detection is neither right nor wrong
    folds: Tensor  # (N,)
    fold: int  # its own, if it has no objects


class OneShotDetector(ABC):
    """Three steps. The first two never see each other, so each runs once for any number of matches.

    Images are (3, H, W) uint8 RGB of any size, on any device: a detector resizes and normalises them itself.
    """

    calibrated = False
    """Whether a score is the probability that the detection is right."""
    cacheable = False
    """Whether searches keep its encodings in the feature cache. That takes the last five methods below."""
    masks_fit_better = False
    """Whether a mask's edges are more exact than those of its box, so that a search moves the box onto them."""
    built_from = ""
    """The config, as text, if `load_model` built it."""

    @property
    def input_size(self) -> int:
        """The longer side that an image is scaled to. Much larger ones are searched in tiles."""
        return 1000

    @property
    def capacity(self) -> int:
        """With this many matches in one image, some may lack a proposal, so that its parts are searched as well."""
        return 50

    @property
    def usual_threshold(self) -> float | None:
        """A score from which `match` always accepts, if there is one."""
        return None

    def encoder_identity(self) -> str | None:
        """What saved queries have to have been encoded by. None means a model with exactly these weights."""
        return None

    def encoder_weights(self) -> list[str]:
        """The `weights_id` of each frozen network that an encoded query depends on."""
        return pretrained_weights(self)

    def check_queries(self, queries: Sequence[Query]) -> None:  # noqa: B027 (most detectors take any)
        """Raise if `match` cannot answer these."""

    @abstractmethod
    def encode_query(self, patches: Sequence[Patch]) -> list[Tensor]:
        """Encode each example, for use in a `Query`."""

    @abstractmethod
    def encode_target(self, images: Sequence[Tensor]) -> list[Any]:
        """Encode each image, independently of the others, for `match` and `segment`."""

    @abstractmethod
    def match(self, target: Any, queries: Sequence[Query]) -> list[InstanceData]:
        """Rank the candidates in one encoded image, for each query.

        Each result holds, best first: `bboxes` (N, 4) as (x0, y0, x1, y1) in the original image's pixels,
        `scores` (N,) in [0, 1], and `accepted` (N,), the detector's own decision on which of them are matches.
        """

    def learn(self, query: Query, folds: Sequence[int], windows: Iterable[LabelledWindow]) -> Query:
        """Add what labelled windows teach to `query`, whose examples are some of their objects, from these `folds`."""
        return query

    def doubts(self, examples: Sequence[Tensor], boxed: Sequence[bool]) -> list[str | None]:
        """What seems wrong with each of one name's examples, as the rest of a sentence about it.

        An example is `boxed` if it was given as a part of its picture.
        """
        return [None] * len(examples)

    def with_image(self, target: Any, image: Tensor | None) -> Any:
        """`target` with `image` in place of any pixels that it holds for `segment` alone.

        A target is kept with None, in little memory, and gets its pixels back for `segment`.
        """
        return target

    def check_can_segment(self) -> None:
        """Raise unless `segment` gives real masks."""
        raise InputError(f"{type(self).__name__} gives boxes only. For masks, use a model with a trained mask head.")

    def segment(self, target: Any, instances: InstanceData) -> Tensor:
        """Return (N, H, W) boolean masks, at the original image's size, for rows of what `match` returned.

        The rows of one call may compete for pixels. A row's box may be one that a person gave: if `match` returns
        further fields, such as a proposal's index, the row has those of the candidate on the same object.
        """
        self.check_can_segment()
        raise NotImplementedError

    def encoder_fingerprint(self) -> str:
        """Differs between any two states in which the encoders could give different results."""
        raise NotImplementedError

    def pack_target(self, target: Any) -> dict[str, Tensor]:
        """What the cache keeps of a target. A search always uses it unpacked, so this may round."""
        raise NotImplementedError

    def unpack_target(self, packed: dict[str, Tensor]) -> Any:
        """A target without pixels, on the model's device. `packed` may be on any."""
        raise NotImplementedError

    def query_in_target(self, target: Any, box: Sequence[float]) -> Tensor | None:
        """The start of the example for a box in an encoded image, or None if the target does not show that object."""
        raise NotImplementedError

    def second_look(self, patch: Patch) -> Tensor:
        """The rest of that example, which takes its pixels."""
        raise NotImplementedError


def bare_model(runner: Any) -> Any:
    """The runner's model without its data-parallel wrapper."""
    return runner.model.module if is_model_wrapper(runner.model) else runner.model
