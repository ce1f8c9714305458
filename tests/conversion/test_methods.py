"""Each method, on synthetic speakers of whom one has formants 1.2 times the other's."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import procrustes as scipy_procrustes

from asrmap.conversion.accent import train_accent, train_guise, vocal_tract_warp
from asrmap.conversion.articulatory import procrustes, train_articulatory, train_equivalent
from asrmap.conversion.measures import distortion, speaker_distance, variance_ratio
from asrmap.conversion.voice import train_parallel
from asrmap.errors import AsrmapError, InputError
from asrmap.formats.archive import read_archive, write_archive
from asrmap.formats.mapping_models import read_voice_model, write_voice_model
from asrmap.signal.articulation import Layout
from asrmap.signal.vocoder import Speech, cosines
from tests.conversion.planted import utterance

RATE, LAYOUT = 16000, Layout(("tt", "td"), "xy")
SOURCES, MOVES = zip(*(utterance(number) for number in range(10)), strict=True)
SAME = [utterance(number, scale=1.2, pitch=200, timing=1)[0] for number in range(10)]
OTHERS, OTHER_MOVES = zip(*(utterance(number, scale=1.2, pitch=200) for number in range(20, 30)), strict=True)
TURNED = [
    replace(item, positions=(item.positions.reshape(-1, 2, 2) @ [[0.6, 0.6], [-0.6, 0.6]] + 7).reshape(-1, 4))
    for item in OTHER_MOVES
]
TRAINERS = {
    "voice": lambda: train_parallel(SOURCES, SAME, RATE, mixtures=6),
    "accent": lambda: train_accent(SOURCES, OTHERS, RATE, mixtures=6),
    "guise": lambda: train_guise(SOURCES, OTHERS, RATE),
    "articulatory": lambda: train_articulatory(SOURCES, OTHERS, RATE, (MOVES, TURNED), LAYOUT, mixtures=6),
    "equivalent": lambda: train_equivalent(SOURCES, OTHERS, RATE, MOVES, LAYOUT, mixtures=6),
}


@pytest.mark.parametrize("method", TRAINERS)
def test_a_saved_model_brings_a_new_sentence_near_the_target(method, tmp_path):
    trained = TRAINERS[method]()
    write_voice_model(tmp_path / "model", trained)
    (speech, moves), wanted = utterance(99), utterance(99, scale=1.2, pitch=200)[0]
    converted = (model := read_voice_model(tmp_path / "model")).convert(speech, moves)
    assert model.method == method
    np.testing.assert_array_equal(converted.cepstra, trained.convert(speech, moves).cepstra)
    assert distortion([converted], [wanted]) < 0.45 * distortion([speech], [wanted])
    np.testing.assert_allclose(converted.f0, wanted.f0, rtol=0.01)


def test_a_model_whose_parts_do_not_fit_is_refused(tmp_path):
    write_voice_model(path := tmp_path / "model", TRAINERS["accent"]())
    header, arrays = read_archive(path, "voice model", 1)
    for name, wrong in [("means", arrays["mapping.means"][:, 1:]), ("covariances", -arrays["mapping.covariances"])]:
        write_archive(path, "voice model", 1, header, arrays | {f"mapping.{name}": wrong})
        with pytest.raises(InputError, match="damaged voice model"):
            read_voice_model(path)


@pytest.mark.parametrize("scale", [0.85, 1.0, 1.2])
def test_the_vocal_tract_length_is_found_from_different_sentences(scale):
    targets = [utterance(number, scale=scale)[0] for number in range(20, 24)]
    assert vocal_tract_warp(SOURCES[:4], targets, RATE) == pytest.approx(scale, rel=0.03)


def test_too_little_speech_is_refused():
    with pytest.raises(AsrmapError, match=r"too little data: the target speaks for 1\.\d s"):
        train_accent(SOURCES, OTHERS[:1], RATE)


def test_procrustes_matches_scipy():
    source, target = np.random.default_rng(0).normal(size=(2, 12, 2))
    moved = np.c_[source, np.ones(12)] @ procrustes(source, target)
    disparity = np.square(moved - target).sum() / np.square(target - target.mean(axis=0)).sum()
    assert disparity == pytest.approx(scipy_procrustes(target, source)[2])


def test_the_measures_on_known_differences():
    flat = Speech(np.zeros(20), np.zeros((20, 25)))
    ripple = Speech(flat.f0, flat.cepstra + 0.1 * np.eye(25)[3])
    decibels = 20 * np.log10(np.exp(ripple.cepstra[0] @ cosines()))
    assert distortion([ripple], [flat]) == pytest.approx(np.sqrt(np.mean(decibels**2)))
    assert variance_ratio([SOURCES[0].shape / 2], [SOURCES[0].shape]) == pytest.approx(0.25)
    assert speaker_distance({"a": ripple}, {"a": ripple, "b": flat}) == pytest.approx(distortion([ripple], [flat]))
    assert speaker_distance({"a": ripple}, {"a": ripple}) is None
