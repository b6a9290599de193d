"""A frozen DINOv2 in place of the ResNet."""

from torch import Tensor

from ait_osd.models.pretrained.dino import Dino
from ait_osd.registry import MODELS


@MODELS.register_module()
class DinoBackbone(Dino):
    """Its stride is 14. It comes from `source` at each start, and is not in checkpoints."""

    tower = None  # never int8: it is trained with, and has to give the same features on every device

    @property
    def feat_dim(self) -> int:
        return self.config["hidden_size"]

    def normalise(self, images: Tensor) -> Tensor:
        return images.to(self.dtype)  # the detector has done the rest

    def forward(self, images: Tensor) -> list[Tensor]:  # type: ignore[override]
        return [super().forward(images).permute(0, 3, 1, 2)]
