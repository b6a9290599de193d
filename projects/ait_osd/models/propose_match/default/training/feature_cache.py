"""Frozen features on disk, so that a matcher's training runs the large networks once."""

from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from ait_osd import __version__
from ait_osd.datasets.pools import Example
from ait_osd.datasets.transforms import read_annotated_image
from ait_osd.io.files import atomic, digest, stamp
from ait_osd.structures.query import Patch


class FeatureCache:
    """One file for each image and each bare crop. Its name changes with the picture and with the detector's encoder."""

    def __init__(self, folder: str, detector: Any) -> None:
        self.folder = Path(folder, digest(__version__, detector.encoder_config, detector.encoder_weights())[:12])
        self.folder.mkdir(parents=True, exist_ok=True)

    def image(self, path: str) -> dict[str, Tensor]:
        """The `boxes` in pixels, `objectness` and fp16 `embeddings` of the image's proposals."""
        return safetensors.torch.load_file(self._file(path))

    def crop(self, example: Example) -> Tensor:
        return safetensors.torch.load(self._file(*example).read_bytes())["embedding"]

    @torch.no_grad()
    def add(self, item: dict | Example, detector: Any) -> None:
        """Encode an annotated image or an example, unless that has been done."""
        file = self._file(*item) if isinstance(item, Example) else self._file(item["img_path"])
        if file.exists():
            return
        if isinstance(item, Example):
            tensors = {"embedding": detector.encode_query([Patch(item.load().crop())])[0].half()}
        else:
            [target] = detector.encode_target([read_annotated_image(item)])
            found = target.proposals
            tensors = {"boxes": found.boxes, "objectness": found.objectness, "embeddings": target.embeddings.half()}
        with atomic(file) as partial:
            safetensors.torch.save_file({key: tensor.cpu() for key, tensor in tensors.items()}, partial)

    def _file(self, path: str, box: tuple = ()) -> Path:
        return self.folder / f"{digest(Path(path).resolve(), *stamp(Path(path)), box)[:32]}.safetensors"
