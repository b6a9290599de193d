"""Runs commands in parts of limited length, and remembers on disk which are done."""

import json
import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from ait_osd.io.files import atomic


class Step(NamedTuple):
    """A command that may be killed at any time, and is then run again.

    Attributes:
        progress: For one that resumes, a file whose content changes as it gets further.
        needs: The name of a step that has to be done first.
    """

    name: str
    command: Sequence[str | Path]
    progress: Path | None = None
    needs: str | None = None


class Schedule:
    def __init__(self, steps: Sequence[Step], folder: Path) -> None:
        self.steps, self.folder = steps, folder
        self._file = folder / "status.json"
        self._status = json.loads(self._file.read_text()) if self._file.exists() else {}

    def status(self, step: Step) -> str:
        return self._status.get(step.name, "to do")

    def log(self, step: Step) -> Path:
        return self.folder / f"{step.name}.log"

    def run(self, seconds: float, parts: int | None = None) -> None:
        """Steps that failed in an earlier call go last, so that they hold up no others."""
        queue = [step for status in ("to do", "failed") for step in self.steps if self.status(step) == status]
        blocked = [step for step in queue if self._status.get(step.needs) == "failed"]
        queue = [step for step in queue if step not in blocked] + blocked
        for _ in islice(count(), parts):
            if not queue:
                return
            self._run_part(queue, monotonic() + seconds)

    def _run_part(self, queue: list[Step], deadline: float) -> None:
        has_whole_part = True
        while queue and monotonic() < deadline:
            step = queue[0]
            if step.needs is None or self._status.get(step.needs) == "done":
                before, status = _progress(step), self._execute(step, deadline)
                if status is None and (not has_whole_part or _progress(step) != before):
                    return
                self._record(step, "done" if status == 0 else "failed")
                has_whole_part = False
            queue.pop(0)

    def _execute(self, step: Step, deadline: float) -> int | None:
        """The exit status, or None if the time ran out."""
        print(f"{step.name} ...", flush=True)
        with (
            self.log(step).open("w") as log,
            subprocess.Popen(step.command, stdout=log, stderr=log, start_new_session=True) as process,
        ):
            try:
                return process.wait(deadline - monotonic())
            except subprocess.TimeoutExpired:
                return None
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # with its loader processes
                if process.returncode is None:
                    print("\nThe part ended before this step did. A longer one needs a larger --minutes.", file=log)

    def _record(self, step: Step, status: str) -> None:
        print(f"{step.name}: {status}", flush=True)
        self._status[step.name] = status
        with atomic(self._file) as partial:
            partial.write_text(json.dumps(self._status))


def _progress(step: Step) -> bytes | None:
    return step.progress.read_bytes() if step.progress and step.progress.exists() else None
