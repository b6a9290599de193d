"""The course of an evaluation: search the labelled images that were not learnt from, score, and write the report."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any
from uuid import uuid4

from tqdm import tqdm

from ait_osd.errors import InputError
from ait_osd.evaluation.mistakes import contact_sheet, worst
from ait_osd.evaluation.report import Report
from ait_osd.evaluation.scoring import Comparison
from ait_osd.inference import OneShotInferencer
from ait_osd.inference.encoded import EncodedImage
from ait_osd.io.files import path_digest
from ait_osd.io.images.tensors import image_digest, read_image
from ait_osd.io.labels import names_with_objects
from ait_osd.io.labels.readers.any_format import read_labels
from ait_osd.structures.detections import Detections
from ait_osd.structures.labels import FileLabels, Labels
from ait_osd.structures.options import SearchOptions
from ait_osd.structures.query import Queries, Query, merge_by_name
from .evaluation_job import ALL_EXAMPLES, REPORT, TOO_FEW, EvaluationJob
from .output import PICTURES, OutputFolder

FOLDS = 5
LOWEST_SCORE = 0.001  # of the detections that AP and the best threshold are found from

_Round = tuple[list[FileLabels], list[Query]]  # images, and queries that know nothing of them


def evaluate(
    finder: OneShotInferencer,
    labels: Labels | str | PathLike,
    queries: Queries | None = None,
    out: str | PathLike | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Report:
    """Do what `ait-osd evaluate` does, but write nothing without `out`. `options` are those of `detect`."""
    inputs = [] if isinstance(labels, Labels) else [Path(labels)]
    labels = labels if isinstance(labels, Labels) else read_labels(labels)
    merged = [] if queries is None else finder.check(queries, masks=False)
    examples = {query.name: query.origins for query in merged}
    job = EvaluationJob(labels, finder.source, examples, options, Path(out) if out else None, overwrite, inputs)
    return run(job, finder, merged)


def run(job: EvaluationJob, finder: OneShotInferencer, queries: Sequence[Query]) -> Report:
    labels, options = job.labels, job.options
    pictures = {file.path: image_digest(read_image(file.path)) for file in labels.files}
    if queries:
        files = _not_examples(labels.files, pictures, queries)
        rounds, total = iter([(files, merge_by_name(queries))]), len(files)
        left_out = len(labels.files) - total
        notes = [f"{left_out} image(s) were used as examples, and are left out."] if left_out else []
    else:
        folds = _folds(labels.files, pictures)
        rounds, total = _cross_validation(finder, labels, folds, options.tile), len(labels.files)
        notes = [f"Cross-validated in {len(folds)} folds: no image was searched with what was learnt from it."]
    named = [query.name for query in queries] or names_with_objects(labels)
    thresholds = {
        name: value for name, value in zip(named, options.thresholds(named), strict=True) if value is not None
    }

    comparisons: dict[Path, Comparison] = {}
    with tqdm(total=total, unit="image", disable=None) as bar:
        for files, asked in rounds:
            own = replace(options, threshold={q.name: thresholds[q.name] for q in asked if q.name in thresholds})
            for file in files:
                comparisons[file.path] = compare(finder, finder.encode_image(file.path, options.tile), file, asked, own)
                bar.update()
    report = Report.of(labels, comparisons, notes)
    if not queries and not any(score.objects for score in report.scores.values()):
        raise InputError(TOO_FEW)
    if job.out:
        report = replace(report, path=job.out.path)
        try:
            _write(report, comparisons, job.out)
        except OSError as error:
            raise InputError(f"Cannot write to {job.out.path}: {error.strerror or error}.") from error
    return report


def compare(
    finder: OneShotInferencer, image: EncodedImage, file: FileLabels, queries: Sequence[Query], options: SearchOptions
) -> Comparison:
    """A file's labels beside what `detect` reports in its `image`, and what it would at the lowest threshold."""
    settings = vars(options) | {"masks": False}
    reported = finder.detect(image, queries, **settings)
    return Comparison(_truth(file), reported, finder.detect(image, queries, **settings | {"threshold": LOWEST_SCORE}))


def _not_examples(files: Sequence[FileLabels], pictures: dict[Path, str], queries: Sequence[Query]) -> list[FileLabels]:
    """An example's image is known by its pixels under any name, and by its path after any edit."""
    used = {key for query in queries for origin in query.origins for key in (origin.picture, origin.file)}
    if not (others := [file for file in files if used.isdisjoint([pictures[file.path], path_digest(file.path)])]):
        raise InputError(ALL_EXAMPLES)
    return others


def _folds(files: Sequence[FileLabels], pictures: dict[Path, str]) -> list[list[FileLabels]]:
    """Copies of a picture stay together. Pictures are dealt out by their rarest name, which spreads each name."""
    copies, holding = defaultdict(list), Counter(name for file in files for name in {*_truth(file).names})
    for file in sorted(files, key=lambda file: sorted((holding[name], name) for name in {*_truth(file).names})[:1]):
        copies[pictures[file.path]].append(file)
    groups = list(copies.values())
    return [[file for group in groups[fold::FOLDS] for file in group] for fold in range(min(FOLDS, len(groups)))]


def _cross_validation(
    finder: OneShotInferencer, labels: Labels, folds: Sequence[list[FileLabels]], tile: int | None
) -> Iterator[_Round]:
    for fold in folds:
        held_out = {file.path for file in fold}
        others = labels._replace(files=[file for file in labels.files if file.path not in held_out])
        if names_with_objects(others):
            yield fold, finder.learn(others, tile)


def _truth(file: FileLabels) -> Detections:
    [(truth, _, _)] = file.images
    return truth


def _write(report: Report, comparisons: dict[Path, Comparison], out: OutputFolder) -> None:
    with out.claim("", uuid4().hex):
        ledger = out.ledger()
        ledger.write_text(REPORT, report.to_json())
        for name, mistakes in (("false_alarms", report.false_alarms), ("misses", report.misses)):
            if mistakes:
                with ledger.write(f"{PICTURES}/{name}.jpg") as staged:
                    contact_sheet(worst(mistakes), comparisons).save(staged, "JPEG", quality=90)
        ledger.prune(ledger.wanted)
        if ledger.blocked:
            raise InputError(next(iter(ledger.blocked.values())))
        out.finish()
