"""The Adaptive Image Transformer (AIT, section 3.2): translates each proposal onto the query's grid."""

from collections.abc import Callable
from functools import partial

import torch
from mmengine.model import constant_init
from torch import Tensor, nn

from ait_osd.errors import InputError
from ait_osd.models.utils import in_chunks
from ait_osd.registry import MODELS
from .spa import SelectiveParallelAttention
from .tokens import to_map, to_tokens

Pool = Callable[[Tensor], Tensor]
"""RoIAlign with its boxes bound: (B, C, H, W) to (B, R, C, 7, 7)."""


@MODELS.register_module()
class AdaptiveImageTransformer(nn.Module):
    """An encoder over a proposal's cells, and a decoder over the query's, of `num_layers` each.

    `causal` masks the decoder's self-attention, which gives the paper's AIT-MSPA. With `skip`, the translation is
    added to the proposal and starts at zero, for which the two need grids of one size.
    """

    def __init__(
        self,
        channels: int = 1024,
        width: int = 512,
        num_heads: int = 8,
        hidden_width: int = 2048,
        dropout: float = 0.1,
        causal: bool = False,
        skip: bool = False,
        num_layers: int = 1,
    ) -> None:
        super().__init__()
        self.causal, self.skip = causal, skip
        self.proposal_in = nn.Linear(channels, width)
        self.proposal_positions = Positions(width, dropout)
        self.encoder_attention = SelectiveParallelAttention(width, num_heads, dropout)
        self.encoder_ffn = FeedForward(width, hidden_width, dropout)
        self.query_in = nn.Linear(channels, width)
        self.query_positions = Positions(width, dropout)
        self.decoder_attention = SelectiveParallelAttention(width, num_heads, dropout)
        self.cross_attention = SelectiveParallelAttention(width, num_heads, dropout)  # the paper's SEDA
        self.decoder_ffn = FeedForward(width, hidden_width, dropout)
        sizes = width, num_heads, hidden_width, dropout
        self.further_encoders = nn.ModuleList(EncoderLayer(*sizes) for _ in range(num_layers - 1))
        self.further_decoders = nn.ModuleList(DecoderLayer(*sizes) for _ in range(num_layers - 1))
        self.output = nn.Linear(width, channels)
        for parameter in self.parameters():
            if parameter.dim() > 1:
                nn.init.xavier_uniform_(parameter)
        if skip:
            constant_init(self.output, 0)

    def forward(self, target: Tensor, query: Tensor, pool: Pool) -> tuple[Tensor, Tensor]:
        """Return the translated proposals (B * R, C, h, w), and the query (B, C, h, w) as it came."""
        # Pooling is linear, so the input projection runs once on the map instead of once on each proposal.
        proposals = to_tokens(pool(to_map(self.proposal_in(to_tokens(target)), target)))

        # Up to its first cross-attention, the decoder is the same for all proposals of a pair.
        tokens = self.query_positions(self.query_in(to_tokens(query)))
        tokens = self.decoder_attention(tokens, tokens, causal=self.causal)
        translated = in_chunks(partial(self._translate, tokens[:, None]), proposals, dim=1)
        translated = to_map(translated.flatten(0, 1), query)
        if not self.skip:
            return translated, query
        if proposals.shape[2] != tokens.shape[1]:
            raise InputError("With skip=True, the model's query_size must be its RoI head's roi_size times its stride.")
        return translated + pool(target).flatten(0, 1), query

    def _translate(self, query: Tensor, proposals: Tensor) -> Tensor:
        """From the query's tokens (B, 1, h * w, D) and the proposals' (B, R, 49, D) to (B, R, h * w, C)."""
        proposals = self.proposal_positions(proposals)
        proposals = self.encoder_ffn(self.encoder_attention(proposals, proposals))
        for layer in self.further_encoders:
            proposals = layer(proposals)
        tokens = self.decoder_ffn(self.cross_attention(query, proposals))
        for layer in self.further_decoders:
            tokens = layer(tokens, proposals, self.causal)
        return self.output(tokens)


class EncoderLayer(nn.Module):
    def __init__(self, width: int, num_heads: int, hidden_width: int, dropout: float) -> None:
        super().__init__()
        self.attention = SelectiveParallelAttention(width, num_heads, dropout)
        self.ffn = FeedForward(width, hidden_width, dropout)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.ffn(self.attention(tokens, tokens))


class DecoderLayer(nn.Module):
    def __init__(self, width: int, num_heads: int, hidden_width: int, dropout: float) -> None:
        super().__init__()
        self.attention = SelectiveParallelAttention(width, num_heads, dropout)
        self.cross_attention = SelectiveParallelAttention(width, num_heads, dropout)
        self.ffn = FeedForward(width, hidden_width, dropout)

    def forward(self, tokens: Tensor, memory: Tensor, causal: bool) -> Tensor:
        return self.ffn(self.cross_attention(self.attention(tokens, tokens, causal=causal), memory))


class Positions(nn.Module):
    """Adds the 1-D sine table over the row-major token index, then dropout and LayerNorm."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.norm = nn.LayerNorm(width, eps=1e-6)

    def forward(self, tokens: Tensor) -> Tensor:
        count, width = tokens.shape[-2:]
        frequencies = 10000 ** (-torch.arange(0, width, 2, device=tokens.device) / width)
        angles = torch.arange(count, device=tokens.device)[:, None] * frequencies
        table = torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)
        return self.norm(self.dropout(tokens + table.to(tokens.dtype)))


class FeedForward(nn.Module):
    """The Transformer's post-norm feed-forward block."""

    def __init__(self, width: int, hidden_width: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(width, hidden_width), nn.ReLU(inplace=True), nn.Linear(hidden_width, width), nn.Dropout(dropout)
        )
        self.norm = nn.LayerNorm(width, eps=1e-6)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.norm(tokens + self.layers(tokens))
