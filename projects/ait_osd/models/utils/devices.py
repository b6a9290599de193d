"""Which device a process runs on: an NVIDIA GPU or the CPU."""

import os
from pathlib import Path

import torch

from ait_osd.errors import InputError

_LOCAL_RANKS = "LOCAL_RANK", "SLURM_LOCALID", "OMPI_COMM_WORLD_LOCAL_RANK"


class UnusableGPUError(InputError):
    """The machine has a GPU, but PyTorch cannot compute on it."""


def select_device(name: str | None = None) -> torch.device:
    """The device of this name or, without one, the GPU if the machine has any.

    Under a launcher, the processes of a machine take its GPUs in turn, and share them if there are too few.
    """
    try:
        device = torch.device(name or ("cuda" if _has_gpu() else "cpu"))
    except RuntimeError as error:
        raise InputError(f"There is no device {name!r}. Give cpu, cuda or cuda:N.") from error
    if device.type == "cpu":
        return torch.device("cpu")
    if device.type != "cuda":
        raise InputError(
            f"The device {name!r} is not available: mmengine's InstanceData, which holds every result, cannot be "
            "indexed by tensors on it. Give cpu or cuda."
        )
    if not _has_gpu():
        raise InputError(f"The device {name!r} is not available: no NVIDIA GPU is visible. Give cpu.")
    if device.index is not None and device.index >= torch.cuda.device_count() > 0:
        raise InputError(f"The device {name!r} is not available: {torch.cuda.device_count()} GPU(s) are visible.")
    try:
        torch.cuda.init()
        device = torch.device("cuda", _own_gpu() if device.index is None else device.index)
        torch.ones(1, device=device).add(1).item()  # a build without kernels for this card fails only here
    except (RuntimeError, AssertionError) as error:
        cause = " ".join(str(error).split()).partition(" Please ")[0][:200]
        raise UnusableGPUError(
            f"This machine has an NVIDIA GPU, but PyTorch {torch.__version__} cannot use it ({cause}). Update the "
            "driver, or install a build of PyTorch that suits it and the card: see docs/install.md. To use the CPU "
            "on purpose, add --device cpu."
        ) from error
    torch.backends.cuda.enable_cudnn_sdp(False)  # cuDNN compiles its attention anew for each size of image
    return device


def describe_device(device: torch.device) -> str:
    """The line with which a run starts."""
    if device.type == "cuda":
        return f"Device: {device} ({torch.cuda.get_device_name(device)})"
    return f"Device: cpu ({torch.get_num_threads()} thread(s))"


def _has_gpu() -> bool:
    """With a driver that does not suit it, PyTorch may count no GPU, but the card's device file is still there."""
    if torch.cuda.device_count():
        return True
    return "CUDA_VISIBLE_DEVICES" not in os.environ and any(Path("/dev").glob("nvidia[0-9]*"))


def _own_gpu() -> int:
    rank = next((os.environ[key] for key in _LOCAL_RANKS if key in os.environ), torch.cuda.current_device())
    return int(rank) % torch.cuda.device_count()
