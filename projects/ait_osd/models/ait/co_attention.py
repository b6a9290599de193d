"""The necks that mix target and query before the RPN: AIT's MCA (equations 4 and 5) and CoAE's non-local block.

All take the target (B, C, H, W), the query (B, C, h, w) and an optional (B, H * W) mask that is False at the
target's padding, and return the two maps in their own shapes. A target of batch size 1 serves all B queries.
"""

from mmcv.cnn import build_norm_layer
from mmengine.model import constant_init
from torch import Tensor, nn

from ait_osd.registry import MODELS
from .spa import SelectiveParallelAttention
from .tokens import to_map, to_tokens


@MODELS.register_module()
class MultiHeadCoAttention(nn.Module):
    """Each image's cells attend to the other image's, through a bottleneck of `width` channels.

    With `skip`, the result is added to the input, and starts at zero.
    """

    def __init__(
        self, channels: int = 1024, width: int = 512, num_heads: int = 8, dropout: float = 0.1, skip: bool = False
    ) -> None:
        super().__init__()
        self.skip = skip
        self.target_in = nn.Linear(channels, width)
        self.query_in = nn.Linear(channels, width)
        self.target_attention = SelectiveParallelAttention(width, num_heads, dropout)
        self.query_attention = SelectiveParallelAttention(width, num_heads, dropout)
        self.target_out = nn.Linear(width, channels)
        self.query_out = nn.Linear(width, channels)
        if skip:
            constant_init(self.target_out, 0)
            constant_init(self.query_out, 0)

    def forward(self, target: Tensor, query: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
        t, q = self.target_in(to_tokens(target)), self.query_in(to_tokens(query))
        t, q = self.target_attention(t, q, x_mask=mask), self.query_attention(q, t, y_mask=mask)
        t, q = to_map(self.target_out(t), target), to_map(self.query_out(q), query)
        return (target + t, query + q) if self.skip else (t, q)


@MODELS.register_module()
class ConcatenatedCoAttention(nn.Module):
    """MCA as equations 2 to 5 have it: concatenated heads, and no residual, normalisation or dropout.

    An attention gives one token for each of its attention queries. So the result of equation 5 has the target's grid,
    and goes to the RPN, and that of equation 4 has the query's. The paper's text names them the other way round.
    """

    def __init__(self, channels: int = 1024, width: int = 512, num_heads: int = 8) -> None:
        super().__init__()
        self.target_in = nn.Linear(channels, width)
        self.query_in = nn.Linear(channels, width)
        self.target_attention = nn.MultiheadAttention(width, num_heads, bias=False, batch_first=True)
        self.query_attention = nn.MultiheadAttention(width, num_heads, bias=False, batch_first=True)
        self.target_out = nn.Linear(width, channels)
        self.query_out = nn.Linear(width, channels)

    def forward(self, target: Tensor, query: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
        t, q = self.target_in(to_tokens(target)).expand(len(query), -1, -1), self.query_in(to_tokens(query))
        for_target, _ = self.target_attention(t, q, q, need_weights=False)
        for_query, _ = self.query_attention(q, t, t, None if mask is None else ~mask, need_weights=False)
        return to_map(self.target_out(for_target), target), to_map(self.query_out(for_query), query)


@MODELS.register_module()
class NonLocalCoAttention(nn.Module):
    """One affinity matrix, without a softmax, carries values both ways. It starts as the identity."""

    def __init__(self, norm_cfg: dict, channels: int = 1024, width: int = 512) -> None:
        super().__init__()
        self.theta = nn.Linear(channels, width)
        self.phi = nn.Linear(channels, width)
        self.g = nn.Linear(channels, width)
        self.target_out = self._zero_branch(width, channels, norm_cfg)
        self.query_out = self._zero_branch(width, channels, norm_cfg)

    def forward(self, target: Tensor, query: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
        t, q = to_tokens(target), to_tokens(query)
        affinity = self.theta(q) @ self.phi(t).mT  # (B, h * w, H * W)
        share = 1 / t.shape[1] if mask is None else (mask / mask.sum(1, keepdim=True))[:, None]
        for_target = (affinity.mT / q.shape[1]) @ self.g(q)
        for_query = (affinity * share) @ self.g(t)
        return target + self.target_out(to_map(for_target, target)), query + self.query_out(to_map(for_query, query))

    @staticmethod
    def _zero_branch(width: int, channels: int, norm_cfg: dict) -> nn.Module:
        _, norm = build_norm_layer(norm_cfg, channels)
        nn.init.zeros_(norm.weight)
        return nn.Sequential(nn.Conv2d(width, channels, 1), norm)
