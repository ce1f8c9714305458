#!/usr/bin/env bash
# Rebuild the built-in models in asrmap/models. See README.md.
set -euo pipefail
stage=0
if [ "${1:-}" = --stage ]; then stage=$2; shift 2; fi
if [ $# -lt 1 ]; then
  echo "usage: $0 [--stage N] DATA [COMMON_VOICE]" >&2
  exit 2
fi
data=$1
here=$(dirname "$0")
models=$here/../../asrmap/models
donors=$data/bootstrap/donors
tests=(--leave-out "$data"/accents/{us,uk}/test)

if [ $# -gt 1 ]; then
  donors=$here/data/donors
  if [ "$stage" -le 0 ]; then python "$here/common_voice.py" "$2" "$donors"; fi
fi
if [ "$stage" -le 1 ]; then
  python "$here/train.py" multilingual "$models/multilingual.model" "$donors"/* \
    --copies 4 --states 1800 --gaussians 20000 "${tests[@]}"
fi
if [ "$stage" -le 2 ]; then
  python "$here/train.py" multilingual "$models/multilingual-8k.model" "$donors"/* \
    --rate 8000 --copies 2 --states 1500 --gaussians 14000 "${tests[@]}"
fi
if [ "$stage" -le 3 ]; then
  for voice in bdl slt; do
    mkdir -p "$here/data/$voice"
    ln -sfn "$(realpath "$data/voices/$voice")" "$here/data/$voice/audio"
    cat "$data/voices/text" > "$here/data/$voice/text"
    awk -v voice=$voice '{print $1, voice}' "$data/voices/text" > "$here/data/$voice/utt2spk"
  done
  python "$here/train.py" english "$models/english.model" "$donors/en" "$data/accents/uk/train" "$here"/data/{bdl,slt} \
    --lexicon "$data/lexicons/cmudict-dict/cmudict.dict.gz" --copies 2 "${tests[@]}"
fi
