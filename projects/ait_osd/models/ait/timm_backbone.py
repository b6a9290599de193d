"""Any of timm's networks in place of the ResNet."""

from typing import Any

from mmengine.model import BaseModule
from torch import Tensor

from ait_osd.errors import InputError
from ait_osd.models.utils import model_file
from ait_osd.registry import MODELS


@MODELS.register_module()
class TimmBackbone(BaseModule):
    """The network up to its last feature map of this `stride`. Its BatchNorm statistics stay as they are.

    Args:
        source: A name on the hub, such as "timm/resnet18.a1_in1k".
        frozen: Train none of its weights.
        options: For `timm.create_model`, such as `dynamic_img_size=True` for a ViT.
    """

    def __init__(self, source: str, stride: int = 16, frozen: bool = False, **options: Any) -> None:
        super().__init__()
        try:
            import timm
        except ModuleNotFoundError as error:
            raise InputError("TimmBackbone needs timm: pip install timm") from error
        self.source, self.name = source, source.partition("@")[0].removeprefix("timm/")
        if ":" in self.name or not timm.is_model(self.name):
            raise InputError(f"{source} is none of timm's models. Give a name such as timm/resnet18.a1_in1k.")
        if unknown := options.keys() - {"dynamic_img_size", "dynamic_img_pad", "drop_path_rate", "output_stride"}:
            raise InputError(f"TimmBackbone has no option {', '.join(sorted(unknown))}.")
        whole: Any = timm.create_model(self.name, features_only=True, **options)
        if not (
            levels := [i for i, level in enumerate(whole.feature_info.get_dicts()) if level["reduction"] == stride]
        ):
            raise InputError(f"{source} has no feature map of stride {stride}.")
        self.options: dict[str, Any] = dict(options, features_only=True, out_indices=levels[-1:])
        self.network = timm.create_model(self.name, **self.options).requires_grad_(not frozen)

    def init_weights(self) -> None:
        import timm

        file = {"file": str(model_file(self.source, "model.safetensors"))}
        pretrained = timm.create_model(self.name, pretrained=True, pretrained_cfg_overlay=file, **self.options)
        self.network.load_state_dict(pretrained.state_dict())

    def train(self, mode: bool = True) -> TimmBackbone:
        super().train(mode)
        for module in self.modules():
            if hasattr(module, "running_mean"):
                module.eval()
        return self

    def forward(self, images: Tensor) -> list[Tensor]:
        [features] = self.network(images)
        channels_last = getattr(self.network, "output_fmt", None) == "NHWC"  # as Swin gives them
        return [features.permute(0, 3, 1, 2) if channels_last else features]
