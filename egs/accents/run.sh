#!/usr/bin/env bash
# American and British monophones, side by side and fused, and the tables of He's paper for them.
set -euo pipefail

here=$(dirname "$0")
usage="[--nj N] [--speech FOLDER] [--cmudict FILE] [--beep FILE]" inputs=0
shared=$here/../../../shared/data
stage=0 nj=1 speech=$shared/accents cmudict=$shared/lexicons/cmudict-dict/cmudict.dict.gz beep=
. "$here/../options.sh"
british=("$shared/lexicons/britfone/britfone.main.3.0.1.csv" "$shared/lexicons/mfa/english_uk_mfa.dict.gz")
if [ -n "$beep" ]; then british=("$beep"); fi
data=$here/data exp=$here/exp
fuse() {
  asrmap fuse "$exp/american" "$exp/british" "$data/uk_train" "$data/uk.txt" "$exp/$1" \
    --base-lexicon "$data/us.txt" --suffix _uk --nj "$nj" --force "${@:2}"
}

if runs 0; then
  python3 "$here/local/prepare.py" "$speech" "$cmudict" "$data"
  asrmap lexicon convert "${british[0]}" "$data/uk.txt" --phone-set beep --force
  for more in "${british[@]:1}"; do
    asrmap lexicon convert "$more" "$data/uk_more.txt" --phone-set beep --force
    asrmap lexicon merge "$data/uk.txt" "$data/uk_more.txt" "$data/uk.txt" --only-new --force
  done
fi
if runs 1; then  # the paper's sizes
  asrmap train "$data/us_train" "$data/us.txt" "$exp/american" --gaussians 984 --nj "$nj" --force
  asrmap train "$data/uk_train" "$data/uk.txt" "$exp/british" --gaussians 1104 --nj "$nj" --force
fi
if runs 2; then
  asrmap model distance "$exp/american" "$exp/british" --out "$exp/distances" --force
fi
if runs 3; then
  fuse mixed --mixed
  fuse fused
  fuse fused_small --low 0.7 --high 1 --maxnum 1 --clip merge --max-gaussians 7  # chosen in stage 4
fi
if runs 4; then
  python3 "$here/local/tables.py" "$here" dev | tee "$exp/dev.txt"
fi
if runs 5; then
  python3 "$here/local/tables.py" "$here" test | tee "$exp/test.txt"
fi
