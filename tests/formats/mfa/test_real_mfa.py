"""The Montreal Forced Aligner itself, on models that asrmap wrote. Put `mfa` on PATH."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from praatio import textgrid

from tests.conftest import missing

pytestmark = pytest.mark.slow


@pytest.fixture
def mfa_align(tmp_path):
    if not (program := shutil.which("mfa")):
        missing("needs the Montreal Forced Aligner on PATH")
    path = f"{Path(program).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"MFA_ROOT_DIR": str(tmp_path / "mfa-root"), "PATH": path}

    def align(model, corpus, lexicon, out):
        options = ["--clean", "--num_jobs", "1", "--no_use_mp", "--no_use_postgres", "--beam", "20"]
        command = [program, "align", corpus, lexicon, model, out, *options]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]

    return align


def mfa_corpus(source, folder, count=12):
    """Utterances as a folder of WAV and .lab files for each speaker. MFA splits words at hyphens and apostrophes."""
    speakers = dict(map(str.split, (source / "utt2spk").read_text("utf-8").splitlines()))
    lines = [line.split(maxsplit=1) for line in (source / "text").read_text("utf-8").splitlines()]
    for name, text in [line for line in lines if line[1].replace(" ", "").isalpha()][:count]:
        (speaker := folder / speakers[name]).mkdir(parents=True, exist_ok=True)
        samples, rate = soundfile.read(source / f"audio/{name}.opus")
        soundfile.write(speaker / f"{name}.wav", samples.clip(-1, 1), rate, "PCM_16")
        (speaker / f"{name}.lab").write_text(text, "utf-8")
    return folder


def spoken_phones(file):
    entries = textgrid.openTextgrid(str(file), includeEmptyIntervals=False).getTier("phones").entries
    return [entry for entry in entries if entry.label != "sil"]


def assert_same_boundaries(ours, theirs, count=12):
    """MFA compresses its features and dithers at random, which moves a few boundaries."""
    files, gaps = sorted(theirs.rglob("*.TextGrid")), []
    assert len(files) == count
    for file in files:
        first, second = spoken_phones(next(ours.rglob(f"*{file.name}"))), spoken_phones(file)
        assert [phone.label for phone in first] == [phone.label for phone in second]
        gaps += [
            abs(a - b)
            for one, other in zip(first, second, strict=True)
            for a, b in zip(one[:2], other[:2], strict=True)
        ]
    same, near = np.mean(np.array(gaps) < 0.005), np.mean(np.array(gaps) < 0.025)
    print(f"{len(gaps)} boundaries: {same:.1%} on the same frame, {near:.1%} within two")
    assert same > 0.9 and near > 0.96


def test_a_bootstrapped_model(shared, cli, mfa_align, tmp_path):
    czech, model = shared / "bootstrap/targets/cs", tmp_path / "czech"
    cli("bootstrap", czech / "train", czech / "lexicon.txt", model, "--format", "mfa",
        "--source", shared / "bootstrap/models/northern-mono")  # fmt: skip
    corpus = mfa_corpus(czech / "test", tmp_path / "corpus")
    mfa_align(model, corpus, model / "lexicon.txt", tmp_path / "theirs")
    cli("align", model, corpus, model / "lexicon.txt", tmp_path / "ours")
    assert_same_boundaries(tmp_path / "ours", tmp_path / "theirs")


def test_a_zip_of_converted_triphones(shared, cli, mfa_align, tmp_path):
    source, english = shared / "bootstrap/models/pooled-lda", shared / "bootstrap/donors/en"
    cli("model", "convert", source, tmp_path / "pooled.zip", "--format", "mfa")
    corpus = mfa_corpus(english, tmp_path / "corpus")
    mfa_align(tmp_path / "pooled.zip", corpus, english / "lexicon.txt", tmp_path / "theirs")
    cli("align", source, corpus, english / "lexicon.txt", tmp_path / "ours")
    assert_same_boundaries(tmp_path / "ours", tmp_path / "theirs")
