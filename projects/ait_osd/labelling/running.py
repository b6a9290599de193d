"""The course of a job: take the folder, search, gather, export."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from uuid import uuid4

from mmengine.dist import all_gather_object, barrier, get_rank, get_world_size, is_main_process

from ait_osd.errors import InputError
from ait_osd.inference import OneShotInferencer
from ait_osd.io.files import digest
from ait_osd.io.ledger import Ledger
from ait_osd.io.skipping import Skipped
from ait_osd.labelling import distributed
from ait_osd.labelling.exports import Results, export
from ait_osd.labelling.exports.split import Split
from ait_osd.labelling.job import Job
from ait_osd.labelling.journal import Journal
from ait_osd.labelling.output import QUERIES, OutputFolder
from ait_osd.labelling.summary import Summary
from ait_osd.labelling.worker import Worker, drawn_name
from ait_osd.structures.options import FORMATS
from ait_osd.structures.query import Query


def run(job: Job, finder: OneShotInferencer, queries: Sequence[Query], fingerprint: str) -> Summary:
    out, options = job.out, job.options
    keys = "threshold", "masks", "multi_label", "max_detections", "tile"
    search = partial(finder.detect, queries=queries, **{key: getattr(options, key) for key in keys})
    with distributed.process_group(), ExitStack() as held:
        holds_lock = _claim(out, fingerprint, held)
        ledger, journal = out.ledger(), Journal(out.journal, job.sources, digest(out.call, fingerprint))
        if is_main_process():
            with ledger.write(QUERIES) as staged:
                finder.save_queries(queries, staged)
        skipped = Worker(search, journal, ledger, options).run(distributed.own_share(job.sources))
        skipped = Skipped(distributed.report_to_leader(journal, job.sources, skipped))

        summary, exported = None, set[str]()
        if is_main_process():
            summary, exported = _export(job, [query.name for query in queries], journal, ledger, skipped)
        summary = distributed.from_leader(summary)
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
    run_id, claims = distributed.from_leader(uuid4().hex), False
    barrier()
    for rank in range(get_world_size()):
        if rank == get_rank() and distributed.leads_machine() and out.state.get("run_id") != run_id:
            held.enter_context(out.claim(fingerprint, run_id))
            claims = True
        out.use(distributed.from_leader(out.path))
        barrier()
    return claims


def _export(
    job: Job, names: Sequence[str], journal: Journal, ledger: Ledger, skipped: Skipped
) -> tuple[Summary, set[str]]:
    """Returns the summary, and the names of the exports' files."""
    out, options = job.out, job.options
    for name, reason in job.unlisted.items():
        skipped.add(name, reason)
    earlier = out.state.get("split", {})
    split = Split(options.val_share, earlier["pinned"] if earlier.get("share") == options.val_share else {})
    results = Results(names, job.sources, journal, job.root, split, skipped, options.every, options.save_frames)
    places = out.results
    exported = export(results, [name for name, place in FORMATS.items() if place in places], ledger)
    out.update_state(split={"share": split.share, "pinned": split.pinned})
    notes = []
    if FORMATS["yolo"] in places and split.share and len(results.done()) == 1:
        notes.append("One photo or video cannot be split, so yolo/data.yaml validates on its training images.")
    return Summary.of(results, out.path, notes), exported
