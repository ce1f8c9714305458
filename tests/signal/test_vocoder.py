import os

import numpy as np
import pytest

from asrmap.conversion.measures import distortion
from asrmap.errors import UtteranceError
from asrmap.formats import analysis_cache
from asrmap.formats.audio import read_audio
from asrmap.signal import vocoder
from asrmap.signal.vocoder import DECIBELS, analyse, synthesise, to_cepstra, to_envelope
from tests.conversion.planted import utterance


def test_an_envelope_has_the_cepstra_that_it_was_made_from():
    cepstra = utterance(0)[0].cepstra
    again = to_cepstra(to_envelope(cepstra, 16000, 1025), 16000)
    assert DECIBELS * np.linalg.norm(again - cepstra, axis=1).mean() < 0.5


@pytest.mark.parametrize("rate", [8000, 16000])
def test_resynthesis_in_pieces_keeps_length_level_pitch_and_spectrum(shared, monkeypatch, rate):
    monkeypatch.setattr(vocoder, "PIECE_FRAMES", 200)
    samples = read_audio(shared / "voices/slt/arctic_a0005.flac", rate)[0][: round(1.2 * rate) + 7]
    samples[: rate // 10] = 0
    speech = analyse(samples, rate)
    made = synthesise(speech, samples, speech, rate)
    assert len(made) == len(samples) and len(speech.f0) == 240
    assert made.std() == pytest.approx(samples.std(), rel=0.25)
    again = analyse(made, rate)
    assert distortion([again], [speech]) < 2.5
    assert np.median(again.f0[again.f0 > 0]) == pytest.approx(np.median(speech.f0[speech.f0 > 0]), rel=0.03)


@pytest.mark.parametrize(("samples", "reason"), [(np.zeros(16000), "silent"), (np.arange(100.0), "lasts 0.01 s")])
def test_what_cannot_be_analysed(samples, reason):
    with pytest.raises(UtteranceError, match=reason):
        analyse(samples, 16000)


def test_the_cache_is_used_and_mended(tmp_path, monkeypatch):
    calls, speech = [], utterance(0)[0]
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(analysis_cache, "analyse", lambda *_: calls.append(1) or speech)
    samples = np.arange(10.0)
    for _ in range(2):
        np.testing.assert_array_equal(analysis_cache.cached_analysis(samples, 16000).cepstra, speech.cepstra)
    assert len(calls) == 1
    analysis_cache.cache_file(samples, 16000).write_bytes(b"PK")
    for changed in (samples, samples, samples + 1):
        analysis_cache.cached_analysis(changed, 16000)
    assert len(calls) == 3


def test_a_full_cache_drops_what_was_used_longest_ago(tmp_path, monkeypatch):
    speech, recordings = utterance(0)[0], np.eye(3)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(analysis_cache, "analyse", lambda *_: speech)
    files = [analysis_cache.cache_file(samples, 16000) for samples in recordings]
    for age in range(2):
        analysis_cache.cached_analysis(recordings[age], 16000)
        os.utime(files[age], (age, age))
    monkeypatch.setattr(analysis_cache, "MAX_BYTES", 2 * files[0].stat().st_size)
    for samples in recordings[[0, 2]]:
        analysis_cache.cached_analysis(samples, 16000)
    assert [file.exists() for file in files] == [True, False, True]
