#!/usr/bin/env bash
# The main job on a small synthetic corpus. Stage 0 makes the corpus again, and is skipped by default.
set -euo pipefail
cd "$(dirname "$0")"

stage=1
if [ $# -eq 2 ] && [ "$1" = --stage ]; then
  stage=$2
elif [ $# -gt 0 ]; then
  echo "Usage: run.sh [--stage N]" >&2; exit 2
fi

if [ "$stage" -le 0 ]; then
  python3 synthesise.py ../../asrmap/demo_data
fi
if [ "$stage" -le 1 ]; then
  asrmap demo exp/demo --force
fi
