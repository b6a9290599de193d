"""CSV in UTF-8, with a row for each object."""

import csv

from ait_osd.io.ledger import Ledger
from ait_osd.labelling.exports.results import Results
from ait_osd.structures.options import FORMATS


def write_csv(results: Results, ledger: Ledger) -> None:
    with (
        ledger.write(FORMATS["csv"]) as staged,
        staged.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        table = csv.writer(file)
        table.writerow(["file_name", "name", "score", "x0", "y0", "x1", "y1", "width", "height", "frame", "time"])
        for source, record in results.records():
            image = record.width, record.height, record.frame, record.time
            for name, box, score in zip(record.names, record.boxes, record.scores, strict=True):
                table.writerow([_as_text(source.name), _as_text(name), score, *box, *image])


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe goes first."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
