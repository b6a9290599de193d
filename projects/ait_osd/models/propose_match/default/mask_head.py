"""SAM as the mask head."""

from collections.abc import Sequence

from torch import Tensor

from ait_osd.models.pretrained.sam import Sam
from ait_osd.models.propose_match.parts import Proposals
from ait_osd.registry import MODELS


@MODELS.register_module()
class SamMaskHead(Sam):
    promptable = True

    def check_trained(self) -> None:
        """Load the network now, so that a failed download stops a run before its first image."""
        self.network.eval()

    def segment(self, proposals: Proposals, indices: Sequence[int]) -> Tensor:
        return self(proposals.image, proposals.boxes[list(indices)])
