"""Selective Parallel Attention: AIT's equations 6 to 9, inside a post-norm residual block."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from ait_osd.registry import MODELS


@MODELS.register_module()
class SelectiveParallelAttention(nn.Module):
    """Multi-head attention whose heads are summed under a learned per-channel softmax, not concatenated."""

    def __init__(self, width: int = 512, num_heads: int = 8, dropout: float = 0.1) -> None:
        super().__init__()
        self.num_heads = num_heads
        self.query = nn.Linear(width, width, bias=False)
        self.key = nn.Linear(width, width, bias=False)
        self.value = nn.Linear(width, width, bias=False)
        self.gate = nn.Linear(width // num_heads, width)
        self.output = nn.Linear(width // num_heads, width, bias=False)
        self.dropout = nn.Dropout(dropout)
        self.norm = nn.LayerNorm(width, eps=1e-6)

    def forward(
        self, x: Tensor, y: Tensor, x_mask: Tensor | None = None, y_mask: Tensor | None = None, causal: bool = False
    ) -> Tensor:
        """Let `x` (..., X, D) attend to `y` (..., Y, D), giving (..., X, D).

        Leading dimensions broadcast after the projections, so a side that all pairs share is projected once.
        The masks, (B, X) and (B, Y), are False at padding.
        """
        heads = self._attend(x, y, y_mask, causal)  # (..., heads, X, D / heads)
        summed = heads.sum(-3)
        pooled = summed.mean(-2) if x_mask is None else (summed * x_mask[..., None]).sum(-2) / x_mask.sum(-1, True)
        scale = self.gate(pooled).unflatten(-1, (self.num_heads, 1, -1)).softmax(-3)
        return self.norm(x + self.dropout(self.output((scale * heads).sum(-3))))

    def _attend(self, x: Tensor, y: Tensor, y_mask: Tensor | None, causal: bool) -> Tensor:
        batch = torch.broadcast_shapes(x.shape[:-2], y.shape[:-2])
        query, key, value = (
            tokens.expand(*batch, -1, -1).flatten(0, -3).unflatten(-1, (self.num_heads, -1)).transpose(1, 2)
            for tokens in (self.query(x), self.key(y), self.value(y))
        )
        mask = None if y_mask is None else y_mask[:, None, None]
        dropout = self.dropout.p if self.training else 0.0
        return scaled_dot_product_attention(query, key, value, mask, dropout, causal).unflatten(0, batch)
