#!/usr/bin/env bash
# Copy the first minutes of a folder that prepare.py wrote, in its shuffled order.
# A shorter subset is part of every longer one.
set -euo pipefail
[ $# -eq 3 ] || { echo "Usage: local/subset.sh data/train MINUTES data/train_3min" >&2; exit 2; }
source=$1 minutes=$2 out=$3
[ ! "$source" -ef "$out" ] || { echo "$out is the source; name another folder" >&2; exit 2; }

mkdir -p "$out/audio"
if [ -f "$out/order" ]; then
  while read -r id _; do rm -f "$out/audio/$id.wav"; done < "$out/order"
fi
LC_ALL=C awk -v minutes="$minutes" 'total < 60 * minutes { print; total += $2 }' "$source/order" > "$out/order"
for table in text utt2spk; do
  awk 'NR == FNR { wanted[$1]; next } $1 in wanted' "$out/order" "$source/$table" > "$out/$table"
done
while read -r id _; do cp "$source/audio/$id.wav" "$out/audio/"; done < "$out/order"
echo "$out: $(wc -l < "$out/order") utterances"
