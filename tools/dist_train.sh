#!/usr/bin/env bash
# Usage: dist_train.sh CONFIG PROCESSES [train.py's options]
set -euo pipefail
: "${2:?usage: dist_train.sh CONFIG PROCESSES [OPTION...]}"
exec "$(dirname "$0")/torchrun.sh" "$2" train.py "$1" "${@:3}"
