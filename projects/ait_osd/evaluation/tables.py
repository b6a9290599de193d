"""Each class's results as a table."""

from collections.abc import Mapping

import numpy as np

from ait_osd.io.tables import markdown_table

GroupAP = dict[str, np.ndarray]
"""For each class of a group, its AP in each run."""


def mean_of_each_run(classes: GroupAP) -> np.ndarray:
    return np.mean(list(classes.values()), axis=0)


def class_table(columns: Mapping[str, Mapping[str, GroupAP]]) -> str:
    """A row for each class and for each group's mean. `columns` maps a heading to its groups."""
    rows = [["class", *columns]]
    for group in dict.fromkeys(group for groups in columns.values() for group in groups):
        cells = [groups.get(group, {}) for groups in columns.values()]
        for name in dict.fromkeys(name for classes in cells for name in classes):
            rows.append([name, *(f"{classes[name].mean():.1f}" if name in classes else "" for classes in cells)])
        rows.append([f"**{group}**", *(_spread(mean_of_each_run(classes)) if classes else "" for classes in cells)])
    return markdown_table(rows)


def _spread(runs: np.ndarray) -> str:
    return f"{runs.mean():.1f}" + (f" ± {runs.std():.1f}" if len(runs) > 1 else "")
