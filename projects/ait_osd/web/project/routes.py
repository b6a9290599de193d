"""The page's own routes. Each change is on disk before it is answered, with the project's `version` after it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from ait_osd.errors import InputError
from ait_osd.web.album import name_parts
from ait_osd.web.downloads import queries_file, sent_once
from ait_osd.web.messages import rings, streamed
from ait_osd.web.photo import NoSuchPhotoError
from . import editing
from .assisting import box_at, masks_for
from .exporting import Exporter
from .feed import feed
from .importing import BrowserWork, place_waiting, take_over
from .records import Box
from .requests import Click, Download, Edit, Naming, Options, Rejection
from .suggester import Suggester
from .teaching import with_real_names


def project_routes(suggester: Suggester) -> APIRouter:
    router = APIRouter(prefix="/api/project", include_in_schema=False)
    for routes in (_changes, _photos, _model, _downloads):
        routes(router, suggester)
    return router


def _changes(router: APIRouter, suggester: Suggester) -> None:
    project = suggester.project

    def change(function: Callable, *arguments: Any) -> dict:
        with project.lock:
            return {"result": function(*arguments), "version": project.version}

    @router.post("/photos/{image}")
    def edit(image: str, body: Edit) -> dict:
        return change(editing.edit_photo, suggester, project.album[image], body)

    @router.post("/sync")
    def sync() -> dict:
        return change(lambda: None)

    @router.post("/reject")
    def reject(body: list[Rejection]) -> dict:
        return change(editing.reject, project, body)

    @router.post("/accept")
    def accept(round: Annotated[int, Body(embed=True)]) -> dict:
        return change(editing.accept_rest, suggester, round)

    @router.post("/restore")
    def restore() -> dict:
        return change(editing.restore, project, project.photos)

    @router.post("/names")
    def name(body: Naming) -> dict:
        return change(editing.set_name, project, body.id, body.name)

    @router.post("/names/{key}/remove")
    def remove_name(key: str) -> dict:
        return change(editing.remove_name, project, key)

    @router.post("/options")
    def options(body: Options) -> dict:
        if body.masks:
            suggester.searcher.finder.model.check_can_segment()
        return change(lambda: project.write({}, replace(project.settings, **body.model_dump(exclude_unset=True))))

    @router.post("/undo")
    def undo(redo: Annotated[bool, Body(embed=True)] = False) -> dict:
        return change(lambda: [photo.id for photo in project.travel(redo)[:2]])

    @router.post("/browser-work")
    def browser_work(body: BrowserWork) -> dict:
        return change(take_over, project, body)


def _photos(router: APIRouter, suggester: Suggester) -> None:
    project = suggester.project

    @router.post("/scan")
    async def scan() -> None:
        await run_in_threadpool(project.scan)
        await run_in_threadpool(place_waiting, project)
        suggester.retry()

    @router.post("/photos")
    async def add(request: Request, name: Annotated[str, Query(max_length=1024)]) -> dict:
        upload = await project.album.receive("/".join(name_parts(name)), request.stream())

        def keep() -> dict:
            with project.lock:
                photo = project.add(upload)
                is_new = photo is upload or project[photo].removed
                editing.restore(project, [photo])
                place_waiting(project)
            if photo is not upload:
                upload.path.unlink()
            return {"id": photo.id, "is_new": is_new}

        return await run_in_threadpool(keep)


def _model(router: APIRouter, suggester: Suggester) -> None:
    album, searcher = suggester.project.album, suggester.searcher

    @router.get("")
    async def follow() -> Response:
        suggester.start()
        return streamed(feed(suggester))

    @router.post("/photos/{image}/first")
    async def first(image: str) -> None:
        suggester.first = album[image]

    @router.post("/photos/{image}/box")
    async def box(image: str, click: Click) -> list[float]:
        return await searcher.in_turn(box_at, searcher, suggester.queries, album[image], click)

    @router.post("/photos/{image}/outlines")
    async def outlines(image: str, boxes: list[Box]) -> list:
        return list(map(rings, await searcher.in_turn(masks_for, searcher, suggester.queries, album[image], boxes)))


def _downloads(router: APIRouter, suggester: Suggester) -> None:
    project, folders = suggester.project, dict[str, Path]()

    @router.post("/downloads")
    async def prepare(body: Download) -> Response:
        folder = project.album.temporary_path()
        folders[folder.name] = folder
        return streamed(Exporter(suggester, body).run(folder))

    @router.get("/downloads/{key}/{name}")
    def download(key: str, name: str) -> Response:
        files = folders.pop(key).glob("*") if key in folders else ()
        if not (path := next((file for file in files if file.name == name and file.is_file()), None)):
            raise NoSuchPhotoError("That download is gone. Start it again.")
        return sent_once(path)

    @router.post("/queries")
    async def queries() -> Response:
        suggester.follow()
        training = suggester.training
        if not (taught := training.merged(await suggester.teacher.teach(training))):
            raise InputError("There are no queries yet. Draw a box first.")
        return queries_file(suggester.searcher.finder, with_real_names(taught, project.settings))
