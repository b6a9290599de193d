"""Labels and queries as files, written by the code that writes the command's."""

import shutil
from collections.abc import AsyncIterable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from zipfile import ZipFile

from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.responses import FileResponse

from ait_osd.errors import InputError
from ait_osd.inference import OneShotInferencer
from ait_osd.io.labels import FORMATS
from ait_osd.io.labels.records import Records, to_record
from ait_osd.io.labels.writers import write_labels
from ait_osd.io.labels.writers.export import Export
from ait_osd.io.ledger import Ledger
from ait_osd.labelling.output import QUERIES
from ait_osd.structures.detections import Detections
from ait_osd.structures.labels import FileLabels, ImageLabels, Labels
from ait_osd.structures.query import Query
from .photo import Photo


async def labels_file(
    form: str,
    names: Sequence[str],
    photos: Sequence[Photo],
    answers: AsyncIterable[tuple[Photo, Detections | InputError]],
) -> FileResponse:
    """A data set is sent as a ZIP file. Photos that fail are left out, and counted in a header."""
    found = {photo.id: to_record(ImageLabels(one)) async for photo, one in answers if isinstance(one, Detections)}
    done = (photo for photo in photos if photo.id in found)
    files = [FileLabels(photo.path, photo.name, Records([found[photo.id]], names), photo.stamp) for photo in done]
    with _temporary_folder() as folder:
        path, skipped = await run_in_threadpool(write_export, form, names, files, folder)
    response = sent_once(path)
    response.headers["X-Skipped-Images"] = str(len(photos) - len(files) + len(skipped))
    return response


def file_labels(photo: Photo, images: Iterable[ImageLabels]) -> FileLabels:
    with photo.opened() as path:
        return FileLabels(path, photo.name, images, photo.stamp)


def write_export(form: str, names: Sequence[str], files: Sequence[FileLabels], folder: Path) -> tuple[Path, dict]:
    """The one file in `folder` that holds it, and the reason for each photo that is left out, by its name."""
    export = Export(Labels(names, files, folder), Ledger(folder))
    export.ledger.prune(write_labels(export, [form]))
    path, paths = folder / FORMATS[form], {file.name: str(file.path) for file in files}
    skipped = {name: reason.replace(paths[name], name) for name, reason in export.skipped.items()}
    return _zipped(path) if path.is_dir() else path, skipped


def queries_file(finder: OneShotInferencer, queries: Sequence[Query]) -> FileResponse:
    with _temporary_folder() as folder:
        finder.save_queries(queries, folder / QUERIES)
        return sent_once(folder / QUERIES)


@contextmanager
def _temporary_folder() -> Iterator[Path]:
    """A temporary folder. Unless this fails, it stays until its file has been sent."""
    folder = Path(mkdtemp(prefix=".ait-osd-download-"))
    try:
        yield folder
    except BaseException:
        shutil.rmtree(folder)
        raise


def sent_once(path: Path) -> FileResponse:
    return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, path.parent))


def _zipped(folder: Path) -> Path:
    """Without compression, since nearly all of it is JPEG."""
    with ZipFile(path := folder.with_suffix(".zip"), "w") as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, file.relative_to(folder.parent))
    return path
