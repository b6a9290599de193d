"""Makes one call for tools/benchmark.py, and prints its result and the peak of GPU memory."""

import json
import sys
from importlib import import_module

import torch

module, function, arguments, options = json.loads(sys.argv[1])
result = getattr(import_module(f"benchmarks.{module}"), function)(*arguments, **options)
print(json.dumps([result, torch.cuda.max_memory_allocated() if torch.cuda.is_available() else 0]))
