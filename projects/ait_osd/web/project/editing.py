"""What the page can do to a project. Each function is one step for undo, and needs the project's lock."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from time import time

from ait_osd.errors import InputError
from ait_osd.structures.boxes import check_box
from ait_osd.web.photo import Photo
from .project import Project
from .records import Box, PhotoLabels, Settings
from .requests import Edit, Rejection
from .suggester import Suggester


class ConflictError(InputError):
    """The request is about a state that has passed."""


def edit_photo(suggester: Suggester, photo: Photo, edit: Edit) -> None:
    project = suggester.project
    if (old := project[photo]).revision == edit.revision:
        return  # sent again, since the answer was lost
    if old.revision != edit.base:
        raise ConflictError(f"{photo.name} was changed elsewhere just before. Look at it, and make your change again.")
    _check_names(project, (box.name for box in edit.boxes))
    for corners in {box.box for box in edit.boxes} - {box.box for box in old.boxes}:
        check_box(corners, photo.size, photo.name)
    new = replace(old, **edit.model_dump(include={"status", "held", "removed", "revision"}), boxes=edit.boxes)
    if old.takes_suggestions and not any(box.is_object for box in old.boxes) and suggester.is_searched(photo):
        new = replace(new, offered=suggester.answers[photo].boxes)
    if new.status == "done" and old.status != "done":
        new = replace(new, covers=project.settings.ids, finished=time())
    covers = dict.fromkeys([*new.covers, *(box.name for box in new.boxes if box.is_object)])
    project.write({photo: replace(new, covers=tuple(covers))})


def reject(project: Project, rejections: Iterable[Rejection]) -> None:
    """Turn suggestions into negative examples. A photo that has been finished meanwhile stays as it is."""
    refused: dict[Photo, list[Box]] = defaultdict(list)
    for each in rejections:
        _check_names(project, [each.name])
        refused[project.album[each.image]].append(Box(each.name, each.box, "negative"))
    changed = {}
    for photo, negatives in refused.items():
        if (labels := project[photo]).status == "open":
            kept = (b for b in labels.boxes if b.kind == "given" or Box(b.name, b.box, "negative") not in negatives)
            changed[photo] = replace(labels, boxes=(*kept, *negatives))
    project.write(changed)


def accept_rest(suggester: Suggester, seen_round: int) -> None:
    """Finish the open photos as they are shown, except those that this round's search has not answered for."""
    if seen_round != suggester.round:
        raise ConflictError("The suggestions have just changed. Look at them, and accept them again.")

    def is_ready(photo: Photo, labels: PhotoLabels) -> bool:
        return labels.held or (suggester.is_searched(photo) and suggester.answers[photo].round == seen_round)

    suggester.project.write(
        {
            photo: replace(labels, boxes=suggester.shown(photo, labels), status="accepted", held=True)
            for photo, labels in suggester.project
            if labels.status == "open" and is_ready(photo, labels)
        }
    )


def restore(project: Project, photos: Iterable[Photo]) -> None:
    project.write({photo: replace(project[photo], removed=False) for photo in photos})


def set_name(project: Project, key: str, name: str) -> None:
    """Add a name, or change one."""
    settings = project.settings
    if settings.id_of(name) not in (None, key):
        raise InputError(f"The name “{name}” is taken.")
    names = tuple(replace(entry, name=name) if entry.id == key else entry for entry in settings.names)
    project.write({}, replace(settings, names=names) if key in settings.ids else settings.with_name(key, name))


def remove_name(project: Project, key: str) -> None:
    """With all its boxes. The last name gives way to that of a new project."""
    settings = project.settings
    names = tuple(entry for entry in settings.names if entry.id != key) or Settings().names
    waiting = tuple(example for example in settings.waiting if example[1].name != key)
    labels = {photo: project[photo].without(key) for photo in project.photos}
    project.write(labels, replace(settings, names=names, waiting=waiting))


def _check_names(project: Project, names: Iterable[str]) -> None:
    if not {*names} <= {*project.settings.ids}:
        raise ConflictError("That name has been removed.")
