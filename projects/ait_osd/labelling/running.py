"""The course of a job: take the folder, search, gather, export."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any
from uuid import uuid4

from mmengine.dist import all_gather_object, barrier, get_rank, get_world_size, is_main_process

from ait_osd import __version__
from ait_osd.errors import InputError
from ait_osd.inference import OneShotInferencer
from ait_osd.io.files import digest
from ait_osd.io.labels import FORMATS
from ait_osd.io.labels.writers import write_labels
from ait_osd.io.labels.writers.export import Export
from ait_osd.io.labels.writers.split import Split
from ait_osd.io.ledger import Ledger
from ait_osd.io.skipping import Skipped
from ait_osd.models.utils import keep_freed_memory
from ait_osd.structures.labels import Labels
from ait_osd.structures.query import Queries, Query
from . import distributed
from .job import Job
from .journal import Journal
from .migration import label_calls_v1
from .options import LabelOptions
from .output import QUERIES, OutputFolder
from .summary import Summary
from .worker import Worker, drawn_name


def label(
    finder: OneShotInferencer,
    sources: str | PathLike | Sequence[str | PathLike],
    queries: Queries,
    out: str | PathLike | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Summary:
    """Do what `ait-osd detect` does. `options` are the fields of `LabelOptions`."""
    paths = [Path(sources)] if isinstance(sources, str | PathLike) else list(map(Path, sources))
    settings = LabelOptions(**options)
    merged = finder.check(queries, settings.masks)
    examples = {query.name: query.origins for query in merged}
    old_calls = partial(label_calls_v1, paths, settings, merged, finder.load_queries)
    job = Job(paths, finder.source, examples, settings, Path(out) if out else None, overwrite, old_calls)
    return run(job, finder, merged)


def run(job: Job, finder: OneShotInferencer, queries: Queries) -> Summary:
    merged = finder.check(queries, job.options.masks)
    keep_freed_memory()
    try:
        return _run(job, finder, merged)
    except OSError as error:
        raise InputError(
            f"Cannot write to {job.out.path}: {error.strerror or error}. Fix that and repeat the call to carry on, "
            "or choose another --out."
        ) from error


def _run(job: Job, finder: OneShotInferencer, queries: Sequence[Query]) -> Summary:
    out, options, classes = job.out, job.options, [query.name for query in queries]
    asked = [(query.name, query.origins, query.threshold) for query in queries]
    fingerprint = digest(__version__, finder.identity, asked)
    with distributed.process_group(), ExitStack() as held:
        holds_lock = _claim(out, fingerprint, held)
        ledger, journal = out.ledger(), Journal(out.journal, job.sources, classes, digest(out.call, fingerprint))
        if is_main_process():
            with ledger.write(QUERIES) as staged:
                finder.save_queries(queries, staged)
        skipped = Worker(finder, queries, journal, ledger, options).run(distributed.shard(job.sources))
        skipped = Skipped(distributed.gather_journal(journal, job.sources, skipped))

        summary, exported = None, set[str]()
        if is_main_process():
            labels = Labels(classes, list(map(journal.labels, job.sources)), job.root)
            summary, exported = _export(job, labels, ledger, skipped)
        summary = distributed.broadcast(summary)
        assert summary
        if holds_lock:
            done = [source for source in job.sources if source.name not in summary.skipped]
            ledger.prune({QUERIES, *exported, *map(drawn_name, done if options.draw else ())})
        blocked = [message for messages in all_gather_object(ledger.blocked) for message in messages.values()]
        if holds_lock and not blocked:
            out.finish()
    if blocked:
        raise InputError(f"{blocked[0]} All but {len(blocked)} file(s) were written, and nothing was lost.")
    return summary


def _claim(out: OutputFolder, fingerprint: str, held: ExitStack) -> bool:
    """Claim the folder once on each file system that the machines have. Returns whether this process did."""
    run_id, claims = distributed.broadcast(uuid4().hex), False
    barrier()
    for rank in range(get_world_size()):
        if rank == get_rank() and distributed.is_local_main_process() and out.state.get("run_id") != run_id:
            held.enter_context(out.claim(fingerprint, run_id))
            claims = True
        out.use(distributed.broadcast(out.path))
        barrier()
    return claims


def _export(job: Job, labels: Labels, ledger: Ledger, skipped: Skipped) -> tuple[Summary, set[str]]:
    """Returns the summary, and the names of the exports' files."""
    out, options = job.out, job.options
    for name, reason in job.unlisted.items():
        skipped.add(name, reason)
    earlier = out.state.get("split", {})
    split = Split(options.val_share, earlier["pinned"] if earlier.get("share") == options.val_share else {})
    export, places = Export(labels, ledger, split, skipped, options.save_frames), out.results
    exported = write_labels(export, [name for name, place in FORMATS.items() if place in places])
    out.update_state(split={"share": split.share, "pinned": split.pinned})
    notes = []
    if FORMATS["yolo"] in places and split.share and len(export.files()) == 1:
        notes.append("One photo or video cannot be split, so yolo/data.yaml validates on its training images.")
    return Summary.of(export, out.path, notes), exported
