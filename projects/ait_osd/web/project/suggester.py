"""Keeps every open photo's suggestions up to date with the project, in the background."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from math import inf
from time import monotonic
from typing import NamedTuple

from ait_osd.errors import InputError
from ait_osd.inference.given import further_objects
from ait_osd.structures.query import Query
from ait_osd.web.photo import Photo
from ait_osd.web.searcher import Searcher
from .project import Project
from .records import Box, PhotoLabels, as_detections, inside
from .teaching import Teacher, TrainingSet, with_real_names

_FIRST_RETRY, _LAST_RETRY = 2, 300  # seconds: the wait doubles from one to the other
_QUIET = 0.5  # seconds without a change, after which the open photo may be as it will be finished
_POLL = 0.02  # seconds


class Answer(NamedTuple):
    """What the search of this `round` found in a photo, or why it failed and for how long it is left alone."""

    round: int
    boxes: tuple[Box, ...] = ()
    error: str | None = None
    wait: float = 0
    retry_at: float = inf


class Suggester:
    """A round begins whenever the training set changes. An answer stays on show until the next one replaces it.

    Attributes:
        first: The photo to search before the others.
        version: Grows with each change.
    """

    def __init__(self, project: Project, searcher: Searcher) -> None:
        self.project, self.searcher, self.teacher = project, searcher, Teacher(searcher)
        self.training, self.round, self.version = TrainingSet(), 0, 0
        self.answers: dict[Photo, Answer] = {}
        self.queries: list[Query] = []
        self.doubts: list[str] = []
        self.first: Photo | None = None
        self._followed, self._taught = -1, -1
        self._parts: list[Query] = []
        self._read_ahead: set[Photo] = set()
        self._task: asyncio.Task | None = None

    def start(self) -> None:
        self._task = self._task or asyncio.create_task(self._run())

    def follow(self) -> int:
        """Catch up with the project, and return the round. Only the event loop may call this."""
        if self._followed != self.project.version:
            self._followed, training = self.project.version, TrainingSet.of(self.project, self.project.settings)
            if training != self.training:
                self.training, self.round = training, self.round + 1
                if not training.names:
                    self.answers, self.queries = {}, []
        return self.round

    def shown(self, photo: Photo, labels: PhotoLabels) -> tuple[Box, ...]:
        """A photo's stored boxes, and the suggestions that add to them."""
        names = self.project.settings.ids
        stored = tuple(box for box in labels.boxes if box.name in names)
        answer = self.answers.get(photo) if labels.takes_suggestions else None
        suggested = tuple(box for box in answer.boxes if box.name in names) if answer else ()
        if not (stored and suggested):
            return stored + suggested
        found, known = (as_detections(boxes, names, photo.size) for boxes in (suggested, stored))
        given, refused = (known[[box.is_object == wanted for box in stored]] for wanted in (True, False))
        return stored + tuple(
            suggested[i] for i in further_objects(found.boxes, found.class_ids, given, refused, False)
        )

    def is_searched(self, photo: Photo) -> bool:
        return photo in self.answers and not self.answers[photo].error

    def retry(self) -> None:
        """Only the event loop may call this."""
        self.answers = {photo: answer for photo, answer in self.answers.items() if not answer.error}
        self.version += 1

    async def _run(self) -> None:
        while True:
            state = self._state()
            await (self._search() if self.training.names else self._read())
            with suppress(Exception):  # neither is needed, and a search reports what is wrong
                await self._ask_for_doubts()
                if await self._stays(state, _QUIET):
                    await self._learn_ahead()
            await self._stays(state, _FIRST_RETRY)

    def _state(self) -> tuple:
        return self.follow(), self.project.version, self.first

    async def _stays(self, state: tuple, seconds: float) -> bool:
        await until(lambda: self._state() != state, seconds)
        return self._state() == state

    async def _read(self) -> None:
        """While there is nothing to look for, encode photos for the search to come."""
        state = self._state()
        for photo in sorted((photo for photo, _ in self.project), key=lambda photo: photo is not self.first):
            if self._state() != state or self.searcher.is_full:
                return
            if photo not in self._read_ahead:
                self._read_ahead.add(photo)
                with suppress(Exception):  # a search will report it
                    await self.searcher.in_turn(self.searcher.encoded, photo)

    async def _search(self) -> None:
        state, number = self._state(), self.round
        if not (due := [photo for photo, labels in self.project if labels.takes_suggestions and self._is_due(photo)]):
            return
        due.sort(key=lambda photo: (photo is not self.first, photo not in self.searcher, photo in self.answers))
        try:
            await self._teach()
        except Exception as error:
            return self._fail(due, number, error)
        for photo in due:
            if self._state() != state:
                return
            try:
                self.answers[photo] = Answer(number, await self.searcher.in_turn(self._suggest, photo))
                self.version += 1
            except Exception as error:
                self._fail([photo], number, error)

    async def _teach(self) -> None:
        if (number := self.round) != self._taught:
            parts = await self.teacher.teach(self.training, lambda: self.follow() == number)
            if self.follow() == number:
                self.queries, self._parts, self._taught = self.training.merged(parts), parts, number

    async def _learn_ahead(self) -> None:
        """Learn from the open photo as if it were done, so that the next one need not wait when it is."""
        project, state, first = self.project, self._state(), self.first
        if first and (labels := project[first]).status == "open" and (labels.held or self.is_searched(first)):
            done = replace(labels, boxes=self.shown(first, labels), status="done", covers=project.settings.ids)
            training = TrainingSet.of((dict(iter(project)) | {first: done}).items(), project.settings)
            await self.teacher.teach(training, lambda: self._state() == state)

    async def _ask_for_doubts(self) -> None:
        parts = with_real_names(self._parts, self.project.settings) if self._taught == self.round else []
        if (doubts := await self.searcher.in_turn(self.searcher.finder.doubts, parts)) != self.doubts:
            self.doubts, self.version = doubts, self.version + 1

    def _is_due(self, photo: Photo) -> bool:
        answer = self.answers.get(photo)
        return not answer or answer.round != self.round or answer.retry_at <= monotonic()

    def _suggest(self, photo: Photo) -> tuple[Box, ...]:
        """The photo's own examples come back from the model, but are no suggestions."""
        photo.checksum()
        found = self.searcher.detect(photo, self.queries, {}).rounded()
        own = {box.box for source, box in self.training.examples if source is photo}
        return tuple(
            Box(found.classes[label], inside(box, photo.size), "suggested", score)
            for label, box, score, *_ in found.rows()
            if tuple(box) not in own
        )

    def _fail(self, photos: list[Photo], number: int, error: Exception) -> None:
        if not isinstance(error, InputError):
            logging.getLogger(__name__).error("A search failed.", exc_info=error)
        reason = str(error) if isinstance(error, InputError) else "The search failed. The server's terminal says why."
        for photo in photos:
            wait = min(max(2 * self.answers.get(photo, Answer(0)).wait, _FIRST_RETRY), _LAST_RETRY)
            self.answers[photo] = Answer(number, (), reason, wait, monotonic() + wait)
        self.version += 1


async def until(condition: Callable[[], bool], seconds: float) -> None:
    """Wait for what other threads bring about, but no longer than this."""
    deadline = monotonic() + seconds
    while not condition() and monotonic() < deadline:
        await asyncio.sleep(_POLL)
