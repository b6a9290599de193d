#!/usr/bin/env bash
# Evaluates a config's model, then transformers' OWL-ViT image-guided detection on the same pairs, scored both ways.
# Usage: tools/compare.sh CONFIG [further arguments of tools/test.py]
set -euo pipefail

config=$1
out=work_dirs/compare/$(basename "$config" .py)
test=("${PYTHON:-python}" "$(dirname "$0")/test.py" "$@")

"${test[@]}" --work-dir "$out/ours"
for scores in raw rescaled; do
    "${test[@]}" --work-dir "$out/peer_$scores" --cfg-options model._delete_=True model.type=OwlImageGuided \
        "model.scores=$scores" "test_dataloader.dataset.several=[]" test_cfg.masks=False
done
echo "The figures are in $out/*/results.json"
