"""What an evaluation is asked to do."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ait_osd.errors import InputError, check_class_names
from ait_osd.io.files import digest, path_digest
from ait_osd.io.labels import names_with_objects
from ait_osd.io.ledger import EDITED
from ait_osd.structures.options import SearchOptions
from ait_osd.structures.query import Origin
from .job import call_digest, output_folder
from .options import LabelOptions
from .output import PICTURES

if TYPE_CHECKING:
    from ait_osd.structures.labels import Labels

REPORT = "report.json"
ALL_EXAMPLES = (
    "Every labelled image was used as an example, so none is left to score. Give other images, or leave out --query "
    "and --examples to cross-validate."
)
TOO_FEW = "Cross-validation needs a name that is labelled in two different images. Label more, or give a --query."


class EvaluationJob:
    """Creating one checks all that can be checked without a model, and changes nothing. See `Job` for the arguments.

    Without `examples` it is a cross-validation, and without `out` nothing is written.
    """

    def __init__(
        self,
        labels: Labels,
        model: str,
        examples: Mapping[str, Sequence[Origin]],
        options: Mapping[str, Any],
        out: Path | None,
        overwrite: bool,
        other_inputs: Sequence[Path] = (),
    ) -> None:
        self.labels, self.options = labels, SearchOptions(**options)
        self.options.thresholds(list(examples) or names_with_objects(labels))
        images = [file.path for file in labels.files]
        if not examples and len(images) < 2:
            raise InputError(TOO_FEW)
        if examples.keys().isdisjoint(labels.classes):
            check_class_names(examples, labels.classes, "The label file")
        if {*map(path_digest, images)} <= {origin.file for origins in examples.values() for origin in origins}:
            raise InputError(ALL_EXAMPLES)

        call = digest("evaluate", call_digest(images, model, examples, LabelOptions(**options)))
        inputs = [*images, *other_inputs]
        self.out = output_folder(out, call, lambda _: (), [PICTURES], inputs, overwrite) if out else None
        if self.out and (report := self.out.path / REPORT).exists():
            if REPORT not in (ledger := self.out.ledger()).entries:
                raise InputError(f"{self.out.path} has its own {REPORT}. Choose another --out.")
            if any(path.exists() and path.samefile(report) for path in other_inputs):
                raise InputError(f"The input {report} lies where the results would go. Choose another --out.")
            if ledger.is_edited(REPORT) and not overwrite:
                raise InputError(EDITED.format(report))
