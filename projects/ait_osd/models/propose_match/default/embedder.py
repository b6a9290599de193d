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
from .descriptors import (
    COLOUR_LEVELS,
    Descriptors,
    example_in_scene,
    proposal_weights,
)
from .proposer import OwlProposer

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
    ) -> None:
        super().__init__()
        self.owl = proposer if isinstance(proposer, OwlProposer) else OwlProposer(OWL_VIT, reduced_precision)
        self._has_stock_proposer = type(proposer) is OwlProposer
        self.dino = Dino(source, reduced_precision)
        self.cells, self.owl_views, self.dino_view, self.context = cells, owl_views, dino_view, context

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

    def embed_proposals(self, proposals: Proposals) -> Tensor:
        with full_precision(self.owl.mean):  # each network chooses its own
            owl = proposals.features if isinstance(proposals.features, OwlBoxes) else self._nearest_owl(proposals)
            dino = pool(self.dino.feature_grid(proposals.image, self.cells), owl.boxes)
            colour = pool(colour_bins(proposals.image).to(dino.device), owl.boxes)
        geometry = _geometry(proposals.boxes[:, 2:] - proposals.boxes[:, :2], in_scene=True)
        shift, scale = owl.shift[:, None], owl.scale[:, None]
        return Descriptors(shift, scale, *geometry, colour, owl.embeddings, normalize(dino)).pack()

    def embed_examples(self, patches: Sequence[Patch]) -> Tensor:
        with full_precision(self.owl.mean):
            pairs = ((patch, self._in_scene(patch)) for patch in patches)
            return torch.stack([self._bare(patch.crop()) if seen is None else seen for patch, seen in pairs])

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

    def _bare(self, crop: Tensor) -> Tensor:
        readings = []
        for size, share in self.owl_views:
            views, box = mirrored_views(crop, size, share)
            for found in map(OwlBoxes._make, zip(*self.owl(views), strict=True)):
                logits = found.objectness_logits()
                values = torch.column_stack([logits, found.shift, found.scale, found.embeddings])
                readings.append(proposal_weights(box[None], found.boxes, logits)[0][0] @ values)
        views = torch.stack(readings)  # the view in which it looks most like an object counts most
        shift, scale, owl = (views[:, 0].softmax(0) @ views[:, 1:])[None].tensor_split([1, 2], 1)

        views, box = mirrored_views(crop, self.dino_view, 1.0)
        dino = pool(self.dino(views).mean(0), box[None].to(owl.device))
        colour = pool(colour_bins(crop).to(owl.device), owl.new_tensor([[0, 0, 1, 1]]))
        geometry = _geometry(owl.new_tensor([crop.shape[:0:-1]]), in_scene=False)
        return Descriptors(shift, scale, *geometry, colour, normalize(owl), normalize(dino)).pack()[0]


def pool(grid: Tensor, boxes: Tensor) -> Tensor:
    """Average (rows, columns, D) in each of N boxes, given as fractions. A box's centre counts more than its rim."""

    def weights(cells: int, start: Tensor, stop: Tensor) -> Tensor:
        edges = torch.linspace(0, 1, cells + 1, device=grid.device)
        passed = ((edges - start[:, None]) / (stop - start).clamp(min=1e-4)[:, None]).clamp(0, 1)
        return (passed**2 * (3 - 2 * passed)).diff()

    x0, y0, x1, y1 = boxes.unbind(1)
    rows, columns = weights(grid.shape[0], y0, y1), weights(grid.shape[1], x0, x1)
    return torch.einsum("nr,nrd->nd", rows, torch.einsum("nc,rcd->nrd", columns, grid))


def colour_bins(image: Tensor) -> Tensor:
    """A thumbnail (rows, columns, bins) in which each pixel is shared among the nearest bins of the RGB cube."""
    levels = stretch(image, _COLOUR_GRID, _COLOUR_GRID)[..., None] * ((COLOUR_LEVELS - 1) / 255)
    red, green, blue = (1 - (levels - torch.arange(COLOUR_LEVELS, device=image.device)).abs()).clamp(min=0)
    return torch.einsum("yxr,yxg,yxb->yxrgb", red, green, blue).flatten(2)


def _geometry(sides: Tensor, in_scene: bool) -> tuple[Tensor, Tensor, Tensor]:
    width, height = sides.clamp(min=1).log().split(1, 1)
    return width - height, (width + height) / 2, torch.full_like(width, in_scene)
