"""Models of real speech, decoded by Kaldi itself."""

import sys
from functools import partial

import pytest

import asrmap


def kaldi_error_rate(kaldi, shared, model, language):
    data = shared / "bootstrap/targets" / language
    return float(kaldi(f"{sys.executable} {shared.parent}/tools/kaldi_wer.py {model} {data}/lexicon.txt {data}/test"))


@pytest.mark.parametrize("sources", [["english-mono", "romance-mono", "northern-mono"], []])
def test_kaldi_decodes_a_bootstrapped_model(kaldi, shared, tmp_path, sources):
    data, specs = shared / "bootstrap/targets/eu", [shared / "bootstrap/models" / name for name in sources]
    result = asrmap.bootstrap(data / "train", data / "lexicon.txt", tmp_path / "out", source=specs, max_gaussians=4000)
    found = kaldi_error_rate(kaldi, shared, tmp_path / "out", "eu")
    assert found < 45  # Kaldi's own flat start on these three minutes has 65
    heard = partial(asrmap.recognize, result.out, data / "test", data / "lexicon.txt", tmp_path / "heard", force=True)
    ours = min(heard(grammar_scale=1 / scale).errors.rate for scale in (0.11, 0.16, 0.24))  # as the judge's scales
    assert ours == pytest.approx(found, abs=3)


def test_sources_of_three_toolkits_and_front_ends(cli, shared, tmp_path):
    data = shared / "bootstrap/targets/eu"
    models = shared / "bootstrap/models/romance-mono", shared / "htk/p2fa-en-16k", shared / "htk/sppas-spa"
    options = [part for model in models for part in ("--source", model)]
    arguments = data / "train", data / "lexicon.txt", tmp_path / "out"
    assert "analysis" in cli("bootstrap", *arguments, *options, "--no-adapt", status=1).err
    assert "different front ends" in cli("seed", *arguments[1:], *options, status=1).err
    result = asrmap.bootstrap(*arguments, source=models, dev=data / "test")
    given = zip(result.mapping.sources, result.mapping.weights.sum(axis=0), strict=True)
    assert {place.source for place, weight in given if weight > 0.5} == {model.name for model in models}
    assert result.held_out.after.errors.rate < 50
