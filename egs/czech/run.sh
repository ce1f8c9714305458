#!/usr/bin/env bash
# A Czech model from a few minutes of speech and a table of letters.
set -euo pipefail
cd "$(dirname "$0")"

stage=0
minutes=3
game=/usr/share/games/fillets-ng
usage="[--minutes N] [--game FOLDER]" inputs=0
. ../options.sh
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
