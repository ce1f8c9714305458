#!/usr/bin/env bash
# Speaker-normalised inversion, and articulatory accent conversion, on two speakers with EMA. See README.md.
set -euo pipefail
export LC_ALL=C

usage="[--exp DIR] [--nj N] [--training N] [--testing N] FIRST_SPEAKER SECOND_SPEAKER" inputs=2
stage=0 exp=exp nj=$(getconf _NPROCESSORS_ONLN) training=294 testing=50
. "$(dirname "$0")/../options.sh"
data=$exp/data

subset() { # NAME FIRST COUNT FOLDER: link the audio, EMA and labels of some numbered sentences into a folder
  local folder=$data/$1 recordings file kind
  mapfile -t recordings < <(find "$(realpath -e "$4")" -name '*_[0-9][0-9][0-9].wav' | sort)
  if ((${#recordings[@]} <= $2)); then
    echo "$0: $4 has ${#recordings[@]} files like fsew0_001.wav; check it, or lower --training" >&2
    exit 1
  fi
  mkdir -p "$folder"
  find "$folder" -type l -delete
  for file in "${recordings[@]:$2:$3}"; do
    for kind in wav ema lab; do
      if [[ -f ${file%wav}$kind ]]; then ln -s "${file%wav}$kind" "$folder/"; fi
    done
  done
}

if runs 0; then
  speakers=(first second)
  for speaker in 0 1; do
    folder=${*:speaker+1:1}
    subset "${speakers[speaker]}" 0 999 "$folder"
    subset "${speakers[speaker]}_train" 0 "$training" "$folder"
    subset "${speakers[speaker]}_test" "$training" "$testing" "$folder"
  done
fi

if runs 1; then
  for pair in "first second" "second first"; do
    read -r model other <<<"$pair"
    echo "== model speaker: $model"
    asrmap invert evaluate "$data/$model" "$exp/inversion_$model" --speaker "$data/$other" --nj "$nj" --force |
      tee "$exp/inversion_$model.txt"
  done
fi

if runs 2; then
  for method in articulatory equivalent; do
    echo "== $method"
    asrmap voice train "$data/first_train" "$data/second_train" "$exp/$method.voice" --method "$method" --nj "$nj" --force
    asrmap voice convert "$exp/$method.voice" "$data/first_test" "$exp/$method" --nj "$nj" --force
    asrmap voice evaluate "$exp/$method" "$data/second_test" --source "$data/first_test" --nj "$nj" |
      tee "$exp/$method.txt"
  done
fi
