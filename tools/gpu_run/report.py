"""The one file to pass on from `make gpu`."""

import json
import re
from importlib.metadata import version
from pathlib import Path

from gpu_run.schedule import Schedule
from gpu_run.steps import MODELS

_FIGURES = {
    "Seen": ("published", "seen_mAP"),
    "Unseen": ("published", "unseen_mAP"),
    "Wrong query: seen": ("published", "wrong_query/seen_mAP"),
    "Wrong query: unseen": ("published", "wrong_query/unseen_mAP"),
    "All images: unseen": ("all_images", "all_images/unseen_mAP"),
}


def write_report(schedule: Schedule, device: str, settings: dict) -> Path:
    started = (step for step in schedule.steps if schedule.log(step).exists())
    logs = [(step, schedule.log(step).read_text(errors="replace")) for step in started]
    lines = ["# make gpu", "", f"{device}, PyTorch {version('torch')}. Settings: {json.dumps(settings)}", ""]
    lines += ["| Step | Status |", "|---|---|", *(_row(step.name, schedule.status(step)) for step in schedule.steps)]

    lines += ["", "## Benchmark", "", "| Case | Seconds | Peak GB | Peak GPU GB |", "|---|---:|---:|---:|"]
    for log in (log for step, log in logs if step.name.startswith("benchmark")):
        lines += [line for line in log.splitlines() if line.startswith("|")][2:]

    lines += ["", "## VOC mAP on osd_val.txt, with one query", "", _row("Model", "Pairs", *_FIGURES)]
    lines.append(_row("---", *["---:"] * (1 + len(_FIGURES))))
    for title, name in MODELS.items():
        trained = re.findall(r"Trained on (\d+)", "".join(log for step, log in logs if step.name == f"{name}_train"))
        figures = [_figure(schedule.folder / name / part, key) for part, key in _FIGURES.values()]
        if any(figures):
            lines.append(_row(title, str(trained[-1] if trained else settings["pairs"]), *figures))

    for step, log in logs:
        if schedule.status(step) == "failed" or step.name == "device_tests":
            lines += ["", f"## The end of {step.name}.log", "", "```", *log.splitlines()[-20:], "```"]
    (path := schedule.folder / "report.md").write_text("\n".join(lines) + "\n")
    return path


def _figure(folder: Path, key: str) -> str:
    results = json.loads(path.read_text()) if (path := folder / "results.json").exists() else {}
    return f"{results[key]:.1f}" if key in results else ""


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
