#!/usr/bin/env bash
# Rebuild the built-in models in asrmap/models. See README.md.
set -euo pipefail
here=$(dirname "$0")
stage=0
common_voice=
usage="[--common-voice RELEASE] DATA" inputs=1
. "$here/../options.sh"
data=$1
models=$here/../../asrmap/models
donors=$data/bootstrap/donors
tests=(--leave-out "$data"/accents/{us,uk}/test)

if [ -n "$common_voice" ]; then
  donors=$here/data/donors
  if runs 0; then python "$here/common_voice.py" "$common_voice" "$donors"; fi
fi
if runs 1; then
  python "$here/train.py" multilingual "$models/multilingual.model" "$donors"/* \
    --copies 4 --states 1800 --gaussians 20000 "${tests[@]}"
fi
if runs 2; then
  python "$here/train.py" multilingual "$models/multilingual-8k.model" "$donors"/* \
    --rate 8000 --copies 2 --states 1500 --gaussians 14000 "${tests[@]}"
fi
if runs 3; then
  for voice in bdl slt; do
    mkdir -p "$here/data/$voice"
    ln -sfn "$(realpath "$data/voices/$voice")" "$here/data/$voice/audio"
    cat "$data/voices/text" > "$here/data/$voice/text"
    awk -v voice=$voice '{print $1, voice}' "$data/voices/text" > "$here/data/$voice/utt2spk"
  done
  python "$here/train.py" english "$models/english.model" "$donors/en" "$data/accents/uk/train" "$here"/data/{bdl,slt} \
    --lexicon "$data/lexicons/cmudict-dict/cmudict.dict.gz" --copies 2 "${tests[@]}"
fi
