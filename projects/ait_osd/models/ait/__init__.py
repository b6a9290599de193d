"""The query-conditioned family: AIT (Chen et al., CVPR 2021) and CoAE (Hsieh et al., NeurIPS 2019).

Shapes throughout: B pairs, R proposals per pair, C channels, D the transformer's width.
"""

from .co_attention import ConcatenatedCoAttention, MultiHeadCoAttention, NonLocalCoAttention
from .co_excitation import CoExcitation
from .detector import SiameseRCNN
from .dino_backbone import DinoBackbone
from .gated_head import GatedRoIHead
from .ranking_loss import MarginRankingLoss
from .roi_head import SiameseRoIHead
from .rpn_head import BatchedRPNHead
from .sca import SelectiveChannelAttention
from .spa import SelectiveParallelAttention
from .timm_backbone import TimmBackbone
from .transformer import AdaptiveImageTransformer
