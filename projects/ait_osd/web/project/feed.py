"""The project as a stream of JSON lines: all of it at first, and then what changes. Every tab follows one."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import asdict
from itertools import islice
from operator import is_

from ait_osd.io.files import IMAGE_SUFFIXES
from ait_osd.web.guard import MAX_UPLOAD
from ait_osd.web.messages import described
from ait_osd.web.photo import Photo
from .progress import quality, usefulness
from .records import Box, PhotoLabels
from .suggester import Suggester, until

_PHOTOS_A_LINE = 500
_PAUSE = 0.05  # seconds between lines, in which answers gather
_HEARTBEAT = 15  # seconds: a proxy closes a connection that says nothing


async def feed(suggester: Suggester) -> AsyncIterator[dict]:
    """A line has the project's `version` only if the lines so far hold all of that version."""
    project, listed, summarised = suggester.project, None, -1
    sent: dict[Photo, tuple] = {}
    while True:
        state = version, _ = project.version, suggester.version
        content: dict = {"round": suggester.follow(), "doubts": suggester.doubts}
        if summarised != version:
            content, summarised = content | _summary(suggester), version
        if listed != project.photos:
            listed = project.photos
            content["listing"] = list(map(described, listed))
        sources = ((photo, (project[photo], suggester.answers.get(photo), project.settings)) for photo in listed or ())
        changed = (
            (photo, new)
            for photo, new in sources
            if photo not in sent or not all(map(is_, new, sent[photo], strict=True))
        )
        part = dict(islice(changed, _PHOTOS_A_LINE))
        sent |= part
        content["photos"] = [_entry(suggester, photo, labels) for photo, (labels, *_) in part.items()]
        is_whole = len(part) < _PHOTOS_A_LINE
        yield content | ({"version": version} if is_whole else {})
        await asyncio.sleep(_PAUSE if is_whole else 0)
        if is_whole:
            await until(lambda: (project.version, suggester.version) != state, _HEARTBEAT)  # noqa: B023 (called at once)


def _summary(suggester: Suggester) -> dict:
    project, settings = suggester.project, suggester.project.settings
    notices = [f"{name} has changed or is gone. Its labels are kept until it is back." for name in project.absent()]
    if settings.waiting:
        notices.append(f"Examples that wait for their photos to be added again: {len(settings.waiting)}.")
    return {
        "folder": project.album.folder.name if project.album.folder else "",
        "names": list(map(asdict, settings.names)),
        "taught": sorted(suggester.training.names),
        "threshold": settings.threshold,
        "masks": settings.masks,
        "can_undo": project.can_undo,
        "can_redo": project.can_redo,
        "quality": quality(project),
        "notices": project.album.skipped + notices,
        "uploads": {"max_bytes": MAX_UPLOAD, "suffixes": sorted(IMAGE_SUFFIXES)},
    }


def _entry(suggester: Suggester, photo: Photo, labels: PhotoLabels) -> dict:
    boxes, answer = suggester.shown(photo, labels), suggester.answers.get(photo)
    entry = {key: getattr(labels, key) for key in ("status", "held", "removed", "revision")}
    search = {"round": answer and answer.round, "error": answer and answer.error, "usefulness": usefulness(boxes)}
    return {"id": photo.id, "boxes": list(map(_box, boxes))} | entry | search


def _box(box: Box) -> dict:
    return {"name": box.name, "box": box.box, "kind": box.kind, "score": box.score, "ignore": box.ignore}
