"""The parts of tools/benchmark.py."""

import ait_osd  # noqa: F401 (goes before any import of MMDetection)
