#!/usr/bin/env bash
# In place of steps/train_mono.sh: a first model from asrmap's sources, on the recipe's own features.
# Run it from the recipe's folder, where path.sh, steps/ and utils/ are.

nj=4
cmd=run.pl
stage=
config=
totgauss=
boost_silence=1.0
mfcc_config=  # by default the one that steps/make_mfcc.sh left in <data-dir>/conf, or else conf/mfcc.conf
phone_table=
sources=
max_states=

# Options of the flat start, which are accepted and have no effect.
flat_start_options="scale_opts num_iters max_iter_inc initial_beam regular_beam retry_beam careful realign_iters
  power norm_vars cmvn_opts delta_opts"
for name in $flat_start_options; do declare "$name="; done

echo "$0 $*"
if [ -f path.sh ]; then . ./path.sh; fi
. parse_options.sh || exit 1

if [ $# != 3 ]; then
  cat >&2 <<USAGE
Usage: $0 [options] <data-dir> <lang-dir> <exp-dir>
 e.g.: $0 --phone-table conf/phones.tsv data/train data/lang exp/mono
  --nj <n>, --cmd <run.pl|queue.pl ...>, --stage <n>, --config <file>
  --mfcc-config <file>    what <data-dir>/feats.scp was made with
  --phone-table <file>    lines of "phone IPA", unless the phones are IPA, X-SAMPA, CMUdict's or BEEP's
  --sources "<model> ..." models to borrow from; by default, the built-in one
  --max-states <n>        the most tied states; 0 gives true monophones
  --totgauss <n>          the most Gaussians
  --boost-silence <x>     for the alignments that are left in <exp-dir>
USAGE
  exit 2
fi
set -e
data=$1 lang=$2 dir=$3

for name in $flat_start_options; do
  if [ -n "${!name}" ]; then echo "$0: --${name//_/-} is for a flat start, and has no effect here" >&2; fi
done
if [ -z "$mfcc_config" ]; then
  mfcc_config=$data/conf/mfcc.conf
  [ -f "$mfcc_config" ] || mfcc_config=conf/mfcc.conf
fi
for file in "$data"/{feats.scp,cmvn.scp,text} "$lang/phones.txt" "$mfcc_config" steps/align_si.sh; do
  [ -f "$file" ] || { echo "$0: expected $file to exist" >&2; exit 1; }
done

asrmap check-features "$data" "$mfcc_config"

options=(--front-end "$mfcc_config" --format kaldi --nj "$nj" --force)
# Threads do what a plain run.pl would, without starting processes for each pass.
[[ $cmd =~ ^([^[:space:]]*/)?run\.pl$ ]] || options+=(--cmd "$cmd")
[ -z "$stage" ] || options+=("--stage=$stage")
[ -z "$totgauss" ] || options+=(--max-gaussians "$totgauss")
[ -z "$max_states" ] || options+=(--max-states "$max_states")
[ -z "$phone_table" ] || options+=(--phone-table "$phone_table")
for source in $sources; do options+=(--source "$source"); done
asrmap bootstrap "$data" "$lang" "$dir" "${options[@]}"

# Like train_mono.sh, leave alignments beside the model, so that the folder serves as the next stage's <ali-dir>.
rm -f "$dir"/ali.*.gz
ali=$(mktemp -d "$dir/ali-XXXXXX")
trap 'rm -rf "$ali"' EXIT
status=0
steps/align_si.sh --nj "$nj" --cmd "$cmd" --boost-silence "$boost_silence" "$data" "$lang" "$dir" "$ali" || status=$?
find "$ali" -name '*.log' -exec mv {} "$dir/log/" \;
[ $status = 0 ] || { echo "$0: aligning failed; see $dir/log" >&2; exit 1; }
mv "$ali"/ali.*.gz "$ali/num_jobs" "$dir/"
echo "$0: Done bootstrapping in $dir"
