"""Fits a `Classifier` to labelled windows. Its boxes, scores and threshold are chosen on folds that are left out."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from ait_osd.models.base import LabelledWindow
from ait_osd.models.propose_match.default.descriptors import MIN_OVERLAP
from ait_osd.structures.boxes import box_overlaps
from .calibration import calibrate
from .classifier import Classifier, Prior, evidence, fit_ridge, move, sides
from .ridge import Ridge, kernel
from .samples import NO_FIT, Samples
from .vectors import candidates

_ANCHORS = 32
_CHECKED_WINDOWS = 24
_FEW = 5  # boxes: fewer say little about where a labeller puts the edges
_PLAUSIBLE_FIT = 0.2
# A fit in a new image, as a share of that in a left-out part of the only labelled image, or in a left-out image.
_AFTER_ONE_IMAGE, _AFTER_SEVERAL = 0.7, 0.9

PriorsOf = Callable[[Any, list[int]], list[Prior]]
"""From a target and some folds to the matcher's answers, each without that fold's examples."""


class _Regression:
    """From a proposal's vector to its fit, and to the shifts of its edges beyond the `usual_shifts`."""

    def __init__(self, samples: Samples) -> None:
        self.samples, self._near = samples, samples.iou > NO_FIT
        near, gram = samples.take(self._near), kernel(samples.vectors, samples.vectors)
        shifts, on_object = (near.truth - near.boxes) / sides(near.boxes), near.iou > MIN_OVERLAP
        self.usual_shifts = shifts[on_object].sum(0) / (on_object.sum() + _FEW)
        self._fits = fit_ridge(gram, samples.fits)
        self._shifts = Ridge(gram[self._near][:, self._near], shifts - self.usual_shifts, 1 / near.iou)

    def weights(self, without: int = -1) -> Tensor:
        left_out, shifts = self.samples.fold == without, torch.zeros(len(self._near), 4)
        shifts[self._near] = self._shifts.weights_without(left_out[self._near])
        return torch.cat([self._fits.weights_without(left_out), shifts], 1)

    def predict_left_out(self, rows: Samples) -> tuple[Tensor, Tensor]:
        """Each row's fit and shifts, as learnt without its fold."""
        outputs = torch.zeros(len(rows.fold), 5)
        for fold in rows.fold.unique().tolist():
            own = rows.fold == fold
            outputs[own] = kernel(rows.vectors[own], self.samples.vectors) @ self.weights(fold)
        return outputs[:, 0], outputs[:, 1:] + self.usual_shifts


def fit(windows: Sequence[LabelledWindow], examples: Tensor, priors_of: PriorsOf) -> tuple[Classifier, float] | None:
    """The classifier, on the CPU, and its threshold. None if no object has a proposal."""
    draw = torch.Generator().manual_seed(0)
    mean = torch.stack([window.target.embeddings.mean(0) for window in windows]).mean(0)
    parts = [Samples.of(index, window, mean) for index, window in enumerate(windows)]
    on_objects = torch.cat([part.vectors[part.iou > MIN_OVERLAP] for part in parts])
    if not len(on_objects):
        return None
    anchors = on_objects[torch.randperm(len(on_objects), generator=draw)[:_ANCHORS]]
    rows = Samples.cat(part.take(candidates(part.vectors, anchors, part.iou > NO_FIT)) for part in parts)
    samples = rows.choose(anchors, draw)
    regression = _Regression(samples)

    rows = _to_check(rows, samples, len(windows))
    fits, shifts = regression.predict_left_out(rows)
    fits *= _AFTER_ONE_IMAGE if any(len(window.folds.unique()) > 1 for window in windows) else _AFTER_SEVERAL
    trust = _trust_in(shifts, rows, fits)
    rows = rows._replace(boxes=move(rows.boxes, trust * shifts))
    calibration, threshold = calibrate(*_outcomes(windows, rows, fits, priors_of))

    weights, usual = regression.weights() * torch.tensor([1, *[trust] * 4]), trust * regression.usual_shifts
    known = mean.cpu(), examples.cpu(), anchors, samples.vectors, samples.fits
    return Classifier(*known, weights, usual, calibration), threshold


def _to_check(rows: Samples, samples: Samples, windows: int) -> Samples:
    """The rows of a bounded number of windows, in the folds without which an object is still left to learn from."""
    taught = samples.fold[samples.iou > MIN_OVERLAP].unique()
    checked = torch.linspace(0, windows - 1, min(_CHECKED_WINDOWS, windows)).round()
    return rows.take(torch.isin(rows.window, checked) & (rows.fold[:, None] != taught).any(1))


def _trust_in(shifts: Tensor, rows: Samples, fits: Tensor) -> float:
    """The share of the shifts that brings left-out boxes nearest to their objects."""
    found = (rows.iou > NO_FIT) & (fits > _PLAUSIBLE_FIT)

    def mean_iou(share: float) -> float:
        return float(box_overlaps(move(rows.boxes[found], share * shifts[found]), rows.truth[found])[0].mean())

    return max((0, 0.5, 1), key=mean_iou) if found.sum() >= _FEW else 0


def _outcomes(
    windows: Sequence[LabelledWindow], rows: Samples, fits: Tensor, priors_of: PriorsOf
) -> tuple[Tensor, Tensor, int]:
    """The evidence for each left-out detection, whether it is the first on an object, and the number of objects."""
    features, right, objects = [torch.empty(0, 4)], [torch.empty(0, dtype=torch.bool)], 0
    for index in rows.window.unique().tolist():
        window, here = windows[index], rows.take(rows.window == index)
        folds, which = here.fold.unique(return_inverse=True)
        answers = zip(*priors_of(window.target, folds.tolist()), strict=True)
        prior = Prior(*(torch.stack(values).cpu()[which, here.proposal] for values in answers))
        kept, values = evidence(here.boxes, fits[rows.window == index], prior)
        iou, _, _ = box_overlaps(here.boxes[kept], here.truth[kept])
        claims = one_hot(here.owner[kept]) * (iou >= MIN_OVERLAP)[:, None]
        features.append(values)
        right.append((claims * (claims.cumsum(0) == 1)).any(1))
        objects += int((torch.isin(window.folds, rows.fold) & ~window.ignored).sum())
    return torch.cat(features), torch.cat(right), objects
