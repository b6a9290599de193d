"""Describes proposals and examples by OWL-ViT's embedding, DINOv2's features and their colours."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from ait_osd.models.pretrained.dino import Dino
from ait_osd.models.pretrained.owl import OWL_VIT, OwlBoxes
from ait_osd.models.propose_match.parts import Proposals, Proposer
from ait_osd.models.utils import full_precision, mirrored_views, stretch
from ait_osd.registry import MODELS
from ait_osd.structures.query import Patch
from .descriptors import COLOUR_LEVELS, Descriptors, descriptor_width, proposal_weights
from .examples import example_in_scene, without_scene
from .proposer import OwlProposer
from .second_look import read_examples, read_proposals

_COLOUR_GRID = 96


@MODELS.register_module()
class OwlDinoEmbedder(nn.Module):
    """An example with a box is described as a proposal in its scene, and a bare crop from several views.

    Args:
        proposer: If that is OWL-ViT, its embeddings are reused. Any other's boxes are described by the nearest of
            OWL-ViT's own.
        source: DINOv2, as a hub name or a folder.
        cells: How many DINOv2 patches cover a target.
        owl_views: For each view of a bare crop, the canvas's side and the share of it that the crop spans.
        dino_view: The side of DINOv2's view of a bare crop.
        context: The most of its scene that an example is seen in, as a multiple of its longer side.
        crops: How many of a target's proposals get a second look.
    """

    def __init__(
        self,
        proposer: Proposer,
        source: str,
        cells: int = 1024,
        owl_views: Sequence[tuple[int, float]] = ((256, 1.0), (320, 0.65)),
        dino_view: int = 224,
        context: float = 12,
        reduced_precision: bool = True,
        crops: int = 32,
    ) -> None:
        super().__init__()
        self.owl = proposer if isinstance(proposer, OwlProposer) else OwlProposer(OWL_VIT, reduced_precision)
        self._has_stock_proposer = type(proposer) is OwlProposer
        self.dino = Dino(source, reduced_precision)
        self.cells, self.owl_views, self.dino_view, self.context = cells, owl_views, dino_view, context
        self.crops = crops

    @property
    def encoder_identity(self) -> str:
        """Queries do not depend on the matcher, so they outlive its fine-tuning."""
        return " + ".join(Path(network.source).name for network in (self.owl, self.dino))

    @property
    def cacheable(self) -> bool:
        """Not with a subclass or another proposer, whose results may depend on more than the picture."""
        return type(self) is OwlDinoEmbedder and self._has_stock_proposer

    def restore_features(self, proposals: Proposals, embeddings: Tensor) -> OwlBoxes:
        own = Descriptors.unpack(embeddings)
        return OwlBoxes(proposals.relative_boxes, own.owl, own.shift[:, 0], own.scale[:, 0])

    def embed_in_scene(self, box: Tensor, proposals: Proposals, embeddings: Tensor) -> Tensor | None:
        with full_precision(embeddings):
            return example_in_scene(box, proposals.boxes, proposals.objectness, embeddings)

    def embed_crops(self, crops: Sequence[Tensor]) -> Tensor:
        """The end of each example: its second look."""
        with full_precision(self.owl.mean):
            return read_examples(self.dino, crops).flatten(1)

    def embed_proposals(self, proposals: Proposals) -> Tensor:
        return self._embed_all([proposals])[0]

    def embed_examples(self, patches: Sequence[Patch]) -> Tensor:
        return self._first_looks(patches)[:, : descriptor_width(self.dino.config["hidden_size"])]

    def encode_images(self, images: Sequence[Tensor]) -> list[tuple[Proposals, Tensor]]:
        """The proposals, with their second look, and their embeddings. Each network gets the images as a batch."""
        found = self.owl.propose_all([image.to(self.owl.mean.device, non_blocking=image.is_cpu) for image in images])
        with full_precision(self.owl.mean):
            for proposals, crops in zip(found, read_proposals(self.dino, found, self.crops), strict=True):
                proposals.crops = crops
        return list(zip(found, self._embed_all(found), strict=True))

    def encode_examples(self, patches: Sequence[Patch]) -> Tensor:
        """Packed `Examples`."""
        return torch.cat([self._first_looks(patches), self.embed_crops([patch.crop() for patch in patches])], 1)

    def _embed_all(self, images: Sequence[Proposals]) -> list[Tensor]:
        with full_precision(self.owl.mean):  # each network chooses its own
            grids = self.dino.feature_grids([proposals.image for proposals in images], self.cells)
            return list(map(self._describe, images, grids, strict=True))

    def _describe(self, proposals: Proposals, grid: Tensor) -> Tensor:
        owl = proposals.features if isinstance(proposals.features, OwlBoxes) else self._nearest_owl(proposals)
        dino, colour = pool(grid, owl.boxes), pool(colour_bins(proposals.image, grid.device), owl.boxes)
        geometry = _geometry(proposals.boxes[:, 2:] - proposals.boxes[:, :2], in_scene=True)
        shift, scale = owl.shift[:, None], owl.scale[:, None]
        return Descriptors(shift, scale, *geometry, colour, owl.embeddings, normalize(dino)).pack()

    def _first_looks(self, patches: Sequence[Patch]) -> Tensor:
        with full_precision(self.owl.mean):
            seen = list(map(self._in_scene, patches))
            crops = [patch.crop() for patch, example in zip(patches, seen, strict=True) if example is None]
            bare = iter(without_scene(self._bare(crops)) if crops else ())
            return torch.stack([next(bare) if example is None else example for example in seen])

    def _nearest_owl(self, proposals: Proposals) -> OwlBoxes:
        own, boxes = self.owl.propose(proposals.image).features, proposals.relative_boxes
        weights, _ = proposal_weights(boxes, own.boxes, own.objectness_logits())
        return OwlBoxes(boxes, normalize(weights @ own.embeddings), weights @ own.shift, weights @ own.scale)

    def _in_scene(self, patch: Patch) -> Tensor | None:
        if patch.box is None or patch.crop().shape == patch.image.shape:
            return None
        box, limits = torch.tensor(patch.box, dtype=torch.float32), torch.tensor(patch.image.shape[:0:-1])
        sides = limits.clamp(max=round(self.context * max(patch.crop().shape[1:])))
        corner = ((box[:2] + box[2:] - sides) / 2).long().clamp(min=0).minimum(limits - sides)
        scene = self.owl.propose(Patch(patch.image, torch.cat([corner, corner + sides]).tolist()).crop())
        return self.embed_in_scene(box - corner.repeat(2), scene, self.embed_proposals(scene))

    def _bare(self, crops: Sequence[Tensor]) -> Tensor:
        readings = []
        for size, share in self.owl_views:
            views, boxes = self._views(crops, size, share)
            found = self.owl(views)
            logits = found.objectness_logits()
            values = torch.cat([torch.stack([logits, found.shift, found.scale], -1), found.embeddings], -1)
            weights, _ = proposal_weights(boxes.repeat_interleave(2, 0), found.boxes, logits)
            readings.append((weights[:, None] @ values).view(len(crops), 2, -1))
        views = torch.cat(readings, 1)  # the view in which it looks most like an object counts most
        shift, scale, owl = (views[..., :1].softmax(1) * views[..., 1:]).sum(1).tensor_split([1, 2], 1)

        views, boxes = self._views(crops, self.dino_view, 1.0)
        dino = torch.cat(list(map(pool, self.dino(views).unflatten(0, (-1, 2)).mean(1), boxes[:, None], strict=True)))
        whole = owl.new_tensor([[0, 0, 1, 1]])
        colour = torch.cat([pool(colour_bins(crop, owl.device), whole) for crop in crops])
        geometry = _geometry(owl.new_tensor([crop.shape[:0:-1] for crop in crops]), in_scene=False)
        return Descriptors(shift, scale, *geometry, colour, normalize(owl), normalize(dino)).pack()

    def _views(self, crops: Sequence[Tensor], size: int, share: float) -> tuple[Tensor, Tensor]:
        """Two for each crop, and its box in them."""
        views, boxes = zip(*(mirrored_views(crop, size, share) for crop in crops), strict=True)
        return torch.cat(views), torch.stack(boxes).to(self.owl.mean.device)


def pool(grid: Tensor, boxes: Tensor) -> Tensor:
    """Average (rows, columns, D) in each of N boxes, given as fractions. A box's centre counts more than its rim."""

    def weights(cells: int, start: Tensor, stop: Tensor) -> Tensor:
        edges = torch.linspace(0, 1, cells + 1, device=grid.device)
        passed = ((edges - start[:, None]) / (stop - start).clamp(min=1e-4)[:, None]).clamp(0, 1)
        return (passed**2 * (3 - 2 * passed)).diff()

    x0, y0, x1, y1 = boxes.unbind(1)
    rows, columns = weights(grid.shape[0], y0, y1), weights(grid.shape[1], x0, x1)
    return torch.einsum("nr,nrd->nd", rows, torch.einsum("nc,rcd->nrd", columns, grid))


def colour_bins(image: Tensor, device: torch.device) -> Tensor:
    """A thumbnail (rows, columns, bins) in which each pixel is shared among the nearest bins of the RGB cube."""
    levels = stretch(image, _COLOUR_GRID, _COLOUR_GRID).to(device)[..., None] * ((COLOUR_LEVELS - 1) / 255)
    red, green, blue = (1 - (levels - torch.arange(COLOUR_LEVELS, device=device)).abs()).clamp(min=0)
    return torch.einsum("yxr,yxg,yxb->yxrgb", red, green, blue).flatten(2)


def _geometry(sides: Tensor, in_scene: bool) -> tuple[Tensor, Tensor, Tensor]:
    width, height = sides.clamp(min=1).log().split(1, 1)
    return width - height, (width + height) / 2, torch.full_like(width, in_scene)
