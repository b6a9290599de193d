"""The Siamese network: one ResNet embeds the query and each proposal's crop."""

from collections.abc import Sequence
from itertools import chain

import torch
from mmengine.model import BaseModel, ImgDataPreprocessor
from torch import Tensor, nn
from torch.nn.functional import normalize

from ait_osd.errors import InputError
from ait_osd.models.propose_match.parts import Proposals
from ait_osd.models.publishing import load_shipped
from ait_osd.models.utils import (
    fast_precision,
    fit_square,
    full_precision,
    load_weights,
    normalise,
    read_weights,
    stretch,
    use_channels_last,
)
from ait_osd.registry import MODELS
from ait_osd.structures.query import Patch


@MODELS.register_module()
class SiameseEmbedder(BaseModel):
    """Pads a crop to a square, pools the backbone's last stage and scales the result to unit length.

    Args:
        projection: The width of a linear layer after the pooling, or None for none. If it is the backbone's, that
            layer starts as the identity.
        pretrained: A hub name or a local file with a ResNet in torchvision's layout.
        crops_per_batch: Bounds the memory when embedding proposals.
        reduced_precision: Embed examples and proposals in 16 bits where that is faster.
        stretch_crops: Stretch a crop to the square instead of padding it.
        weights: The name of shipped weights for all that is trained.
    """

    def __init__(
        self,
        backbone: dict,
        loss: dict,
        mean: Sequence[float],
        std: Sequence[float],
        crop_size: int = 224,
        projection: int | None = None,
        pretrained: str | None = None,
        crops_per_batch: int = 16,
        reduced_precision: bool = True,
        stretch_crops: bool = False,
        weights: str | None = None,
    ) -> None:
        super().__init__(_CropPreprocessor(mean, std))
        self.crop_size, self.pretrained, self.crops_per_batch = crop_size, pretrained, crops_per_batch
        self.reduced_precision, self.stretch_crops, self.weights = reduced_precision, stretch_crops, weights
        self.backbone = MODELS.build(backbone)
        self.width = projection or self.backbone.feat_dim
        self.projection = nn.Linear(self.backbone.feat_dim, projection) if projection else nn.Identity()
        if projection == self.backbone.feat_dim:
            nn.init.eye_(self.get_parameter("projection.weight"))
            nn.init.zeros_(self.get_parameter("projection.bias"))
        self.loss = MODELS.build(loss)
        use_channels_last(self)

    def init_weights(self) -> None:
        super().init_weights()
        self._load_pretrained()

    def init_pretrained(self) -> None:
        if not self.weights and (not self.pretrained or isinstance(self.projection, nn.Linear)):
            raise InputError("This embedder has layers without pretrained weights. Train it, and give its checkpoint.")
        self._load_pretrained()

    def forward(self, crops: Sequence, labels: Sequence, mode: str = "loss") -> dict[str, Tensor] | list[dict]:
        """The loss of a batch of `Triplets`, or with mode "predict" the embeddings of a batch of `Crops`."""
        if mode == "predict":
            return [{"embedding": embedding} for embedding in self._embed(crops)]
        embeddings = self._embed(list(chain(*crops))).unflatten(0, (3, -1))
        with full_precision(embeddings):
            return {"loss_triplet": self.loss(embeddings, torch.tensor(labels, device=embeddings.device))}

    def embed_examples(self, patches: Sequence[Patch]) -> Tensor:
        crops, step = [patch.crop() for patch in patches], self.crops_per_batch
        with fast_precision(self.data_preprocessor.device, self.reduced_precision):
            batches = [self._embed(crops[start : start + step]) for start in range(0, len(crops), step)]
        return torch.cat(batches) if batches else self.data_preprocessor.mean.new_zeros(0, self.width)

    def embed_proposals(self, proposals: Proposals) -> Tensor:
        return self.embed_examples([Patch(proposals.image, box) for box in proposals.boxes.tolist()])

    def _load_pretrained(self) -> None:
        if self.pretrained:
            load_weights(self.backbone, read_weights(self.pretrained), self.pretrained)
        if self.weights:
            load_shipped(self, self.weights)

    def _embed(self, crops: Sequence[Tensor]) -> Tensor:
        size = self.crop_size
        squares = torch.stack([stretch(c, size, size) if self.stretch_crops else fit_square(c, size) for c in crops])
        pooled = self.backbone(normalise(squares, self.data_preprocessor))[-1].mean((2, 3))
        return normalize(self.projection(pooled).float(), dim=1)


class _CropPreprocessor(ImgDataPreprocessor):
    """Holds the mean, the deviation and the device. Crops differ in size, so the model batches them itself."""

    def forward(self, data: dict, training: bool = False) -> dict:
        return {"crops": data["crops"], "labels": data["labels"]}
