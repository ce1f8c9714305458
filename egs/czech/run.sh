#!/usr/bin/env bash
# A Czech model from a few minutes of speech and a table of letters.
set -euo pipefail
cd "$(dirname "$0")"

stage=0
stop_stage=3
minutes=3
game=/usr/share/games/fillets-ng
while [ $# -gt 0 ]; do
  case $1 in
    --stage) stage=$2 ;;
    --stop-stage) stop_stage=$2 ;;
    --minutes) minutes=$2 ;;
    --game) game=$2 ;;
    *) echo "Usage: run.sh [--stage N] [--stop-stage N] [--minutes N] [--game FOLDER]" >&2; exit 2 ;;
  esac
  shift 2
done
runs() { [ "$stage" -le "$1" ] && [ "$1" -le "$stop_stage" ]; }
train=data/train_${minutes}min

if runs 0; then
  python3 local/prepare.py "$game" data
fi
if runs 1; then
  asrmap lexicon spell data/words.txt conf/letters.txt data/lexicon.txt --max-failed 0 --force
fi
if runs 2; then
  local/subset.sh data/train "$minutes" "$train"
fi
if runs 3; then
  asrmap bootstrap "$train" data/lexicon.txt exp/bootstrap --dev data/test --force
fi
