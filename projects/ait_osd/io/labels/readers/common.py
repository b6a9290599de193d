"""What the formats have in common."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PIL import Image

from ait_osd.errors import InputError
from ait_osd.io.images.pil import image_size
from ait_osd.structures.detections import Detections


def clipped(found: Detections) -> Detections:
    """Cut the boxes at the image's edges, and drop those that are left without area."""
    boxes = found.boxes.clip(0, found.size * 2)
    return replace(found, boxes=boxes)[(boxes[:, 2:] > boxes[:, :2]).all(1)]


def check_size(size: tuple[int, int], image: Path, label_file: Path) -> None:
    """Raise unless the (width, height) that a file states is that of the `image` as a person sees it."""
    if size != (seen := image_size(image)):
        cause = "Give the image that was labelled."
        if size[::-1] == seen and is_turned(image):
            cause = "The tool ignored the photo's EXIF orientation. Remove that tag, and the boxes will fit."
        raise InputError(
            "{} has labels for {}x{} pixels, but {} is {}x{}. {}".format(label_file, *size, image, *seen, cause)
        )


def is_turned(image: Path) -> bool:
    """Whether it is shown with its stored width as its height."""
    with suppress(OSError), Image.open(image) as stored:
        return stored.size != image_size(image)
    return False


def read_lines(path: str | Path) -> list[str]:
    try:
        return [line.strip() for line in Path(path).read_text(encoding="utf-8-sig").split("\n")]
    except UnicodeError as error:
        raise InputError(f"{path} is not in UTF-8. Save it as that.") from error


def parse_flag(value: object, field: str) -> bool:
    """A yes or no, as labelling tools write it."""
    text = str(value).strip().lower()
    if text in ("0", "0.0", "false", "no", "", "none", "unspecified"):
        return False
    if text in ("1", "1.0", "true", "yes"):
        return True
    raise ValueError(f"has {value!r} for {field}, which is 0 or 1.")


def require(path: str | Path, what: str) -> None:
    if not Path(path).exists():
        raise InputError(f"The {what} {path} does not exist. Check the config's data_root, and see docs/data.md.")
