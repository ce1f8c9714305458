"""egs/kaldi/bootstrap_mono.sh and the check that it starts with, on features from Kaldi's own program."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import asrmap
from asrmap.corpus.analysis import analyse
from asrmap.corpus.corpus import Corpus, Utterance
from asrmap.corpus.splitting import corpus_shards
from asrmap.errors import InputError
from asrmap.formats.audio import read_audio, write_audio
from asrmap.formats.kaldi.origin import read_origin
from asrmap.formats.kaldi.tables import read_matrices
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


def make_statistics(kaldi, folder):
    kaldi(
        "awk '{all[$2] = all[$2] FS $1} END {for (name in all) print name all[name]}' data/utt2spk > spk2utt && "
        "compute-cmvn-stats --spk2utt=ark:spk2utt scp:data/feats.scp ark,scp:$PWD/cmvn.ark,data/cmvn.scp",
        folder,
    )


def normalised_by_kaldi(kaldi, folder, options=""):
    kaldi(f"apply-cmvn {options} --utt2spk=ark:data/utt2spk scp:data/cmvn.scp scp:data/feats.scp ark:theirs", folder)
    return np.vstack([frames for _, frames in read_matrices(f"ark:{folder}/theirs")])


def normalised_by_us(data, front_end):
    shards = corpus_shards(asrmap.read_corpus(data), front_end)
    done, failures = zip(*(analyse(shard, front_end) for shard in shards), strict=True)
    assert not any(failures)
    return np.vstack([item.frames for items in done for item in items])


@pytest.mark.parametrize("kept", [slice(0, 12, 5), slice(0, 5)])  # a few of each speaker; one speaker, cut in parts
def test_a_subset_is_normalised_by_its_cmvn_scp(tmp_path, kaldi, kept):
    data = make_data(tmp_path, kaldi, 16000)
    make_statistics(kaldi, tmp_path)
    for name in "wav.scp", "feats.scp", "text", "utt2spk":
        (data / name).write_text("".join((data / name).read_text().splitlines(keepends=True)[kept]))
    front_end = FrontEnd(KaldiAnalysis(num_mel_bins=30, high_freq=-400), "mean")
    theirs = normalised_by_kaldi(kaldi, tmp_path)
    assert np.abs(theirs.mean(axis=0)).max() > 0.5  # which the subset's own statistics would remove
    assert np.abs((normalised_by_us(data, front_end) - theirs).mean(axis=0)).max() < 0.1
    other = FrontEnd(KaldiAnalysis(use_energy=False), "mean")  # the statistics are not of these features
    assert np.abs(normalised_by_us(data, other).mean(axis=0)).max() < 1e-3

    (data / "wav.scp").unlink()
    np.testing.assert_allclose(normalised_by_us(data, front_end), theirs, atol=1e-4)
    scaled = normalised_by_us(data, replace(front_end, normalisation="mean and variance"))
    np.testing.assert_allclose(scaled, normalised_by_kaldi(kaldi, tmp_path, "--norm-vars=true"), atol=1e-4)


def test_statistics_that_are_lost_or_fake(tmp_path, kaldi, cli, caplog):
    data = make_data(tmp_path, kaldi, 16000)
    make_statistics(kaldi, tmp_path)
    front_end = FrontEnd(KaldiAnalysis(num_mel_bins=30, high_freq=-400), "mean")
    theirs = normalised_by_kaldi(kaldi, tmp_path)
    first, second = (data / "cmvn.scp").read_text().splitlines()
    (tmp_path / "cmvn.ark").write_bytes((tmp_path / "cmvn.ark").read_bytes()[:-9])
    assert normalised_by_us(data, front_end).shape == theirs.shape  # audio needs no statistics

    (data / "wav.scp").unlink()
    failures = analyse(asrmap.read_corpus(data), front_end)[1]
    assert len(failures) == 6 and all("cmvn.scp" in reason and "cut off" in reason for _, reason in failures)
    (data / "cmvn.scp").write_text(f"{first}\n")
    np.testing.assert_allclose(normalised_by_us(data, front_end), theirs, atol=1e-4)
    assert f"lacks {second.split()[0]}" in caplog.text

    (tmp_path / "fake").write_text(f"[ {'0 ' * 13} 1\n{'1 ' * 13} 0 ]\n")
    (data / "cmvn.scp").write_text("".join(f"{line.split()[0]} {tmp_path}/fake\n" for line in (first, second)))
    np.testing.assert_allclose(normalised_by_us(data, front_end), normalised_by_kaldi(kaldi, tmp_path), atol=1e-4)
    assert "is fake" in cli("check-features", data, data / "conf", status=1).err
    (data / "conf/cmvn_opts").write_text("--norm-means=false\n")
    cli("check-features", data, data / "conf")


# Stand-ins for the scripts of a recipe that the stage calls, for one job.
SCRIPTS = {
    "parse_options.sh": 'while [[ $1 = --* ]]; do name=${1#--}; printf -v "${name//-/_}" %s "$2"; shift 2; done\n',
    "run.pl": '#!/usr/bin/env bash\nshift 2; "${@//JOB/1}"\n',
    "utils/split_data.sh": "#!/bin/sh\n",
    "utils/sym2int.pl": "#!/bin/sh\ncat text.int\n",
    "steps/align_si.sh": """#!/usr/bin/env bash
