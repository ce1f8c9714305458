import json
import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

import asrmap
from asrmap.formats.audio import read_audio, write_audio
from tests.recipes import result_of, write_queue


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def voices(shared, tmp_path):
    def copy(speaker, *numbers):
        (folder := tmp_path / f"{speaker}{numbers[0]}").mkdir()
        for number in numbers:
            shutil.copy(shared / f"voices/{speaker}/arctic_a{number:04d}.flac", folder)
        return folder

    return copy


def test_from_audio_to_audio(cli, voices, shared, tmp_path):
    source, target, model = voices("bdl", 1, 2, 3), voices("slt", 1, 2, 3), tmp_path / "model"
    cli("voice", "train", source, target, model, "--nj", 2)
    cli("voice", "train", source, target, tmp_path / "again", "--nj", 1)
    assert model.read_bytes() == (tmp_path / "again").read_bytes()
    spoken, out = voices("bdl", 5), tmp_path / "out"
    write_audio(spoken / "silent.wav", np.zeros(8000), 16000)
    cli("voice", "convert", model, spoken, out, "--nj", 2, "--max-failed", 0.5)
    assert "is silent" in (out / "failed.tsv").read_text()
    (spoken / "silent.wav").unlink()
    assert len(read_audio(out / "arctic_a0005.wav")[0]) == len(read_audio(spoken / "arctic_a0005.flac")[0])

    (tmp_path / "lexicon").write_text("will W IH1 L\nwe W IY1\never EH1 V ER0\nforget F ER0 G EH1 T\nit IH1 T\n")
    listening = ["--text", shared / "voices/text", "--lexicon", tmp_path / "lexicon"]
    listening += ["--model", shared / "bootstrap/models/english-tri"]
    found = json.loads(cli("voice", "evaluate", out, voices("slt", 5, 1), "--source", spoken, "--json", *listening).out)
    assert found["distortion"] < found["unconverted_distortion"] - 1
    assert abs(found["pitch_difference"]) < 3 and 0.7 < found["variance_ratio"] < 1.8
    assert found["phone_accuracy"] > 0 and -20 < found["pronunciation"] < 0


def test_job_arrays_and_workers_elsewhere_give_the_local_result(cli, voices, tmp_path, monkeypatch):
    source, target = voices("bdl", 1, 2, 3).name, voices("slt", 1, 2, 3).name
    write_queue(tmp_path)
    monkeypatch.chdir(tmp_path)
    training, queue = ("voice", "train", source, target, "--method", "guise"), ("--cmd", "./queue.sh")
    assert "3 shards; logs in" in cli(*training, "queued.voice", *queue).err
    cli(*training, "local.voice")
    assert (tmp_path / "queued.voice").read_bytes() == (tmp_path / "local.voice").read_bytes()
    spoken = voices("bdl", 5).name
    assert "1 shards; logs in" in cli("voice", "convert", "local.voice", spoken, "queued", *queue).err
    with ProcessPoolExecutor(1, get_context("spawn"), os.chdir, [tmp_path / target]) as pool, asrmap.parallel(1, pool):
        asrmap.convert_voice("local.voice", spoken, "elsewhere")
    assert result_of(tmp_path / "queued") == result_of(tmp_path / "elsewhere") != {}


def test_errors_name_their_cause(cli, voices, tmp_path):
    source, target, out = voices("bdl", 5), voices("slt", 5, 6), tmp_path / "model"

    def refused(*options, status=1):
        return cli("voice", "train", source, target, out, *options, status=status).err

    assert "unpaired files" in (message := refused()) and "arctic_a0006" in message
    (target / "arctic_a0006.flac").unlink()
    assert "needs EMA and phone labels" in refused("--method", "articulatory")
    assert "--mixtures" in refused("--mixtures", 0, status=2)
    write_audio(target / "arctic_a0005.flac", *read_audio(target / "arctic_a0005.flac", 22050))
    assert "mismatched sample rates" in (message := refused()) and "22050 Hz" in message
    assert "too little data" in refused("--resample")
    assert not out.exists()
    out.write_text("not a model")
    assert "voice model" in cli("voice", "convert", out, source, tmp_path / "out", status=1).err
