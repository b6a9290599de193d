"""CoAE's co-excitation, which stands where AIT has its transformer."""

from torch import Tensor, nn

from ait_osd.registry import MODELS
from .transformer import Pool


@MODELS.register_module()
class CoExcitation(nn.Module):
    """Scales the channels of both images by weights that the query chooses."""

    def __init__(self, channels: int = 1024, reduction: int = 16) -> None:
        super().__init__()
        hidden = channels // reduction
        self.mlp = nn.Sequential(nn.Linear(channels, hidden), nn.ReLU(inplace=True), nn.Linear(hidden, channels))

    def forward(self, target: Tensor, query: Tensor, pool: Pool) -> tuple[Tensor, Tensor]:
        """Return the scaled proposals (B * R, C, 7, 7) and the scaled query (B, C, h, w)."""
        weights = (self.mlp(query.mean((2, 3))) + self.mlp(query.amax((2, 3)))).sigmoid()[..., None, None]
        return pool(target * weights).flatten(0, 1), query * weights
