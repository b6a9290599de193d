"""One-shot AP: for each protocol, run and class, over the pairs that `TestPairs` asked."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from mmengine.logging import print_log

from ait_osd.datasets.split import GROUPS
from ait_osd.errors import InputError
from ait_osd.evaluation.average_precision import Search, coco_ap, voc_ap
from ait_osd.evaluation.base import GatheredMetric
from ait_osd.evaluation.tables import GroupAP, class_table, mean_of_each_run
from ait_osd.masks import encode_masks
from ait_osd.registry import METRICS

_Searches = dict[int, dict[int, list[Search]]]  # by label, then by run
_Scorer = Callable[[Sequence[Search]], float]
_RULES: dict[str, tuple[str, _Scorer]] = {"voc": ("VOC 11-point AP", voc_ap), "coco": ("COCO AP50", coco_ap)}


@METRICS.register_module()
class OneShotMetric(GatheredMetric):
    """Logs the paper's table and returns its means, in percent.

    Keys are `[PROTOCOL/]GROUP_[mask_]mAP[_std]`, such as `unseen_mAP` (the published protocol) and
    `wrong_query/seen_mAP_std`. The deviation is over runs. Masks, if any, are always scored by COCO's rule.
    """

    def __init__(self, rule: Literal["voc", "coco"]) -> None:
        super().__init__()
        if rule not in _RULES:
            raise InputError(f'The rule of OneShotMetric is "voc" or "coco", not {rule!r}.')
        self.rule = rule

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        for sample in data_samples:
            info = sample["image"].info
            objects = defaultdict(list)
            for item in info["instances"]:
                objects[item["bbox_label"]].append(item)
            record = []
            for pair, found in zip(sample["image"].pairs, sample["found"], strict=True):
                masks = encode_masks(found.masks) if "masks" in found else None
                if masks is not None and not all("mask" in item for item in objects[pair.label]):
                    raise InputError(f"Masks cannot be scored: {info['img_path']} is annotated with boxes only.")
                boxes, scores = found.bboxes.cpu().numpy(), found.scores.cpu().numpy()
                search = Search((info["height"], info["width"]), objects[pair.label], boxes, scores, masks)
                record.append((pair.protocol, pair.label, pair.run, search))
            self.results.append(record)

    def compute_metrics(self, results: list) -> dict[str, float]:
        searches: dict[str, _Searches] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
        for record in results:
            for protocol, label, run, search in record:
                searches[protocol][label][run].append(search)

        title, box_ap = _RULES[self.rule]
        columns: dict[str, dict[str, GroupAP]] = {}
        metrics: dict[str, float] = {}
        for protocol in filter(searches.__contains__, ("published", "all_images", "wrong_query")):
            scorers = {"mAP": box_ap}
            if any(runs[0][0].masks is not None for runs in searches[protocol].values()):
                scorers["mask_mAP"] = partial(coco_ap, iou_type="segm")
            prefix = "" if protocol == "published" else f"{protocol}/"
            for measure, scorer in scorers.items():
                groups = self._score(searches[protocol], scorer)
                columns[self._heading(protocol) + ("" if measure == "mAP" else ", masks")] = groups
                for group, classes in groups.items():
                    means = mean_of_each_run(classes)
                    metrics[f"{prefix}{group}_{measure}"] = float(means.mean())
                    metrics[f"{prefix}{group}_{measure}_std"] = float(means.std())

        runs = self.dataset_meta["runs"]
        queries = "one query, where the published protocol has five" if runs == 1 else f"mean ± std of {runs} queries"
        print_log(f"{title}, {len(results)} images, {queries}\n{class_table(columns)}", "current")
        return metrics

    def _score(self, searches: _Searches, scorer: _Scorer) -> dict[str, GroupAP]:
        """Score each class that has an object to find."""
        groups: dict[str, GroupAP] = {group: {} for group in GROUPS}
        for label, runs in sorted(searches.items()):
            name = self.dataset_meta["classes"][label]
            scores = 100 * np.array([scorer(run) for run in runs.values()])
            if not np.isnan(scores).any():
                groups[str(self.group_of(label))][name] = scores
        return {group: classes for group, classes in groups.items() if classes}

    def _heading(self, protocol: str) -> str:
        sampled = self.dataset_meta["absent_classes"]
        if protocol == "all_images" and sampled != "all":
            return f"with {sampled} absent"
        return protocol.replace("_", " ")
