"""`ait-osd average`: the paper's COCO table, from the results of the splits."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from statistics import mean

from ait_osd.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("work_dirs", nargs="+", type=Path, metavar="WORK_DIR", help="where `test` left a results.json")
    parser.set_defaults(run=run)


def run(args: Namespace) -> int:
    results = list(map(_read, args.work_dirs))
    common = (key for key in results[0] if all(key in result for result in results))
    keys = [key for key in common if "mAP" in key and not key.endswith("_std")]
    if not keys:
        raise InputError("These results have no mAP in common. Evaluate them with the same options.")

    from ait_osd.io.tables import markdown_table

    rows = [["", *(folder.resolve().name for folder in args.work_dirs), "average"]]
    for key in keys:
        values = [result[key] for result in results]
        rows.append([key, *(f"{value:.1f}" for value in [*values, mean(values)])])
    print(markdown_table(rows))
    return 0


def _read(work_dir: Path) -> dict[str, float]:
    try:
        return json.loads((work_dir / "results.json").read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{work_dir} has no readable results.json. Run tools/test.py on that split first.") from error
