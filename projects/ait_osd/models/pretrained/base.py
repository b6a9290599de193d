"""Frozen networks from the hub, as transformers defines them. They load on first use and stay out of checkpoints."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import cache, cached_property
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from ait_osd.errors import InputError
from ait_osd.io.files import digest
from ait_osd.models.utils import CudaGraphs, fast_dtype, int8_is_fast, model_file, weights_id
from ait_osd.models.utils.fingerprint import code_of, settings_of
from ait_osd.models.utils.onnx import Session, runtime_version, to_onnx
from . import int8
from .converted import converted

_ATTENTION, _FUSED_ATTENTION = "ait_osd", "ait_osd_onnx"


class Pretrained(nn.Module):
    """A part that is built around the transformers class `architecture`.

    A subclass writes `compute` in PyTorch, and calls it through `run`, which does that in the device's fastest way.

    Args:
        source: A model's name on the hub, or a folder that holds its `config.json` and `model.safetensors`.
        reduced_precision: Run in 8 or 16 bits where that is faster.
    """

    architecture: str
    tower: str | None = None
    """The submodule whose linear layers may be int8. Without one, PyTorch always runs the network."""
    example_shape: tuple[int, ...]
    """Of images to trace `compute` with."""
    pixel_statistics = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    mean: Tensor
    std: Tensor

    def __init__(self, source: str, reduced_precision: bool = True) -> None:
        super().__init__()
        self.source, self.reduced_precision = source, reduced_precision
        self._networks: dict[torch.device, Any] = {}
        self._graphs = CudaGraphs()
        for name, values in zip(("mean", "std"), self.pixel_statistics, strict=True):
            self.register_buffer(name, 255 * torch.tensor(values)[:, None, None], persistent=False)

    @property
    def weights_id(self) -> str:
        return weights_id(self.source)

    @property
    def dtype(self) -> torch.dtype:
        return fast_dtype(self.mean.device) if self.reduced_precision else torch.float32

    @property
    def is_int8(self) -> bool:
        return self.reduced_precision and self.tower is not None and int8_is_fast(self.mean.device)

    @property
    def fingerprint(self) -> tuple:
        return self.weights_id, self.config, self.dtype, self.is_int8 and (code_of(int8.Int8Linear), runtime_version())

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

    def compute(self, images: Tensor) -> tuple[Tensor, ...]:
        """From uint8 images on the network's device. It is traced, so it must not branch on their values."""
        raise NotImplementedError

    def run(self, images: Tensor) -> tuple[Tensor, ...]:
        """`compute`, in ONNX Runtime, as a CUDA graph, or as it is."""
        if self.is_int8:
            return self._int8_graph()(images)
        return self._graphs(self.compute, images.to(self.mean.device))

    def for_export(self, in_int8: bool) -> Pretrained:
        """A copy to trace on the CPU: in fp32 with standard operators, or in int8 with ONNX Runtime's."""
        twin = copy(self)
        twin.reduced_precision = False
        network = twin.prepare(twin.load(_FUSED_ATTENTION if in_int8 else _ATTENTION))
        if in_int8:
            int8.quantise(network.get_submodule(self.tower))
        twin._networks = {self.mean.device: network}
        return twin

    def _int8_graph(self) -> Session:
        def convert() -> bytes:
            example = torch.zeros(self.example_shape, dtype=torch.uint8)
            return to_onnx(self.for_export(in_int8=True).compute, {"images": example})

        code, settings = (
            (code_of(type(self)), code_of(int8.Int8Linear)),
            settings_of(self) | {"source": self.weights_id},
        )
        version = digest(code, settings, self.config)
        return converted(f"{self.architecture}-{version[:16]}", convert)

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
    transformers.AttentionInterface.register(_FUSED_ATTENTION, _fused_attention)
    return transformers


def _attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, attention_mask: Any, scaling: float, **_: Any
) -> tuple[Tensor, None]:
    """Unmasked attention. On a CPU, bf16 products head by head take under half the time of PyTorch's fused kernel."""
    if query.is_cpu and query.dtype == torch.bfloat16:
        heads = zip((query * scaling).unbind(1), key.unbind(1), value.unbind(1), strict=True)
        return torch.stack([(q @ k.mT).softmax(-1) @ v for q, k, v in heads], 2), None
    return scaled_dot_product_attention(query, key, value, scale=scaling).transpose(1, 2).contiguous(), None


def _fused_attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, attention_mask: Any, scaling: float, **_: Any
) -> tuple[Tensor, None]:
    return int8.attention(query, key, value, scaling), None
