#!/usr/bin/env bash
# Convert bdl's voice to slt's, and drive a learner's voice with bdl's speech. See README.md.
set -euo pipefail
export LC_ALL=C

usage="[--exp DIR] [--model MODEL] [--learner ID] [--nj N] VOICES LEARNERS LEXICON" inputs=3
stage=0 exp=exp model=builtin:english learner=9647 nj=$(getconf _NPROCESSORS_ONLN)
. "$(dirname "$0")/../options.sh"
voices=$1 learners=$2 lexicon=$3 data=$exp/data

subset() { # NAME FIRST COUNT FILE...: link some of the files into a folder
  local folder=$data/$1 first=$2 count=$3 file
  shift 3
  mkdir -p "$folder"
  for file in "${@:first:count}"; do ln -sf "$(realpath -e "$file")" "$folder/"; done
}

measure() { # NAME TARGET
  echo "== $1"
  asrmap voice evaluate "$exp/$1" "$data/$2" --source "$data/bdl_test" --text "$data/text" --lexicon "$lexicon" \
    --model "$model" --nj "$nj" | tee "$exp/$1.txt"
}

if runs 0; then
  for speaker in bdl slt; do
    subset "${speaker}_train" 1 40 "$voices/$speaker"/*.*
    subset "${speaker}_test" 141 10 "$voices/$speaker"/*.*
  done
  subset learner_train 1 13 "$learners/audio/$learner"-*
  subset learner_test 14 7 "$learners/audio/$learner"-*
  awk 1 "$voices/text" "$learners/text" >"$data/text"
fi

if runs 1; then
  asrmap voice train "$data/bdl_train" "$data/slt_train" "$exp/slt.voice" --nj "$nj" --force
  asrmap voice convert "$exp/slt.voice" "$data/bdl_test" "$exp/slt" --nj "$nj" --force
  measure slt slt_test
fi

if runs 2; then
  for method in accent posterior guise resynthesis; do
    options=(--method "$method") input=bdl_test
    if [[ $method == posterior ]]; then options+=(--model "$model"); fi
    if [[ $method == resynthesis ]]; then input=learner_test; fi
    asrmap voice train "$data/bdl_train" "$data/learner_train" "$exp/$method.voice" "${options[@]}" --nj "$nj" --force
    asrmap voice convert "$exp/$method.voice" "$data/$input" "$exp/$method" --nj "$nj" --force
  done
fi

if runs 3; then
  for method in accent posterior guise resynthesis; do measure "$method" learner_test; done
fi
