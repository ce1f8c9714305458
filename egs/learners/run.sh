#!/usr/bin/env bash
# Fit the calibration of builtin:english on rated learners, and measure scores against the raters.
set -euo pipefail

here=$(dirname "$0")
usage="[--nj N] [--data FOLDER] [--accents FOLDER]" inputs=0
stage=0 nj=1 data=$here/../../../shared/data/learners accents=$here/../accents/exp
. "$here/../options.sh"
calibration=$here/../../asrmap/models/english.calibration
measure() {
  echo "== $1"
  asrmap score "$2" "$data/test" "$3" "$here/exp/$1" --ratings "$data/scores.jsonl" --nj "$nj" --force "${@:4}"
}

if runs 0; then
  echo "== calibration"
  asrmap calibrate builtin:english "$data/train" "$data/lexicon.txt" "$data/scores.jsonl" "$calibration" \
    --nj "$nj" --force
fi
if runs 1; then
  measure english builtin:english "$data/lexicon.txt" --calibration "$calibration"
fi
if runs 2; then
  echo "== faults"
  python3 "$here/local/faults.py" "$data" "$here/exp/faults"
fi
if runs 3; then  # needs stages 0 to 3 of egs/accents
  for name in american british mixed fused; do
    measure "$name" "$accents/$name" "$accents/$name/lexicon.txt" --raw
  done
fi
