#!/usr/bin/env bash
# Usage: dist_test.sh CONFIG CHECKPOINT PROCESSES [test.py's options]
# CHECKPOINT may be "" for a model that needs no training.
set -euo pipefail
: "${3:?usage: dist_test.sh CONFIG CHECKPOINT PROCESSES [OPTION...]}"
exec "$(dirname "$0")/torchrun.sh" "$3" test.py "$1" "$2" "${@:4}"
