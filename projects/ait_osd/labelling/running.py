"""The course of a job: take the folder, search, gather, export."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from mmengine.dist import barrier, is_main_process

from ait_osd.inference import OneShotInferencer
from ait_osd.labelling import team
from ait_osd.labelling.exports import WRITERS, Results
from ait_osd.labelling.job import Job
from ait_osd.labelling.journal import Journal
from ait_osd.labelling.output import FRAMES, PICTURES, QUERIES
from ait_osd.labelling.summary import Summary
from ait_osd.labelling.worker import Worker
from ait_osd.models import Query
from ait_osd.options import FORMATS


def run(job: Job, finder: OneShotInferencer, queries: Sequence[Query], fingerprint: str) -> Summary:
    out, options = job.out, job.options
    keys = "threshold", "masks", "multi_label", "max_detections", "tile"
    search = partial(finder.detect, queries=queries, **{key: getattr(options, key) for key in keys})
    with team.team(), ExitStack() as held:
        if is_main_process():
            held.enter_context(out.claim(fingerprint))
            finder.save_queries(queries, out.path / QUERIES)
        out.path = team.from_leader(out.path)
        if team.leads_machine() and not is_main_process():
            out.join(fingerprint)
        barrier()

        journal = Journal(out.journal, job.sources)
        skipped = Worker(search, journal, out.path, options).run(team.own_share(job.sources))
        skipped = team.report_to_leader(journal, job.sources, skipped)
        summary = None
        if is_main_process():
            done = [source for source in job.sources if source.name not in skipped]
            frames = out.path / FRAMES if options.save_frames else None
            results = Results([query.name for query in queries], done, journal, job.root, options.every, frames)
            _drop_all_but({out.path / PICTURES / source.drawn for source in done}, out.path / PICTURES)
            for name, place in FORMATS.items():
                if place in out.results:
                    with out.export(place) as staged:
                        WRITERS[name](results, staged)
            out.finish()
            summary = Summary.of(results, out.path, skipped)
        return team.from_leader(summary)  # type: ignore[return-value]


def _drop_all_but(wanted: set[Path], folder: Path) -> None:
    """The pictures of sources that have gone since the last run, and what a kill left half written."""
    for file in list(folder.rglob("*")):
        if file.is_file() and file not in wanted:
            file.unlink()
