"""The benchmark's table and its curve."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure

from ait_osd.io.tables import markdown_table
from .corrections import CORRECTIONS
from .sets import BCCD, VOC, VOC_TUNE
from .trials import PEER, TITLES

Results = Mapping[str, Mapping[str, Any]]
"""By set, and then by trial."""

_METRICS = {"ap50": "AP50", "f1": "F1 at the model's own threshold"}
_NOT_FIELD = BCCD, VOC, VOC_TUNE
_SMALL_LOSS = 0.05


def table(results: Results, trials: Sequence[str]) -> str:
    """BCCD and VOC are no field sets, so they stand below the mean."""

    def row(title: str, sets: Sequence[str]) -> list[str]:
        cells = ([_mean(results, sets, trial, metric) for metric in _METRICS] for trial in trials)
        return [title, *(f"{ap50:.1f} / {f1:.1f}" for ap50, f1 in cells)]

    field = [name for name in results if name not in _NOT_FIELD]
    rows = [row(name, [name]) for name in field]
    rows += [row("**Mean**", field)] if len(field) > 1 else []
    rows += [row(name, [name]) for name in results if name in _NOT_FIELD]
    return markdown_table([["AP50 / F1", *map(TITLES.get, trials)], *rows])


def corrections_table(results: Results) -> str:
    def row(title: str, negative: bool) -> list[str]:
        cases = [case for each in results.values() for case in each[CORRECTIONS] if case["negative"] == negative]
        harmless = sum(case["lost"] < _SMALL_LOSS * case["correct"][0] for case in cases)
        totals = ([sum(case[key][when] for case in cases) for when in (0, 1)] for key in ("correct", "false_alarms"))
        return [title, f"{harmless} of {len(cases)}", *(f"{before} to {after}" for before, after in totals)]

    header = ["Correction", "Loses under 5% of the correct matches", "Correct matches", "False alarms"]
    return markdown_table([header, row("A missed object added", False), row("A false alarm marked", True)])


def curve(results: Results, trials: Sequence[str]) -> Figure:
    sets = [name for name in results if name not in _NOT_FIELD] or list(results)
    ours = [trial for trial in trials if trial != PEER]
    figure, steps = Figure(figsize=(9, 3.8), layout="constrained"), [TITLES[trial] for trial in ours]
    for axes, (metric, title) in zip(figure.subplots(1, 2, sharey=True), _METRICS.items(), strict=True):
        for name in sets:
            axes.plot(steps, [results[name][trial][metric] for trial in ours], color="0.8", lw=1, label="Each set")
        means = [_mean(results, sets, trial, metric) for trial in ours]
        axes.plot(steps, means, "o-", color="C0", lw=2.5, label="ait_osd, mean")
        for step, mean in zip(steps, means, strict=True):
            axes.annotate(f"{mean:.0f}", (step, mean), (0, 7), textcoords="offset points", ha="center", color="C0")
        if PEER in trials:
            axes.axhline(_mean(results, sets, PEER, metric), color="C1", ls="--", label="OWL-ViT from a crop, mean")
        axes.set(title=title, ylim=(-2, 108))
        axes.spines[["top", "right"]].set_visible(False)
    lines = {line.get_label(): line for line in axes.lines}
    figure.legend(handles=list(lines.values()), loc="outside lower center", ncols=len(lines), frameon=False)
    return figure


def _mean(results: Results, sets: Sequence[str], trial: str, metric: str) -> float:
    return fmean(results[name][trial][metric] for name in sets)
