"""How good the suggestions are by now, and which photo is the most useful to correct."""

from collections.abc import Iterable
from heapq import nlargest

from ait_osd.evaluation.scoring import Comparison, false_alarms, misses
from .project import Project
from .records import Box, as_detections, as_given

_RECENT = 5  # photos: earlier ones had their suggestions from a model that knew much less


def quality(project: Project) -> dict[str, int]:
    """The latest done photos' final boxes against what was suggested in them before they taught the model anything."""
    checked = ((photo, labels) for photo, labels in project if labels.status == "done" and labels.offered is not None)
    counts, names = dict.fromkeys(["photos", "objects", "missed", "wrong"], 0), project.settings.ids
    for photo, labels in nlargest(_RECENT, checked, key=lambda pair: pair[1].finished):
        truth, offered = (as_detections(b, names, photo.size) for b in (as_given(labels.boxes), labels.offered or ()))
        counts["photos"] += 1
        counts["objects"] += int((~truth.ignored).sum())
        counts["missed"] += len(list(misses(Comparison(truth, offered))))
        counts["wrong"] += len(list(false_alarms(Comparison(truth, offered))))
    return counts


def usefulness(boxes: Iterable[Box]) -> float:
    """How many of a photo's suggestions the model itself expects to be wrong: uncertainty sampling."""
    return round(sum(1 - box.score for box in boxes if box.kind == "suggested" and box.score is not None), 3)
