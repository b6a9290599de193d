"""A CUDA device for machines without one. It computes on the CPU, and keeps the rules that code breaks unnoticed there.

Its tensors report `cuda:0`. They cannot meet CPU tensors or become NumPy arrays, CUDA's autocast applies to them, and
what overflows fp16 is infinite. A CUDA graph replays the ops that were captured, and a capture cannot involve the
host. It has no backward pass, no NCCL and none of CUDA's kernels.
"""

from contextlib import ExitStack, contextmanager, nullcontext
from unittest.mock import Mock, patch

import torch
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten
IS_SUPPORTED = hasattr(torch._C, "_ensureCUDADeviceGuardSet")
_TRANSFERS = {aten.copy_, aten._to_copy}
_INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
_PRODUCTS = {aten.mm, aten.addmm, aten.bmm, aten.baddbmm, aten.convolution}
_HOST_READS = {aten._local_scalar_dense, aten.nonzero, aten.equal, aten._unique2, aten.unique_dim, aten.masked_select}


class CudaTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        layout = dict(strides=values.stride(), storage_offset=values.storage_offset(), dtype=values.dtype)
        tensor = cls._make_wrapper_subclass(cls, values.shape, device="cuda:0", **layout)
        tensor.on_cpu = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        return _compute(op, args, kwargs or {})

    def tolist(self):
        assert not _Graph.capturing
        return self.on_cpu.tolist()

    def __format__(self, spec):
        return format(self.on_cpu, spec)

    def __repr__(self):
        return f"CudaTensor({self.on_cpu})"

    def __deepcopy__(self, memo):
        copy = CudaTensor(self.on_cpu.clone())
        return torch.nn.Parameter(copy, self.requires_grad) if isinstance(self, torch.nn.Parameter) else copy


class _Interceptor(TorchDispatchMode):
    """Sees the ops that make a CUDA tensor from none."""

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        return _compute(op, args, kwargs or {})


class _Graph(list):
    capturing = []

    def pool(self):
        return None

    def record(self, op, args, kwargs, result, crosses):
        has_mask = op.overloadpacket in _INDEXING and any(i is not None and i.dtype == torch.bool for i in args[1])
        if crosses or has_mask or op.overloadpacket in _HOST_READS:
            raise RuntimeError(f"{op} is not permitted when a stream is capturing")
        if not (op.is_view or torch.Tag.inplace_view in op.tags):
            self.append((op, *tree_map_only(torch.Tensor, torch.Tensor.detach, (args, kwargs, result))))

    def replay(self):
        for op, args, kwargs, results in self:
            for place, values in zip(tree_leaves(results), tree_leaves(_run_kernel(op, args, kwargs)), strict=True):
                place.copy_(values)


@contextmanager
def _capture(graph, pool, capture_error_mode):
    with patch.object(_Graph, "capturing", [graph]):
        yield


def _compute(op, args, kwargs):
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    reads_cuda, device = any(isinstance(tensor, CudaTensor) for tensor in tensors), kwargs.get("device")
    gives_cuda = reads_cuda if device is None else device.type == "cuda"
    if not (reads_cuda or gives_cuda):
        return op(*args, **kwargs)
    if op.overloadpacket is aten._has_compatible_shallow_copy_type:
        return False
    if reads_cuda and op.overloadpacket not in _TRANSFERS:
        _check_devices(op, args, tensors)

    cpu_args, cpu_kwargs = tree_map_only(CudaTensor, lambda tensor: tensor.on_cpu, (args, kwargs))
    if device is not None and gives_cuda:
        cpu_kwargs["device"] = torch.device("cpu")
    result = _run_kernel(op, cpu_args, cpu_kwargs)
    for graph in _Graph.capturing:
        reads_host = any(tensor.dim() and not isinstance(tensor, CudaTensor) for tensor in tensors)
        graph.record(op, cpu_args, cpu_kwargs, result, crosses=reads_host or not gives_cuda)
    if torch.Tag.inplace_view in op.tags:  # such as the `squeeze_` that ends a vector's product with a matrix
        return return_and_correct_aliasing(op, args, kwargs, args[0])
    if op._schema.is_mutable and isinstance(result, torch.Tensor):
        return kwargs.get("out", args[0])
    return tree_map_only(torch.Tensor, CudaTensor, result) if gives_cuda else result


def _check_devices(op, args, tensors):
    """A CPU tensor may be an index, or a single number."""
    if op.overloadpacket in _INDEXING:
        tensors = [args[0], *(value for value in args[2:] if isinstance(value, torch.Tensor))]
    if any(tensor.dim() and not isinstance(tensor, CudaTensor) for tensor in tensors):
        raise RuntimeError(f"Expected all tensors to be on the same device in {op}")


def _run_kernel(op, args, kwargs):
    """Like a GPU, it sums fp16 products in fp32, and can take fp16 into an fp32 softmax."""
    if op.overloadpacket in (aten._softmax, aten._log_softmax) and args[2]:
        return op(args[0].float(), args[1], False)
    dtypes = {leaf.dtype for leaf in args if isinstance(leaf, torch.Tensor)}
    if op.overloadpacket in _PRODUCTS and dtypes == {torch.float16}:
        return op(*tree_map_only(torch.Tensor, torch.Tensor.float, args), **kwargs).half()
    return op(*args, **kwargs)


@contextmanager
def simulated_cuda():
    torch._C._ensureCUDADeviceGuardSet()
    answers = dict(
        is_available=True,
        device_count=1,
        current_device=0,
        get_device_name="simulated",
        is_bf16_supported=True,
        max_memory_allocated=0,
        current_stream=Mock(),
        Stream=Mock(),
        stream=nullcontext(),
        **dict.fromkeys(["_lazy_init", "set_device", "_exchange_device", "_maybe_exchange_device"]),
        reset_peak_memory_stats=None,
    )
    with ExitStack() as stack:
        for name, answer in answers.items():
            stack.enter_context(patch.object(torch.cuda, name, lambda *_, answer=answer, **__: answer))
        graphs = dict(CUDAGraph=_Graph, graph=_capture, is_current_stream_capturing=lambda: bool(_Graph.capturing))
        stack.enter_context(patch.multiple(torch.cuda, **graphs))
        # The rest keeps PyTorch's C++ side from asking a driver.
        stack.enter_context(torch.backends.cudnn.flags(enabled=False))
        stack.enter_context(torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH))
        for switch in (torch._C._set_only_lift_cpu_tensors, torch.__future__.set_overwrite_module_params_on_conversion):
            switch(True)
            stack.callback(switch, False)
        stack.enter_context(_Interceptor())
        yield
