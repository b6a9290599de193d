"""Replaying a function's kernels as one CUDA graph. On a fast GPU, launching them one by one takes most of the time."""

from collections import Counter
from collections.abc import Callable, Hashable
from functools import partial
from threading import RLock
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

Function = Callable[..., tuple[Tensor, ...]]

_EAGER_CALLS = 2  # a shape that comes no more often is not worth a capture, and these calls warm the libraries up
_MOST_GRAPHS, _MOST_COUNTED = 64, 4096


class _Captured(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    outputs: tuple[Tensor, ...]


class CudaGraphs(nn.Module):
    """A graph for each call that recurs. They hold the addresses of their owner's weights, so a move drops them."""

    def __init__(self) -> None:
        super().__init__()
        self._lock, self._calls, self._captured = RLock(), Counter[tuple](), dict[tuple, _Captured]()

    def __reduce__(self) -> tuple:
        return CudaGraphs, ()

    def forward(self, function: Function, *inputs: Tensor, **settings: Hashable) -> tuple[Tensor, ...]:
        """Call `function`. It must not involve the host, and only shapes and `settings` may decide what it launches."""
        call = partial(function, **settings)
        if not inputs[0].is_cuda or torch.is_grad_enabled() or torch.cuda.is_current_stream_capturing():
            return call(*inputs)
        key = function.__name__, *settings.items(), *((each.shape, each.dtype) for each in inputs)
        with self._lock, torch.cuda.device(inputs[0].device):
            if key not in self._captured:
                # Copies with the usual strides, since others could choose other kernels than the graph's.
                copies = [each.clone(memory_format=torch.contiguous_format) for each in inputs]
                if not self._is_frequent(key):
                    return call(*copies)
                self._captured[key] = self._capture(call, copies)
            captured = self._captured[key]
            for place, values in zip(captured.inputs, inputs, strict=True):
                place.copy_(values)
            captured.graph.replay()
            return tuple(each.clone() for each in captured.outputs)

    def _is_frequent(self, key: tuple) -> bool:
        if len(self._calls) > _MOST_COUNTED:
            self._calls.clear()
        self._calls[key] += 1
        return self._calls[key] > _EAGER_CALLS and len(self._captured) < _MOST_GRAPHS

    def _capture(self, call: Function, inputs: list[Tensor]) -> _Captured:
        """All graphs share their scratch memory, since one's outputs are copied before the next runs."""
        graph, pool = torch.cuda.CUDAGraph(), next((each.graph.pool() for each in self._captured.values()), None)
        with torch.cuda.graph(graph, pool, capture_error_mode="thread_local"):
            return _Captured(graph, inputs, call(*inputs))

    def _apply(self, *arguments: Any, **options: Any) -> CudaGraphs:
        self._captured.clear()
        return self
