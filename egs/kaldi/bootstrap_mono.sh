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
norm_vars=false
cmvn_opts=
delta_opts=

# Options of the flat start, which are accepted and have no effect.
flat_start_options="scale_opts num_iters max_iter_inc initial_beam regular_beam retry_beam careful realign_iters
  power"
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
  --cmvn-opts <options>   for apply-cmvn
  --delta-opts <options>  for add-deltas; without them, the model has an LDA transform in place of deltas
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
for file in "$data"/{feats.scp,cmvn.scp,text} "$lang"/{phones.txt,oov.int} "$mfcc_config" steps/align_si.sh; do
  [ -f "$file" ] || { echo "$0: expected $file to exist" >&2; exit 1; }
done

mkdir -p "$(dirname "$dir")"
work=$(mktemp -d "${dir%/}.tmp-XXXXXX")  # where the jobs of a queue can see it
trap 'rm -rf "$work"' EXIT
mkdir "$work/features"
cp "$mfcc_config" "$work/features/mfcc.conf"
echo "--norm-vars=$norm_vars $cmvn_opts" > "$work/features/cmvn_opts"
[ -z "$delta_opts" ] || echo "$delta_opts" > "$work/features/delta_opts"

asrmap check-features "$data" "$work/features" || { echo "$0: checked against $mfcc_config" >&2; exit 1; }

options=(--front-end "$work/features" --format kaldi --nj "$nj" --force)
# --nj alone does what a plain run.pl would, without starting Python for each pass.
[[ $cmd =~ ^([^[:space:]]*/)?run\.pl$ ]] || options+=(--cmd "$cmd")
[ -z "$stage" ] || options+=("--stage=$stage")
[ -z "$totgauss" ] || options+=(--max-gaussians "$totgauss")
[ -z "$max_states" ] || options+=(--max-states "$max_states")
[ -z "$phone_table" ] || options+=(--phone-table "$phone_table")
for source in $sources; do options+=(--source "$source"); done
asrmap bootstrap "$data" "$lang" "$dir" "${options[@]}"

# Like train_mono.sh, leave graphs and alignments beside the model, for the next stage.
rm -f "$dir"/{ali,fsts}.*.gz
echo "$nj" > "$dir/num_jobs"
sdata=$data/split$nj
[[ -d $sdata && $data/feats.scp -ot $sdata ]] || utils/split_data.sh "$data" "$nj"
$cmd JOB=1:"$nj" "$dir/log/compile_graphs.JOB.log" \
  compile-train-graphs --read-disambig-syms="$lang/phones/disambig.int" "$dir/tree" "$dir/final.mdl" "$lang/L.fst" \
  "ark:utils/sym2int.pl --map-oov $(cat "$lang/oov.int") -f 2- $lang/words.txt $sdata/JOB/text|" \
  "ark:|gzip -c >$dir/fsts.JOB.gz"
status=0
steps/align_si.sh --nj "$nj" --cmd "$cmd" --boost-silence "$boost_silence" --use-graphs true \
  "$data" "$lang" "$dir" "$work/ali" || status=$?
find "$work" -name '*.log' -exec mv {} "$dir/log/" \;
[ $status = 0 ] || { echo "$0: aligning failed; see $dir/log" >&2; exit 1; }
mv "$work"/ali/ali.*.gz "$dir/"
echo "$0: Done bootstrapping in $dir"
