"""The invert commands, on synthetic speakers: noise through two resonances that the sensors follow."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.signal import istft

import asrmap
from asrmap.formats.audio import write_audio
from asrmap.formats.ema import read_track
from asrmap.formats.ema.est import write_est
from asrmap.formats.spreadsheet import read_table
from asrmap.signal.articulation import Layout, Track


def record(folder, sentence, scale=1.0, tempo=1.0):
    folder.mkdir(exist_ok=True)
    targets = np.repeat(np.random.default_rng(sentence).uniform(-8, 8, (14, 2)), round(24 * tempo), axis=0)
    positions = gaussian_filter1d(targets, 5, axis=0)
    centres = scale * np.array([700, 2200]) * np.exp(positions / 20)
    envelope = 0.01 + (1 / (1 + np.square((np.linspace(0, 8000, 161) - centres[:, :, None]) / 150))).sum(axis=1)
    phases = np.exp(2j * np.pi * np.random.default_rng([sentence, 1]).random(envelope.shape))
    stem = folder / f"{folder.name}_{sentence:03d}"
    write_audio(stem.with_suffix(".wav"), 1000 * istft((envelope * phases).T, nperseg=320, noverlap=240)[1], 16000)
    write_est(stem.with_suffix(".ema"), Track(np.arange(len(positions)) / 200, ("tt",), "xy", positions[:, None]))
    stem.with_suffix(".lab").write_text("0 0.1 sil\n0.1 0.6 k\n0.6 9 a\n")
    return stem


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    root = tmp_path_factory.mktemp("inversion")
    for sentence in range(40):
        record(root / "model", sentence)
        record(root / "other", sentence, 1.3, 1.15)
    asrmap.train_inversion(root / "model", root / "reference")
    return root


def error(estimated, stem):
    track = read_track(estimated)
    truth = Layout(("tt",), "xy").sample(read_track(stem.with_suffix(".ema")), track.times).positions
    return np.sqrt(np.mean(np.square(track.positions[:, 0] - truth)))


def test_a_model_inverts_its_own_speaker(cli, corpus, tmp_path):
    stem = record(tmp_path / "new", 99)
    cli("invert", "run", corpus / "reference", stem.with_suffix(".wav"), tmp_path / "out", "--format", "est", "--plot")
    assert error(tmp_path / "out/new_099.ema", stem) < 1
    assert (tmp_path / "out/new_099.midsagittal.png").read_bytes().startswith(b"\x89PNG")
    cli("invert", "train", corpus / "model", tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (corpus / "reference").read_bytes()


@pytest.mark.parametrize("method", ["concatenation", "unification"])
def test_normalisation_makes_it_invert_another(cli, corpus, tmp_path, method):
    stem, inputs = record(tmp_path / "new", 99, 1.3, 1.15), (corpus / "model", corpus / "other")
    cli("invert", "normalize", corpus / "reference", *inputs, tmp_path / "model", "--method", method)
    cli("invert", "run", corpus / "reference", stem.parent, tmp_path / "before")
    cli("invert", "run", tmp_path / "model", stem.parent, tmp_path / "after")
    assert error(tmp_path / "after/new_099.tsv", stem) < 1.2 < error(tmp_path / "before/new_099.tsv", stem) / 2
    again = cli("invert", "normalize", tmp_path / "model", *inputs, tmp_path / "twice", status=1)
    assert "normalised already" in again.err


def test_cross_validation(cli, corpus, tmp_path):
    printed = cli("invert", "evaluate", corpus / "model", tmp_path, "--speaker", corpus / "other", "--folds", 2)
    rmse = {
        row["condition"]: row.number("rmse_mm")
        for row in read_table(tmp_path / "summary.tsv", ["condition", "rmse_mm"])
    }
    assert rmse["reference"] < min(rmse["concatenation"], rmse["unification"])
    assert max(rmse["concatenation"], rmse["unification"]) < rmse["baseline"] / 2
    assert {row["phone class"] for row in read_table(tmp_path / "phone_classes.tsv", ["phone class"])} == {
        "velar stop",
        "vowel",
    }
    assert "unification against concatenation" in printed.out


def test_one_real_utterance_is_too_little(cli, shared, tmp_path):
    assert "too little data" in cli("invert", "train", shared / "articulatory/mocha", tmp_path / "model", status=1).err
    assert not list(tmp_path.iterdir())


def test_an_unusable_recording_is_listed(cli, corpus, tmp_path):
    record(tmp_path / "new", 1)
    write_audio(tmp_path / "new/narrow.wav", np.arange(8000), 8000)
    arguments = ("invert", "run", corpus / "reference", tmp_path / "new", tmp_path / "out")
    assert "sample rate of 8000 Hz, and the model needs 16000" in cli(*arguments, status=1).err
    cli(*arguments, "--max-failed", 0.5)
    assert "narrow" in (tmp_path / "out/failed.tsv").read_text()
