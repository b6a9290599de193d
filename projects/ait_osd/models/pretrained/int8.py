"""A transformer's layers as ONNX Runtime's int8 and fused operators. They can be exported, but not run in PyTorch.

Weights have a scale for each output channel. Activations get one for each token as the graph runs, so nothing is
calibrated, and no image affects another. A few channels are up to 100 times as large as the rest, and would leave those
only two or three bits. So inputs and weights are first turned by a Hadamard matrix, which spreads such outliers and
keeps the product (QuaRot, Ashkboos et al., 2024).
"""

from functools import cache
from math import gcd

import torch
from torch import Tensor, nn

_BLOCK = 16  # channels that are turned together
_LARGEST_WEIGHT = 64  # without VNNI, x86 adds pairs of products in 16 bits, which larger weights would overflow
_LARGEST_INPUT = 127
_ONE, _ZERO_POINT = torch.tensor(1.0), torch.tensor(128, dtype=torch.uint8)


def quantise(network: nn.Module) -> None:
    """Replace each linear layer."""
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.Linear):
            network.set_submodule(name, Int8Linear(layer))


class Int8Linear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.rotation = _hadamard(gcd(layer.in_features, _BLOCK))
        weight = self.rotate(layer.weight)
        self.scales = weight.abs().amax(1).clamp(min=1e-12) / _LARGEST_WEIGHT
        self.weight = (weight.T / self.scales).round().to(torch.int8).contiguous()
        self.bias = layer.bias

    def rotate(self, values: Tensor) -> Tensor:
        return (values.reshape(-1, len(self.rotation)) @ self.rotation).view(values.shape)

    def forward(self, inputs: Tensor) -> Tensor:
        tokens = self.rotate(inputs)
        steps = tokens.amax(-1, keepdim=True).maximum(-tokens.amin(-1, keepdim=True)).clamp(min=1e-12) / _LARGEST_INPUT
        levels = torch.onnx.ops.symbolic(
            "::QuantizeLinear", [tokens / steps, _ONE, _ZERO_POINT], dtype=torch.uint8, shape=inputs.shape
        )
        products = torch.onnx.ops.symbolic(
            "com.microsoft::MatMulIntegerToFloat",
            [levels, self.weight, _ONE, self.scales, _ZERO_POINT],
            dtype=torch.float32,
            shape=[*inputs.shape[:-1], len(self.scales)],
            version=1,
        )
        return products * steps + self.bias


def attention(query: Tensor, key: Tensor, value: Tensor, scaling: float) -> Tensor:
    """Unmasked attention, in fp32. The inputs are (N, heads, tokens, D), and the result is (N, tokens, heads, D)."""
    inputs = [each.transpose(1, 2).flatten(2) for each in (query, key, value)]
    settings: dict = {"num_heads": query.shape[1], "scale": scaling}
    attended = torch.onnx.ops.symbolic(
        "com.microsoft::MultiHeadAttention", inputs, settings, dtype=query.dtype, shape=inputs[0].shape, version=1
    )
    return attended.unflatten(2, (query.shape[1], -1))


@cache
def _hadamard(size: int) -> Tensor:
    """Orthogonal. Random signs keep a constant offset, as after a GELU, from piling up in one channel."""
    from scipy.linalg import hadamard

    signs = torch.randint(2, (size, 1), generator=torch.Generator().manual_seed(0)) * 2 - 1
    return signs * torch.from_numpy(hadamard(size)).float() / size**0.5
