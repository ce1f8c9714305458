import shutil
import subprocess
import sys

import numpy as np
import pytest

from asrmap.formats.audio import read_audio, write_audio
from asrmap.formats.htk.parameters import read_parameters
from asrmap.formats.kaldi.tables import read_matrices

SPEAKERS = {"a": "s2", "b": "s1", "c": "s2", "d": "s1", "e": "s3"}


@pytest.fixture
def model(shared, tmp_path, monkeypatch):
    """An LDA model without dither, and in the current folder a corpus whose speakers take turns."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(shared / "bootstrap/models/pooled-lda", "model", copy_function=shutil.copyfile)
    (tmp_path / "model/mfcc.conf").write_text("--use-energy=false\n--dither=0\n")
    (data := tmp_path / "data").mkdir()
    for name, clip in zip(SPEAKERS, sorted((shared / "bootstrap/targets/cs/train/audio").iterdir()), strict=False):
        write_audio(data / f"{name}.wav", read_audio(clip)[0][8000:32000], 16000)
    (data / "wav.scp").write_text("".join(f"{name} data/{name}.wav\n" for name in SPEAKERS))
    (data / "utt2spk").write_text("".join(f"{name} {speaker}\n" for name, speaker in SPEAKERS.items()))
    return "model"


def test_equals_kaldis_pipeline_from_audio_and_from_stored_features(model, cli, kaldi, tmp_path):
    kaldi(
        "mkdir stored && cp data/utt2spk stored && printf 's1 b d\\ns2 a c\\ns3 e\\n' > spk2utt && "
        "compute-mfcc-feats --config=model/mfcc.conf scp:data/wav.scp ark,scp:raw.ark,stored/feats.scp && "
        "compute-cmvn-stats --spk2utt=ark:spk2utt ark:raw.ark ark:cmvn.ark && "
        "apply-cmvn --utt2spk=ark:data/utt2spk ark:cmvn.ark ark:raw.ark ark:- | "
        "splice-feats $(cat model/splice_opts) ark:- ark:- | transform-feats model/final.mat ark:- ark:final.ark"
    )
    for corpus, options, expected in (("data", [], "final"), ("stored", [], "final"), ("data", ["--raw"], "raw")):
        assert cli("features", model, corpus, "ark,scp:x.ark,x.scp", "--force", *options).out.startswith("5 utterances")
        for ours, theirs in zip(read_matrices("scp:x.scp"), read_matrices(f"ark:{expected}.ark"), strict=True):
            assert ours[0] == theirs[0]
            np.testing.assert_allclose(ours[1], theirs[1], atol=5e-3)


def test_standard_output_holds_the_table_alone_whatever_the_jobs(model, cli, tmp_path):
    cli("features", model, "data", "ark:x.ark", "--nj", 1)
    call = [sys.executable, "-m", "asrmap", "features", model, "data", "ark:-", "--nj", "2"]
    assert subprocess.run(call, capture_output=True, check=True).stdout == (tmp_path / "x.ark").read_bytes()


def test_htk_parameter_files(model, cli, tmp_path):
    (tmp_path / "data/e.wav").write_bytes(b"")
    assert "1 failed" in cli("features", model, "data", "htk:out").out
    assert "e failed: " in cli("features", model, "data", "ark:x.ark").err
    listed = (tmp_path / "out/features.scp").read_text().split()
    for path, (name, frames) in zip(listed, read_matrices("ark:x.ark"), strict=True):
        assert path == str(tmp_path / f"out/{name}.htk")
        found, period, kind = read_parameters(tmp_path / path)
        assert np.array_equal(found, frames) and (period, kind) == (0.01, "USER")
    assert "e.wav: is empty" in (tmp_path / "out/failed.tsv").read_text()


def test_too_many_failures_leave_nothing(model, cli, tmp_path):
    for name in "de":
        (tmp_path / f"data/{name}.wav").unlink()
    assert "2 of 5" in cli("features", model, "data", "ark:x.ark", status=1).err
    assert not (tmp_path / "x.ark").exists()
    assert "ark:FILE" in cli("features", model, "data", "x.ark", status=2).err


def test_a_model_of_unknown_front_end_asks_for_it(model, cli, shared):
    assert "mfcc.conf" in cli("features", shared / "kaldi/yesno-he", "data", "ark:x.ark", status=1).err
