"""The benchmark's table and its curve."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from matplotlib.figure import Figure

from ait_osd.evaluation.tables import markdown_table
from .sets import BCCD
from .trials import PEER, TITLES

Results = Mapping[str, Mapping[str, dict]]
"""By set, and then by trial."""

_METRICS = {"ap50": "AP50", "f1": "F1 at the model's own threshold"}


def table(results: Results, trials: Sequence[str]) -> str:
    """BCCD is no field set, so it stands below their mean."""

    def row(title: str, sets: Sequence[str]) -> list[str]:
        cells = ([_mean(results, sets, trial, metric) for metric in _METRICS] for trial in trials)
        return [title, *(f"{ap50:.1f} / {f1:.1f}" for ap50, f1 in cells)]

    field = [name for name in results if name != BCCD]
    rows = [row(name, [name]) for name in field]
    rows += [row("**Mean**", field)] if len(field) > 1 else []
    rows += [row("BCCD", [BCCD])] if BCCD in results else []
    return markdown_table([["AP50 / F1", *map(TITLES.get, trials)], *rows])


def curve(results: Results, trials: Sequence[str]) -> Figure:
    sets, ours = [name for name in results if name != BCCD] or [BCCD], [trial for trial in trials if trial != PEER]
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
