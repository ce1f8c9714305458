"""egs/kaldi/bootstrap_mono.sh and the check that it starts with, on features from Kaldi's own program."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

import asrmap
from asrmap.corpus.analysis import analyse
from asrmap.corpus.corpus import Corpus, Utterance
from asrmap.errors import InputError
from asrmap.formats.audio import read_audio, write_audio
from asrmap.formats.kaldi.origin import read_origin
from asrmap.signal.front_end import FrontEnd
from asrmap.signal.kaldi_features import KaldiAnalysis
from tests.recipes import LEXICON, small_corpus, write_script

SCRIPT = Path(__file__).parents[2] / "egs/kaldi/bootstrap_mono.sh"
CONFIGS = {16000: "--num-mel-bins=30\n--high-freq=-400\n", 8000: "--sample-frequency=8000\n--use-energy=false\n"}


def make_data(folder, kaldi, rate):
    data = small_corpus(folder / "data")
    with (data / "wav.scp").open("w") as table:
        for file in sorted((data / "audio").iterdir()):
            write_audio(wav := folder / f"{file.stem}.wav", *read_audio(file, rate))
            table.write(f"{file.stem} {wav}\n")
    shutil.rmtree(data / "audio")
    (data / "conf").mkdir()
    (data / "conf/mfcc.conf").write_text(CONFIGS[rate])
    kaldi(
        f"compute-mfcc-feats --config={data}/conf/mfcc.conf scp:{data}/wav.scp ark:- | "
        f"copy-feats --compress=true ark:- ark,scp:{folder}/raw.ark,{data}/feats.scp"
    )
    return data


@pytest.mark.parametrize("rate", CONFIGS)
def test_features_must_come_from_the_config(tmp_path, kaldi, cli, rate):
    data, other = make_data(tmp_path, kaldi, rate), tmp_path / "other.conf"
    assert "match: 12 utterances" in cli("check-features", data, data / "conf/mfcc.conf").out
    for option in "--low-freq=100", "--snip-edges=false", "--num-ceps=12":
        other.write_text(CONFIGS[rate] + option)
        assert "does not hold the features" in cli("check-features", data, other, status=1).err

    (data / "wav.scp").unlink()
    assert "no audio" in cli("check-features", data, data / "conf/mfcc.conf").out
    assert "num ceps: 13 against 12" in cli("check-features", data, other, status=1).err
    shutil.rmtree(data / "conf")
    assert "unknown origin" in cli("check-features", data, other, status=1).err


def test_a_pass_refuses_features_of_another_origin(tmp_path):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/mfcc.conf").write_text("--use-energy=false\n--dither=0\n")
    analysis = KaldiAnalysis(use_energy=False)
    stored = SimpleNamespace(origin=read_origin(tmp_path), read=lambda: analysis.compute(range(800)))
    corpus = Corpus((Utterance("a", "a", features=stored),))
    assert len(analyse(corpus, FrontEnd(analysis))[0]) == 1
    with pytest.raises(InputError, match="use energy: False against True"):
        analyse(corpus, FrontEnd(replace(analysis, use_energy=True)))


# Stand-ins for the two scripts of a recipe that the stage calls.
PARSE_OPTIONS = 'while [[ $1 = --* ]]; do name=${1#--}; printf -v "${name//-/_}" %s "$2"; shift 2; done\n'
ALIGN = """#!/usr/bin/env bash
set -eo pipefail
shift 6
compile-train-graphs $3/tree $3/final.mdl $2/L.fst ark:text.int ark:graphs
apply-cmvn --utt2spk=ark:$1/utt2spk scp:$1/cmvn.scp scp:$1/feats.scp ark:- |
  splice-feats $(cat $3/splice_opts) ark:- ark:- | transform-feats $3/final.mat ark:- ark:- |
  gmm-align-compiled --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=10 --retry-beam=40 \\
    $3/final.mdl ark:graphs ark:- "ark:|gzip > $4/ali.1.gz"
echo 1 > $4/num_jobs
"""


@pytest.mark.parametrize("rate", [8000, pytest.param(16000, marks=pytest.mark.slow)])
def test_kaldi_aligns_the_recipes_features_with_the_stages_model(tmp_path, kaldi, rate):
    data = make_data(tmp_path, kaldi, rate)
    asrmap.train(data, LEXICON, tmp_path / "flat", iterations=1)  # for its lang/
    words = dict(line.split() for line in (tmp_path / "flat/lang/words.txt").read_text().splitlines())
    texts = [line.split() for line in (data / "text").read_text().splitlines()]
    (tmp_path / "text.int").write_text("".join(f"{key} {' '.join(map(words.get, said))}\n" for key, *said in texts))
    (tmp_path / "path.sh").write_text(f"export PATH={Path(sys.executable).parent}:$PWD:$PATH LC_ALL=C\n")
    write_script(tmp_path / "parse_options.sh", PARSE_OPTIONS)
    write_script(tmp_path / "steps/align_si.sh", ALIGN)
    kaldi(
        "awk '{all[$2] = all[$2] FS $1} END {for (name in all) print name all[name]}' data/utt2spk > spk2utt && "
        "compute-cmvn-stats --spk2utt=ark:spk2utt scp:data/feats.scp ark,scp:cmvn.ark,data/cmvn.scp && "
        f"{SCRIPT} --nj 1 --num-iters 40 --max-states 0 --totgauss 1000 --sources builtin:multilingual "
        "data flat/lang exp/mono",
        tmp_path,
    )
    model = asrmap.read_model(tmp_path / "exp/mono")
    assert not model.tying.context_dependent
    assert asrmap.check_features(data, tmp_path / "exp/mono").utterances == 12
    assert (tmp_path / "exp/mono/num_jobs").read_text() == "1\n"

    asrmap.align(tmp_path / "exp/mono", data, LEXICON, tmp_path / "ours", ali=True)
    phones = "ali-to-phones --per-frame exp/mono/final.mdl 'ark:gunzip -c {}/ali.1.gz|' ark,t:-"
    ours, theirs = (kaldi(phones.format(folder), tmp_path).split() for folder in ("ours", "exp/mono"))
    assert sum(one == other for one, other in zip(ours, theirs, strict=True)) > 0.95 * len(ours)
