"""Work from elsewhere: label files, and what browsers stored for the page before there were projects."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, Field

from ait_osd.io.files import digest
from ait_osd.structures.labels import Labels
from ait_osd.web.album import as_upload
from ait_osd.web.photo import Photo
from ait_osd.web.schema import Corners, Name
from .project import Project
from .records import Box, PhotoLabels, Score, Settings


def import_labels(project: Project, labels: Labels) -> None:
    """Each image becomes a done photo, unless someone has worked on it. One from outside the folder is added."""
    in_folder = {photo.path.resolve(): photo for photo in project.photos}
    photos = [
        in_folder.get(file.path.resolve()) or project.add(as_upload(file.name, file.path)) for file in labels.files
    ]
    settings, done = _with_names(_starting_point(project), dict.fromkeys(labels.classes)), {}
    ids = tuple(str(settings.id_of(name)) for name in labels.classes)
    for photo, file in zip(photos, labels.files, strict=True):
        [(found, _, _)] = file.images
        rows = zip(found.rows(), found.ignored.tolist(), strict=True)
        boxes = tuple(Box(ids[label], tuple(box), ignore=ignore) for (label, box, *_), ignore in rows)
        if not project[photo].revision:
            done[photo] = PhotoLabels(boxes, "done", held=True, covers=ids)
    if done:
        project.write(done, settings)


class _Example(BaseModel):
    image: str
    box: Corners
    negative: bool = False

    def located(self, name: str) -> tuple[str, Box]:
        return self.image, Box(name, self.box, "negative" if self.negative else "given")


class _Entry(BaseModel):
    name: Name
    colour: Annotated[str, Field(pattern=r"^(#[0-9a-f]{6}|hsl\([\d %]+\))$")]
    examples: list[_Example]


class BrowserWork(BaseModel):
    """The value of `ait-osd/1/FOLDER` in a browser's localStorage. `past` and `future` are for undo and redo."""

    folder: str
    names: list[_Entry] = Field(min_length=1)
    past: list[list[_Entry]] = []
    future: list[list[_Entry]] = []
    threshold: Score | None = None
    masks: bool = False


def take_over(project: Project, work: BrowserWork) -> bool:
    """Add it to the project, step by step, if it is about these photos and has not been added before."""
    ids, mark = (
        {photo.id for photo in project.photos if not photo.is_upload},
        f"taken/{digest(work.model_dump(include={'folder', 'names'}))}",
    )
    is_ours = work.folder == project.album.folder_id or any(e.image in ids for n in work.names for e in n.examples)
    if not is_ours or project.store.entries(mark):
        return False
    start, before = _starting_point(project), {photo: project[photo] for photo in project.photos}
    start = replace(start, threshold=start.threshold or work.threshold, masks=start.masks or work.masks)

    def step(entries: list[_Entry], lasting: dict[str, str] | None = None) -> bool:
        settings = _with_names(start, {entry.name: entry.colour for entry in entries})
        examples = [each.located(str(settings.id_of(entry.name))) for entry in entries for each in entry.examples]
        labels, waiting = _placed(before, [*start.waiting, *examples])
        labels = {photo: replace(new, revision=project[photo].revision) for photo, new in labels.items()}
        return project.write(labels, replace(settings, waiting=waiting), lasting)

    for entries in work.past:
        step(entries)
    step(work.names, {mark: "true"})
    for _ in range(sum(map(step, reversed(work.future)))):
        project.travel(forwards=False)
    return True


def place_waiting(project: Project) -> None:
    """Give the examples that wait for their photos to those that have come."""
    with project.lock:
        if project.settings.waiting:
            labels, waiting = _placed({photo: project[photo] for photo in project.photos}, project.settings.waiting)
            project.write(labels, replace(project.settings, waiting=waiting))


def _placed(
    labels: Mapping[Photo, PhotoLabels], examples: Iterable[tuple[str, Box]]
) -> tuple[dict[Photo, PhotoLabels], tuple[tuple[str, Box], ...]]:
    """The `labels` with the examples in them, and the examples that are left. A finished photo takes none."""
    labels, waiting = dict(labels), []
    photos = {photo.id: photo for photo, each in labels.items() if each.status == "open"}
    for image, box in dict.fromkeys(examples):
        if image not in photos:
            waiting.append((image, box))
        elif box not in (old := labels[photos[image]]).boxes:
            labels[photos[image]] = replace(old, boxes=(*old.boxes, box))
    return labels, tuple(waiting)


def _starting_point(project: Project) -> Settings:
    """The settings, without the name that a new project starts with if nobody has used it."""
    settings = project.settings
    is_unused = settings.names == Settings().names and not any(project[photo].boxes for photo in project.photos)
    return replace(settings, names=()) if is_unused and not settings.waiting and not project.absent() else settings


def _with_names(settings: Settings, colours: Mapping[str, str | None]) -> Settings:
    for name, colour in colours.items():
        if not settings.id_of(name):
            settings = settings.with_name(digest(name, settings.ids)[:12], name, colour)
    return settings
