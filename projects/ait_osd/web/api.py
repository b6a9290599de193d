"""The routes. docs/http_api.md describes them."""

from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from ait_osd import __version__
from ait_osd.errors import InputError
from ait_osd.io.labels import FORMATS
from .album import Album, name_parts
from .downloads import labels_file, queries_file
from .guard import MAX_UPLOAD, Access, Guard, refusal
from .messages import answered, described, line, streamed
from .photo import NoSuchPhotoError, Photo
from .project.editing import ConflictError
from .project.project import Project
from .project.routes import project_routes
from .project.suggester import Suggester
from .schema import Search
from .searcher import Searcher

_STATUSES: dict[type, int] = {NoSuchPhotoError: 404, ConflictError: 409}


def create_app(project: Project, searcher: Searcher, access: Access) -> FastAPI:
    album = project.album

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        album.close()

    # FastAPI's own documentation pages load their scripts from the network.
    app = FastAPI(title="ait-osd", version=__version__, lifespan=lifespan, docs_url=None, redoc_url=None)
    app.add_middleware(Guard, access=access)
    for kind in (InputError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _explain)
    app.include_router(_image_routes(album, searcher))
    app.include_router(_search_routes(album, searcher))
    app.include_router(project_routes(Suggester(project, searcher)))
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _image_routes(album: Album, searcher: Searcher) -> APIRouter:
    router = APIRouter()

    @router.get("/api/images")
    def images() -> Response:
        """List the folder again, and the uploads."""
        album.scan()
        folder = {"name": album.folder.name, "id": album.folder_id} if album.folder else None
        listing = {"folder": folder, "images": list(map(described, album)), "skipped": album.skipped}
        settings = {"threshold": searcher.finder.model.usual_threshold, "max_upload": MAX_UPLOAD}
        return Response(line(listing | settings), media_type="application/json")

    @router.post("/api/images")
    async def upload(request: Request, name: Annotated[str, Query(max_length=255)]) -> dict:
        """Add the picture that is the request's body."""
        album.add(photo := await album.receive(name_parts(name)[-1], request.stream()))
        if album[photo.id] is not photo:
            photo.path.unlink()
        return described(album[photo.id])

    @router.get("/api/images/{image}")
    def picture(image: str, side: Annotated[int, Query(ge=16, le=8192)] = 2048) -> Response:
        """An upright JPEG whose longer side is at most `side`."""
        keep = {"Cache-Control": "private, max-age=86400, immutable"}
        return Response(album[image].preview(side), headers=keep, media_type="image/jpeg")

    return router


def _search_routes(album: Album, searcher: Searcher) -> APIRouter:
    router = APIRouter(prefix="/api")

    def chosen(search: Search) -> list[Photo]:
        return list(album) if search.images is None else [album[image] for image in dict.fromkeys(search.images)]

    @router.post("/prepare")
    async def prepare() -> Response:
        """Encode images ahead of a search, with a line of JSON for each."""
        return streamed({"image": photo.id} async for photo in searcher.prepare(list(album)))

    @router.post("/search")
    async def search(search: Search) -> Response:
        """A line of JSON for each image, as soon as it has been searched."""
        answers = searcher.search(chosen(search), await searcher.queries(album, search), search)
        return streamed(answered(*answer) async for answer in answers)

    @router.post("/labels/{format}")
    async def labels(format: str, search: Search, request: Request) -> Response:
        """The export that `ait-osd detect --format` writes."""
        if format not in FORMATS:
            raise InputError(f"The formats are {', '.join(FORMATS)}.")
        photos, queries = chosen(search), await searcher.queries(album, search)
        answers = _while_connected(request, searcher.search(photos, queries, search))
        return await labels_file(format, [query.name for query in queries], photos, answers)

    @router.post("/queries")
    async def queries(search: Search) -> Response:
        """The encoded examples, for `ait-osd detect --query`."""
        queries = await searcher.queries(album, search)
        return queries_file(searcher.finder, [replace(query, threshold=search.threshold) for query in queries])

    return router


async def _while_connected[T](request: Request, items: AsyncIterable[T]) -> AsyncIterator[T]:
    async for item in items:
        if await request.is_disconnected():
            raise ClientDisconnect
        yield item


def _explain(_: Request, error: Exception) -> Response:
    """Every refusal is {"detail": a sentence}."""
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return refusal(422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}.")
    return refusal(_STATUSES.get(type(error), 400), str(error))
