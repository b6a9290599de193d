"""The query-conditioned family: AIT (Chen et al., CVPR 2021) and CoAE (Hsieh et al., NeurIPS 2019).

Shapes throughout: B pairs, R proposals per pair, C channels, D the transformer's width.
"""

from ait_osd.models.ait.co_attention import MultiHeadCoAttention, NonLocalCoAttention
from ait_osd.models.ait.co_excitation import CoExcitation
from ait_osd.models.ait.detector import SiameseRCNN
from ait_osd.models.ait.dino_backbone import DinoBackbone
from ait_osd.models.ait.gated_head import GatedRoIHead
from ait_osd.models.ait.ranking_loss import MarginRankingLoss
from ait_osd.models.ait.roi_head import SiameseRoIHead
from ait_osd.models.ait.sca import SelectiveChannelAttention
from ait_osd.models.ait.spa import SelectiveParallelAttention
from ait_osd.models.ait.transformer import AdaptiveImageTransformer

__all__ = [
    "AdaptiveImageTransformer",
    "CoExcitation",
    "DinoBackbone",
    "GatedRoIHead",
    "MarginRankingLoss",
    "MultiHeadCoAttention",
    "NonLocalCoAttention",
    "SelectiveChannelAttention",
    "SelectiveParallelAttention",
    "SiameseRCNN",
    "SiameseRoIHead",
]
