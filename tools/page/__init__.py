"""The parts of tools/page_benchmark.py."""
