"""Tells a mask head where DETR's box is. DETR's own head has to find that out from attention at stride 32."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

_SHARPNESS = 2  # logits for each cell of distance from the box's edge
_MARGIN = 1  # cells by which a mask may exceed its box at little cost


class BoxPrior(nn.Module):
    """Encodes each cell's place in the box, once for each of the `widths` of the mask head's levels."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(nn.Linear(5, width, bias=False) for width in widths)

    def forward(self, level: int, boxes: Tensor, size: Sequence[int]) -> Tensor:
        """From `boxes` (N, 4), as (cx, cy, w, h) in fractions of the map, to (N, widths[level], *size)."""
        (u, inside_x), (v, inside_y) = _axes(boxes, size)
        places = torch.stack(torch.broadcast_tensors(torch.ones_like(u), u, v, 1 - 2 * u**2, 1 - 2 * v**2), -1)
        return self.encoders[level](places * (inside_x + inside_y).exp()[..., None]).permute(0, 3, 1, 2)

    @staticmethod
    def log_inside(boxes: Tensor, size: Sequence[int]) -> Tensor:
        """(N, *size): about 0 inside each box, and falling with the distance outside."""
        (_, inside_x), (_, inside_y) = _axes(boxes, size)
        return inside_x + inside_y


def _axes(boxes: Tensor, size: Sequence[int]) -> list[tuple[Tensor, Tensor]]:
    """For x (N, 1, W) and y (N, H, 1): each cell's place, from -1 to 1 across the box, and the log of being inside."""
    axes = []
    for axis, cells in enumerate(reversed(size)):
        offset = torch.arange(cells, device=boxes.device) + 0.5 - cells * boxes[:, axis, None]
        reach = cells * boxes[:, axis + 2, None] / 2 + _MARGIN
        place, inside = (offset / reach).clamp(-1, 1), logsigmoid(_SHARPNESS * (reach - offset.abs()))
        axes.append((place.unsqueeze(1 + axis), inside.unsqueeze(1 + axis)))
    return axes
