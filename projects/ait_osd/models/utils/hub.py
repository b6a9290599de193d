"""The files of a pretrained model, whose `source` is a local folder or a name on the Hugging Face hub."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from ait_osd.errors import InputError
from ait_osd.io.files import checksum, stamp

WEIGHTS = "model.safetensors"


class Pin(NamedTuple):
    revision: str
    weights_id: str


PINS = {
    "google/owlvit-base-patch32": Pin("cbc355fb364588351c5d51c7f74465e8e7ec6f72", "4dbe0399f0b7d7c8"),
    "facebook/dinov2-small": Pin("ed25f3a31f01632728cabb09d1542f84ab7b0056", "ae1e99fcefd534ed"),
    "facebook/sam2.1-hiera-tiny": Pin("de431c4043854a71d8101e17995dfe596bf101a5", "48c14467e5cf9e51"),
    "facebook/detr-resnet-50": Pin("1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b", "830f5e2eeaada8c8"),
    "timm/resnet18.a1_in1k": Pin("491b427b45c94c7fb0e78b5474cc919aff584bbf", "80c49dee3da4822c"),
    "timm/resnet50.a1_in1k": Pin("767268603ca0cb0bfe326fa87277f19c419566ef", "773525d5821de224"),
    "timm/resnet50.tv_in1k": Pin("78f3ecfdb38e06d9b8397f662e7ab8fee96026fa", "5d061a3c593d795b"),
}
"""What the names in the shipped configs mean, whatever their owners upload later."""


def model_file(source: str, filename: str) -> Path:
    """Find `filename` in a folder, or on the hub under `OWNER/NAME` or `OWNER/NAME@REVISION`.

    The network is used only for a file that has not been downloaded before.
    """
    if (Path(source) / filename).is_file():
        return Path(source) / filename
    name, _, revision = source.partition("@")
    pinned = PINS[source].revision if source in PINS else revision or None
    try:
        cached = try_to_load_from_cache(name, filename, revision=pinned)
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, filename, revision=pinned))
    except Exception as error:  # the hub's versions use several HTTP clients, whose errors have no common base
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"Cannot load {source}: there is no such file or folder with a {filename}, and huggingface.co did not "
            f"supply it ({type(error).__name__}: {cause}). Check the name, the network and any proxy, and try again."
        ) from error


def weights_id(source: str) -> str:
    """The start of the SHA-256 of a model's weights file. A pinned model is not downloaded for this."""
    if source in PINS and not Path(source, WEIGHTS).is_file():
        return PINS[source].weights_id
    path = model_file(source, WEIGHTS).resolve()
    return _checksum(path, stamp(path))[:16]


@cache
def _checksum(path: Path, version: tuple[int, int]) -> str:
    return checksum(path)
