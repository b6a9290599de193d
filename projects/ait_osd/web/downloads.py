"""Labels and queries as files, written by the code that writes the command's."""

import shutil
from collections.abc import AsyncIterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from zipfile import ZipFile

from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.responses import FileResponse

from ait_osd.errors import InputError
from ait_osd.inference import Detections, OneShotInferencer
from ait_osd.io.ledger import Ledger
from ait_osd.labelling.exports import Results, export
from ait_osd.labelling.journal import Journal, Record
from ait_osd.labelling.output import QUERIES
from ait_osd.labelling.sources import as_sources
from ait_osd.structures.options import FORMATS
from ait_osd.structures.query import Query
from ait_osd.web.album import Photo


async def labels_file(
    form: str,
    names: Sequence[str],
    photos: Sequence[Photo],
    answers: AsyncIterable[tuple[Photo, Detections | InputError]],
) -> FileResponse:
    """A data set is sent as a ZIP file. Photos that fail are left out, and counted in a header."""
    sources = {source.path: source for source in as_sources({photo.path: photo.name for photo in photos})}
    with _workplace() as folder:
        journal = Journal(folder, sources.values())
        async for photo, found in answers:
            if isinstance(found, Detections):
                journal.add(sources[photo.path], Record.of(found))
                journal.finish(sources[photo.path])
        results = Results(names, list(filter(journal.is_done, sources.values())), journal, folder)
        await run_in_threadpool(_export, results, form, Ledger(folder))
        path = folder / FORMATS[form]
        response = _sent_once(await run_in_threadpool(_zipped, path) if path.is_dir() else path)
    response.headers["X-Skipped-Images"] = str(len(sources) - len(results.done()))
    return response


def queries_file(finder: OneShotInferencer, queries: Sequence[Query]) -> FileResponse:
    with _workplace() as folder:
        finder.save_queries(queries, folder / QUERIES)
        return _sent_once(folder / QUERIES)


def _export(results: Results, form: str, ledger: Ledger) -> None:
    ledger.prune(export(results, [form], ledger))


@contextmanager
def _workplace() -> Iterator[Path]:
    """A temporary folder. Unless this fails, it stays until its file has been sent."""
    folder = Path(mkdtemp(prefix=".ait-osd-download-"))
    try:
        yield folder
    except BaseException:
        shutil.rmtree(folder)
        raise


def _sent_once(path: Path) -> FileResponse:
    return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, path.parent))


def _zipped(folder: Path) -> Path:
    """Without compression, since nearly all of it is JPEG."""
    with ZipFile(path := folder.with_suffix(".zip"), "w") as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, file.relative_to(folder.parent))
    return path
