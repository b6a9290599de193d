"""AIT's figures 4 and 5: where the proposals lie for each query, and what the translation does to their features."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from torch import Tensor, nn

from ait_osd.errors import InputError
from ait_osd.models.utils import fit
from ait_osd.structures.query import Patch
from . import SiameseRCNN

_CHANNELS = 2


class Activations(NamedTuple):
    """One pair's intermediate results. Its R proposals are in the order of their scores."""

    image: Tensor  # as the model saw it
    example: Tensor
    proposals: Tensor  # (R, 4)
    scores: Tensor
    query: Tensor  # (C, h, w), as the relation leaves it
    pooled: Tensor  # (R, C, 7, 7)
    translated: Tensor  # (R, C, h, w)


@torch.no_grad()
def trace_pair(model: nn.Module, image: Tensor, example: Tensor) -> Activations:
    if not isinstance(model, SiameseRCNN):
        raise InputError(f"These figures are of AIT and CoAE, not of a {type(model).__name__}.")
    [target], head = model.encode_target([image]), model.roi_head
    unmixed = target.features, torch.stack(model.encode_query([Patch(example)]))
    with model.precision():
        features, query, [proposals] = model.first_stage(target, unmixed[1])
        scores, order = head.predict(features, query, [proposals], unmixed)[0].scores.sort(descending=True)
        rois = proposals[None, order]
        translated, query = head.translate(features, query, rois)
        results = rois[0], scores, query[0], head.pool(features, rois)[0], translated
    return Activations(fit(image, model.test_cfg.scale), example, *(values.float().cpu() for values in results))


def coverage(boxes: Tensor, height: int, width: int) -> Tensor:
    """(height, width): the share of the boxes that cover each pixel's centre."""

    def within(size: int, start: Tensor, stop: Tensor) -> Tensor:
        centres = torch.arange(size) + 0.5
        return ((centres > start[:, None]) & (centres < stop[:, None])).float()

    x0, y0, x1, y1 = boxes.unbind(1)
    return within(height, y0, y1).T @ within(width, x0, x1) / len(boxes)


def proposal_figure(traces: Sequence[Activations]) -> Figure:
    """A column for each query, all on one colour scale."""
    figure = Figure(figsize=(3.2 * len(traces) + 1, 4), layout="constrained")
    grid = figure.subplots(2, len(traces), squeeze=False, height_ratios=[1, 2.5])
    maps = [coverage(trace.proposals, *trace.image.shape[1:]) for trace in traces]
    for (above, below), trace, heat in zip(grid.T, traces, maps, strict=True):
        _show(above, trace.example, "query")
        _show(below, trace.image, f"best score {trace.scores[0]:.2f}")
        drawn = below.imshow(heat, cmap="turbo", alpha=0.55, vmin=0, vmax=float(torch.stack(maps).max()))
    figure.colorbar(drawn, ax=grid[1], label="share of proposals")
    return figure


def translation_figure(traces: Sequence[Activations]) -> Figure:
    """For each query, its best and its worst proposal, in the channels in which the query is strongest."""
    figure = Figure(figsize=(1.5 * (3 * _CHANNELS + 3), 3.6 * len(traces)), layout="constrained")
    ratios = [1, 2, *[1] * 3 * _CHANNELS]
    rows = iter(figure.subplots(2 * len(traces), len(ratios), width_ratios=ratios))
    for trace in traces:
        channels = trace.query.mean((1, 2)).topk(_CHANNELS).indices.tolist()
        for index, colour in ((0, "red"), (-1, "cyan")):
            panels, (x0, y0, x1, y1) = iter(next(rows)), trace.proposals[index].tolist()
            _show(next(panels), trace.example, "query")
            _show(panel := next(panels), trace.image, f"proposal, score {trace.scores[index]:.2f}")
            panel.add_patch(Rectangle((x0, y0), x1 - x0, y1 - y0, fill=False, color=colour, linewidth=2))
            maps = {"query": trace.query, "proposal": trace.pooled[index], "translated": trace.translated[index]}
            for channel in channels:
                for name, features in maps.items():
                    _show(next(panels), features[channel], f"{name}, {channel}")
    return figure


def _show(axes: Axes, values: Tensor, title: str) -> None:
    """A (3, H, W) picture, or an (H, W) map on a colour scale of its own."""
    axes.imshow(values.permute(1, 2, 0) if values.dim() == 3 else values)
    axes.set_title(title, fontsize=9)
    axes.set_axis_off()
