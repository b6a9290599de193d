"""Frozen networks from the hub, run through transformers. They load on first use and stay out of checkpoints."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from ait_osd.errors import InputError
from ait_osd.models.utils import fast_dtype, model_file, weights_id

_ATTENTION = "ait_osd"


class Pretrained(nn.Module):
    """A part that is built around the transformers class `architecture`.

    Args:
        source: A model's name on the hub, or a folder that holds its `config.json` and `model.safetensors`.
        reduced_precision: Run in 16 bits where that is faster.
    """

    architecture: str
    pixel_statistics = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    mean: Tensor
    std: Tensor

    def __init__(self, source: str, reduced_precision: bool = True) -> None:
        super().__init__()
        self.source, self.reduced_precision = source, reduced_precision
        self._networks: dict[torch.device, Any] = {}
        for name, values in zip(("mean", "std"), self.pixel_statistics, strict=True):
            self.register_buffer(name, 255 * torch.tensor(values)[:, None, None], persistent=False)

    @property
    def weights_id(self) -> str:
        return weights_id(self.source)

    @property
    def dtype(self) -> torch.dtype:
        return fast_dtype(self.mean.device) if self.reduced_precision else torch.float32

    @property
    def fingerprint(self) -> tuple:
        return self.weights_id, self.config, self.dtype

    @cached_property
    def config(self) -> dict[str, Any]:
        """Its `config.json`, which is much quicker to read than the network."""
        path = model_file(self.source, "config.json")
        try:
            return json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read {path}. Check the name {self.source}, or delete that file.") from error

    @property
    def network(self) -> Any:
        if self.mean.device not in self._networks:
            self._networks = {self.mean.device: self.prepare(self.load()).to(self.mean.device)}
        return self._networks[self.mean.device]

    def load(self, attention: str = _ATTENTION) -> Any:
        """The whole network in fp32, mapped from its file."""
        transformers = _transformers()
        folder = model_file(self.source, "config.json").parent
        model_file(self.source, "model.safetensors")
        options = {"attn_implementation": attention, "use_safetensors": True, "dtype": torch.float32}
        unfit = f"{self.source} does not hold a whole {self.architecture}. Check the name, or delete {folder}."
        try:
            with _quiet(transformers.logging):
                architecture = getattr(transformers, self.architecture)
                network, report = architecture.from_pretrained(folder, output_loading_info=True, **options)
        except (OSError, KeyError, RuntimeError, ValueError, SafetensorError) as error:
            raise InputError(unfit) from error
        if report["missing_keys"]:
            raise InputError(unfit)
        return network.eval().requires_grad_(False)

    def prepare(self, network: Any) -> Any:
        """Drop what is not needed, and set the precision."""
        return network.to(self.dtype)

    def normalise(self, images: Tensor) -> Tensor:
        """From (N, 3, H, W) uint8 to the network's input."""
        return ((images.to(self.mean.device) - self.mean) / self.std).to(self.dtype)


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """Hide the bar and the report that transformers prints for each network that it reads from disk."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


@cache
def _transformers() -> Any:
    import transformers

    transformers.AttentionInterface.register(_ATTENTION, _attention)
    return transformers


def _attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, attention_mask: Any, scaling: float, **_: Any
) -> tuple[Tensor, None]:
    """Unmasked attention. On a CPU, bf16 products head by head take under half the time of PyTorch's fused kernel."""
    if query.is_cpu and query.dtype == torch.bfloat16:
        heads = zip((query * scaling).unbind(1), key.unbind(1), value.unbind(1), strict=True)
        return torch.stack([(q @ k.mT).softmax(-1) @ v for q, k, v in heads], 2), None
    return scaled_dot_product_attention(query, key, value, scale=scaling).transpose(1, 2).contiguous(), None
