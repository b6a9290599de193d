"""What every rule of scoring is applied to."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Search:
    """One image searched for one class: its objects of that class, as MMDetection lists them, and what was found."""

    shape: tuple[int, int]
    objects: list[dict]
    boxes: np.ndarray
    scores: np.ndarray
    accepted: np.ndarray
    masks: list[dict] | None = None  # run-length encoded

    @property
    def ignored(self) -> np.ndarray:
        """Which objects are crowds, or difficult."""
        return np.array([item["ignore_flag"] for item in self.objects], bool)
