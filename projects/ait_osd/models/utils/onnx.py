"""From PyTorch to an ONNX graph, and from a graph to a function of tensors."""

import logging
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

OPSET = 20  # the first with GELU


def to_onnx(
    function: Callable[..., Any],
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str] | None = None,
    fixed_sizes: bool = False,
) -> bytes:
    """Trace `function` on example `inputs`. Without `fixed_sizes`, those above 1 stay variable where they can."""
    examples = tuple(inputs.values())
    sizes = tuple({axis: torch.export.Dim.AUTO for axis, size in enumerate(x.shape) if size > 1} for x in examples)
    with torch.no_grad(), torch.autocast("cpu", enabled=False), _quiet():
        program = torch.onnx.export(
            _Function(function).eval(),
            examples,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=None if fixed_sizes else (sizes,),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    from onnx_ir.passes.common import DeduplicateHashedInitializersPass

    DeduplicateHashedInitializersPass()(program.model)  # or a network that is called twice is stored twice
    return program.model_proto.SerializeToString()


@cache
def runtime_version() -> str:
    return version("onnxruntime")


class Session:
    """A graph in ONNX Runtime on the CPU, with as many threads as PyTorch has."""

    def __init__(self, graph: Path | bytes) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it would report to Microsoft, from its import on
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.force_spinning_stop", "1")  # PyTorch needs the cores between runs
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._names = [each.name for each in self._session.get_inputs()]

    def __call__(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        arrays = {name: tensor.cpu().contiguous().numpy() for name, tensor in zip(self._names, inputs, strict=True)}
        return tuple(map(torch.from_numpy, self._session.run(None, arrays)))


class _Function(nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(*inputs)


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter's notes are on its own internals."""
    earlier = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(earlier)
