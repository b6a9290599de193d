"""One-shot AP: for each protocol, run and class, over the pairs that `TestPairs` asked."""

import pickle
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
from mmengine.logging import print_log
from mmengine.structures import InstanceData

from ait_osd.datasets.split import GROUPS
from ait_osd.errors import InputError
from ait_osd.io.tables import markdown_table
from ait_osd.registry import METRICS
from ait_osd.structures.masks import encode_masks
from .average_precision import RULES, Outcome, Rule
from .base import GatheredMetric
from .coco import SUMMARY, CocoOutcome, summary
from .search import Search
from .tables import GroupAP, class_table, mean_of_each_run

Outcomes = dict[int, dict[int, list[Outcome]]]
"""By label, then by run."""


class Column(NamedTuple):
    protocol: str
    masks: bool

    @property
    def prefix(self) -> str:
        return "" if self.protocol == "published" else f"{self.protocol}/"

    def key(self, group: str = "") -> str:
        """The name of its mean AP over a group of classes, or over all."""
        return self.prefix + "_".join(filter(None, [group, "mask" if self.masks else "", "mAP"]))


@METRICS.register_module()
class OneShotMetric(GatheredMetric):
    """Logs the paper's table and returns its means, in percent.

    Keys are `[PROTOCOL/]GROUP_[mask_]mAP[_std]`, such as `unseen_mAP` (the published protocol) and
    `wrong_query/seen_mAP_std`. The deviation is over runs. Masks, if any, are always scored by COCO's rule.
    That rule adds COCO's other figures: `unseen_mAP_50_95`, `_75`, `_small`, `_medium` and `_large`.
    """

    def __init__(self, rule: Literal["voc", "coco"]) -> None:
        super().__init__()
        if rule not in RULES:
            raise InputError(f'The rule of OneShotMetric is "voc" or "coco", not {rule!r}.')
        self.rule = rule

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        for sample in data_samples:
            info, objects = sample["image"].info, defaultdict(list)
            for item in info["instances"]:
                objects[item["bbox_label"]].append(item)
            record = []
            for pair, found in zip(sample["image"].pairs, sample["found"], strict=True):
                for search in _searches(info, objects[pair.label], in_plain_arrays(found)):
                    column = Column(pair.protocol, search.masks is not None)
                    rule = self._rule(column)
                    details = CocoOutcome.of(search) if rule is RULES["coco"] else None
                    record.append((column, pair.label, pair.run, rule.evaluate(search), details))
            # In one block: hundreds of small arrays that outlive an image would fragment the heap by megabytes each.
            self.results.append(pickle.dumps(record))

    def compute_metrics(self, results: list) -> dict[str, float]:
        outcomes: dict[Column, Outcomes] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
        coco_outcomes: dict[tuple[Column, int, int], list[CocoOutcome]] = defaultdict(list)
        for record in results:
            for column, label, run, outcome, details in pickle.loads(record):
                outcomes[column][label][run].append(outcome)
                if details:
                    coco_outcomes[column, label, run].append(details)
        order = sorted(outcomes, key=lambda key: (key.protocol != "published", key.protocol[0].isdigit(), key))
        columns = {column: self._score(outcomes[column], self._rule(column)) for column in order}

        runs = self.dataset_meta["runs"]
        queries = "one query, where the published protocol has five" if runs == 1 else f"mean ± std of {runs} queries"
        table = class_table({self._heading(column): groups for column, groups in columns.items()})
        print_log(f"{RULES[self.rule].title}, {len(results)} images, {queries}\n{table}", "current")
        return self.summarise(columns, outcomes) | self._coco_summary(coco_outcomes, order)

    def summarise(
        self, columns: dict[Column, dict[str, GroupAP]], outcomes: dict[Column, Outcomes]
    ) -> dict[str, float]:
        metrics: dict[str, float] = {}
        for column, groups in columns.items():
            for group, classes in groups.items():
                key, means = column.key(group), mean_of_each_run(classes)
                metrics |= {key: float(means.mean()), f"{key}_std": float(means.std())}
        return metrics

    def _coco_summary(
        self, outcomes: dict[tuple[Column, int, int], list[CocoOutcome]], columns: Sequence[Column]
    ) -> dict[str, float]:
        """Log and return the means over classes and runs."""
        figures = defaultdict(list)
        for (column, label, _), searches in outcomes.items():
            figures[column, self.group_of(label)].append(100 * summary(searches))
        metrics, rows = dict[str, float](), [["", "AP@[.5:.95]", "AP75", *SUMMARY[2:]]]
        for column, group in product(columns, GROUPS):
            if (column, group) in figures:
                means = dict(zip(SUMMARY, np.ma.masked_invalid(figures[column, group]).mean(0).tolist(), strict=True))
                metrics |= {f"{column.key(group)}_{name}": mean for name, mean in means.items() if mean is not None}
                cells = ("" if mean is None else f"{mean:.1f}" for mean in means.values())
                rows.append([f"{self._heading(column)}, {group}", *cells])
        if metrics:
            print_log(f"COCO's other figures\n{markdown_table(rows)}", "current")
        return metrics

    def _rule(self, column: Column) -> Rule:
        return RULES["coco" if column.masks else self.rule]

    def _score(self, outcomes: Outcomes, rule: Rule) -> dict[str, GroupAP]:
        """Score each class that has an object to find."""
        groups: dict[str, GroupAP] = {group: {} for group in GROUPS}
        for label, runs in sorted(outcomes.items()):
            scores = 100 * np.array([rule.average_precision(run) for run in runs.values()])
            if not np.isnan(scores).any():
                groups[str(self.group_of(label))][self.dataset_meta["classes"][label]] = scores
        return {group: classes for group, classes in groups.items() if classes}

    def _heading(self, column: Column) -> str:
        sampled = self.dataset_meta["absent_classes"]
        if column.protocol == "all_images" and sampled != "all":
            return f"with {sampled} absent"
        return column.protocol.replace("_", " ") + (", masks" if column.masks else "")


def in_plain_arrays(found: InstanceData) -> InstanceData:
    """A detector's results with NumPy arrays for its tensors, and its masks run-length encoded."""
    found = found.numpy()
    if isinstance(found.get("masks"), np.ndarray):
        found.masks = encode_masks(found.masks)
    return found


def _searches(info: dict, objects: list[dict], found: InstanceData) -> Iterator[Search]:
    """The search for boxes and, if `found` has masks, that for masks."""
    search = Search((info["height"], info["width"]), objects, found.bboxes, found.scores, found.accepted)
    yield search
    if "masks" in found:
        if not all("mask" in item for item in objects):
            raise InputError(f"Masks cannot be scored: {info['img_path']} is annotated with boxes only.")
        yield replace(search, masks=found.masks)
