"""`adapt` and `train`, on the synthetic demo corpus."""

import numpy as np
import pytest

import asrmap
from asrmap.commands.demo import DATA

TRAIN, TEST, LEXICON = DATA / "train", DATA / "test", DATA / "lexicon.txt"


@pytest.fixture(scope="module")
def seed(tmp_path_factory):
    return asrmap.seed(LEXICON, tmp_path_factory.mktemp("seed") / "out", max_states=200, max_gaussians=1500).out


@pytest.mark.parametrize("method", ["all", "map", "mllr", "fmllr"])
def test_adaptation_fits_held_out_speech_better(seed, tmp_path, method):
    result = asrmap.adapt(seed, TRAIN, LEXICON, tmp_path / "out", method=method, dev=TEST)
    assert result.held_out.after.log_likelihood > result.held_out.before.log_likelihood + 0.3
    assert (tmp_path / "out/trans.ark").exists() == (tmp_path / "out/final.alimdl").exists() == (method == "fmllr")


@pytest.mark.parametrize("command", ["adapt", "train"])
def test_only_the_named_parameters_change(cli, seed, tmp_path, command):
    arguments = (
        (seed, TEST, LEXICON, tmp_path / "out")
        if command == "adapt"
        else (TEST, LEXICON, tmp_path / "out", "--seed-model", seed)
    )
    cli(command, *arguments, "--update", "means", "--iterations", 1)
    old, new = asrmap.read_model(seed), asrmap.read_model(tmp_path / "out")
    assert not np.allclose(old.bank.components.means, new.bank.components.means)
    np.testing.assert_allclose(old.bank.components.covariances, new.bank.components.covariances, rtol=1e-5)
    np.testing.assert_allclose(old.bank.components.weights, new.bank.components.weights, rtol=1e-5)
    np.testing.assert_allclose(old.tying.trained.rows, new.tying.trained.rows, rtol=1e-5)


@pytest.mark.parametrize("options", [{}, {"format": "htk"}, {"lda": True, "states": 150, "gaussians": 400}])
def test_a_flat_start_learns(tmp_path, options):
    result = asrmap.train(TRAIN, LEXICON, tmp_path / "out", dev=TEST, **options)
    model = asrmap.read_model(tmp_path / "out")
    assert result.held_out.after.errors.rate < 50
    assert model.tying.context_dependent == (model.dimension == 40) == ("lda" in options)
    assert model.state_count < model.gaussian_count <= 400


def test_a_seed_model_gives_new_triphones(seed, tmp_path):
    result = asrmap.train(TRAIN, LEXICON, tmp_path / "out", seed_model=seed, context="tri", states=120, dev=TEST)
    assert result.model.state_count == 120
    assert result.held_out.after.log_likelihood > result.held_out.before.log_likelihood


def test_figures_on_the_training_speech_say_so(cli, seed, tmp_path):
    assert "NOT held out" in cli("adapt", seed, TEST, LEXICON, tmp_path / "out", "--dev", TEST, "--iterations", 1).out
