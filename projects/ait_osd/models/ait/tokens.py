"""Feature maps as token sequences and back. Both are free in channels-last memory."""

from torch import Tensor


def to_tokens(features: Tensor) -> Tensor:
    """(..., C, H, W) to (..., H * W, C), in row-major order."""
    return features.flatten(-2).transpose(-1, -2)


def to_map(tokens: Tensor, like: Tensor) -> Tensor:
    """(B, H * W, C) to (B, C, H, W), on the grid of the map `like`."""
    return tokens.unflatten(1, like.shape[-2:]).permute(0, 3, 1, 2)
