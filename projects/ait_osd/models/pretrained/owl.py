"""OWL-ViT's vision side: a box and an embedding for each patch (Minderer et al., 2022)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import elu, normalize
from torchvision.ops import box_convert

from ait_osd.models.utils import model_file
from .base import Pretrained

OWL_VIT = "google/owlvit-base-patch32"
_VISION_DEFAULTS = {"image_size": 768, "patch_size": 32}  # transformers' own, which a config.json may leave out
_TYPICAL_COSINE = 0.4  # between an object's embedding and that of its name


class OwlBoxes(NamedTuple):
    """What OWL-ViT says of each patch. A name's logit is (its cosine to `embeddings` + `shift`) x `scale`."""

    boxes: Tensor  # (..., 4) as (x0, y0, x1, y1), in fractions of the image
    embeddings: Tensor  # (..., 512), of unit length
    shift: Tensor
    scale: Tensor

    def objectness_logits(self) -> Tensor:
        """The logit that each box would give to its own name."""
        return (_TYPICAL_COSINE + self.shift) * self.scale


class OwlViT(Pretrained):
    architecture = "OwlViTForObjectDetection"
    tower, example_shape = "owlvit.vision_model", (2, 3, 256, 256)
    pixel_statistics = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)

    def prepare(self, network: Any) -> Any:
        del network.owlvit.text_model
        network.owlvit.vision_model.to(self.dtype).post_layernorm.float()  # the heads place boxes, so they stay fp32
        return network

    @property
    def input_size(self) -> int:
        return self._vision_config["image_size"]

    @property
    def num_patches(self) -> int:
        return (self.input_size // self._vision_config["patch_size"]) ** 2

    @property
    def _vision_config(self) -> dict[str, Any]:
        return _VISION_DEFAULTS | (self.config.get("vision_config") or {})

    def forward(self, images: Tensor) -> OwlBoxes:
        """Read square uint8 images, of the network's own size or a smaller multiple of its patch size."""
        return OwlBoxes(*self.run(images))

    def compute(self, images: Tensor) -> tuple[Tensor, ...]:
        (features, window), network = self.features(images), self.network
        boxes = box_convert(
            (network.box_head(features) + network.box_bias[window.flatten()]).sigmoid(), "cxcywh", "xyxy"
        )
        full_side, side, head = network.num_patches_width, window.shape[0], network.class_head
        return (
            ((boxes * full_side - (full_side - side) // 2) / side).clamp(0, 1),
            normalize(head.dense0(features), dim=-1),
            head.logit_shift(features)[..., 0],
            elu(head.logit_scale(features))[..., 0] + 1,
        )

    def features(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """What the heads read (N, patches, 768), and the patches' indices (side, side) in the network's full grid.

        A smaller image stands for the centre of a full one whose other patches are left out. That describes an
        object as well as a full pass does, where interpolating the position embeddings fails.
        """
        network, tower = self.network, self.network.owlvit.vision_model
        patches = tower.embeddings.patch_embedding(self.normalise(images))
        side, full_side = patches.shape[-1], network.num_patches_width
        margin = (full_side - side) // 2
        steps = torch.arange(side, device=patches.device) + margin
        window = steps[:, None] * full_side + steps

        positions = tower.embeddings.position_embedding.weight
        class_token = (tower.embeddings.class_embedding + positions[0]).expand(images.shape[0], 1, -1)
        tokens = torch.cat([class_token, patches.flatten(2).mT + positions[1 + window.flatten()]], 1)
        tokens = tower.post_layernorm(tower.encoder(tower.pre_layernorm(tokens)).last_hidden_state.float())
        return network.layer_norm(tokens[:, 1:] * tokens[:, :1]), window

    @torch.no_grad()
    def embed_names(self, names: Sequence[str]) -> Tensor:
        """(len(names), 512) from the text side, which only the training of a new matcher needs."""
        from transformers import CLIPTokenizer

        model_file(self.source, "merges.txt")
        tokenizer = CLIPTokenizer.from_pretrained(model_file(self.source, "vocab.json").parent, pad_token="!")
        tokens = tokenizer([f"a photo of a {name}" for name in names], padding=True, return_tensors="pt")
        return normalize(self.load("sdpa").owlvit.get_text_features(**tokens).pooler_output, dim=-1)