set -eo pipefail
shift 8
mkdir $4
expand="splice-feats $(cat $3/splice_opts || true) ark:- ark:- | transform-feats $3/final.mat ark:- ark:-"
[ -f $3/final.mat ] || expand="add-deltas $(cat $3/delta_opts) ark:- ark:-"
apply-cmvn $(cat $3/cmvn_opts) --utt2spk=ark:$1/utt2spk scp:$1/cmvn.scp scp:$1/feats.scp ark:- | eval "$expand" |
  gmm-align-compiled --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=10 --retry-beam=40 \\
    $3/final.mdl "ark:gunzip -c $3/fsts.1.gz|" ark:- "ark:|gzip > $4/ali.1.gz"
""",
}


@pytest.mark.parametrize(
    ("rate", "options"), [(8000, ""), (16000, "--cmvn-opts --norm-vars=true --delta-opts --delta-window=3")]
)
def test_kaldi_aligns_the_recipes_features_with_the_stages_model(tmp_path, kaldi, rate, options):
    data = make_data(tmp_path, kaldi, rate)
    asrmap.train(data, LEXICON, tmp_path / "flat", iterations=1)  # for its lang/
    words = dict(line.split() for line in (tmp_path / "flat/lang/words.txt").read_text().splitlines())
    texts = [line.split() for line in (data / "text").read_text().splitlines()]
    (tmp_path / "text.int").write_text("".join(f"{key} {' '.join(map(words.get, said))}\n" for key, *said in texts))
    (tmp_path / "path.sh").write_text(f"export PATH={Path(sys.executable).parent}:$PWD:$PATH LC_ALL=C\n")
    for name, text in SCRIPTS.items():
        write_script(tmp_path / name, text)
    make_statistics(kaldi, tmp_path)
    kaldi(
        f"{SCRIPT} --nj 1 --num-iters 40 --max-states 0 --totgauss 1000 --sources builtin:multilingual {options} "
        "data flat/lang exp/mono",
        tmp_path,
    )
    model = asrmap.read_model(tmp_path / "exp/mono")
    assert not model.tying.context_dependent
    found = model.front_end.normalisation, model.front_end.delta_order, model.front_end.delta_window
    assert found == (("mean and variance", 2, 3) if options else ("mean", 0, 2))
    assert not list(tmp_path.glob("exp/mono.*"))
    assert asrmap.check_features(data, tmp_path / "exp/mono").utterances == 12
    assert (tmp_path / "exp/mono/num_jobs").read_text() == "1\n"

    asrmap.align(tmp_path / "exp/mono", data, LEXICON, tmp_path / "ours", ali=True)
    phones = "ali-to-phones --per-frame exp/mono/final.mdl 'ark:gunzip -c {}/ali.1.gz|' ark,t:-"
    ours, theirs = (kaldi(phones.format(folder), tmp_path).split() for folder in ("ours", "exp/mono"))
    assert sum(one == other for one, other in zip(ours, theirs, strict=True)) > 0.95 * len(ours)
