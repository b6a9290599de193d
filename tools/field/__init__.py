"""The parts of tools/field_benchmark.py."""
