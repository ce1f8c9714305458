#!/usr/bin/env bash
# The main job on a small synthetic corpus. Stage 0 makes the corpus again, and is skipped by default.
set -euo pipefail
cd "$(dirname "$0")"

usage="" inputs=0 stage=1
. ../options.sh

if runs 0; then
  python3 synthesise.py ../../asrmap/demo_data
fi
if runs 1; then
  asrmap demo exp/demo --force
fi
