"""CSV in UTF-8, with a row for each object."""

import csv

from ait_osd.io.labels import FORMATS
from .export import Export


def write_csv(export: Export) -> None:
    with (
        export.ledger.write(FORMATS["csv"]) as staged,
        staged.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        table = csv.writer(file)
        table.writerow(["file_name", "name", "score", "x0", "y0", "x1", "y1", "width", "height", "frame", "time"])
        for source, (found, frame, time) in export.images():
            for name, (_, box, score, *_) in zip(found.names, found.rows(), strict=True):
                table.writerow([_as_text(source.name), _as_text(name), score, *box, *found.size, frame, time])


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe goes first."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
