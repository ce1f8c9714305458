"""Kaldi's analyses, CMVN, deltas and transforms, against Kaldi's own programs."""

import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from asrmap.errors import AsrmapError
from asrmap.formats.audio import read_audio, write_audio
from asrmap.formats.kaldi.options import read_front_end, write_front_end
from asrmap.formats.kaldi.tables import matrix_writer, read_matrices
from asrmap.signal import kaldi_spectrum, pitch_tracker
from asrmap.signal.front_end import FrontEnd
from asrmap.signal.kaldi_features import KaldiAnalysis
from asrmap.signal.kaldi_pitch import KaldiPitch


@pytest.fixture
def speech(shared):
    """Real speech as whole numbers, with a little noise, so that no band is left with rounding errors alone."""

    def read(rate=16000, clip="cs/train/audio/cs001-001"):
        samples, _ = read_audio(shared / f"bootstrap/targets/{clip}.opus", rate)
        return np.rint(samples + np.random.default_rng(1).normal(5, 2, len(samples))).astype(np.float32)

    return read


@pytest.fixture
def by_kaldi(kaldi, tmp_path):
    """What Kaldi computes from the option files that asrmap writes."""

    def compute(analysis, samples):
        write_audio(tmp_path / "a.wav", samples, analysis.sample_rate)
        write_front_end(FrontEnd(analysis), tmp_path)
        assert read_front_end(tmp_path).analysis == analysis
        (tmp_path / "wav.scp").write_text("a a.wav\n")
        line = f"compute-{analysis.kind}-feats --config={analysis.kind}.conf scp:wav.scp"
        if analysis.pitch:
            pitch = "compute-kaldi-pitch-feats --config=pitch.conf scp:wav.scp ark:-"
            pitch += " | process-kaldi-pitch-feats --config=pitch_process.conf ark:- ark:-"
            line = f"paste-feats --length-tolerance=2 'ark:{line} ark:- |' 'ark:{pitch} |'"
        kaldi(f"{line} ark:out.ark", tmp_path)
        return dict(read_matrices(f"ark:{tmp_path}/out.ark"))["a"]

    return compute


OPTIONS = [
    {},
    {"use_energy": False, "snip_edges": False, "high_freq": 7800.0},
    {"sample_rate": 8000, "num_mel_bins": 15, "window_type": "hamming", "htk_compat": True, "use_energy": False},
    {"sample_rate": 44100, "num_mel_bins": 13, "window_type": "hanning", "raw_energy": False, "htk_compat": True},
    {"sample_rate": 22050, "frame_length": 20.0, "frame_shift": 12.5, "window_type": "blackman", "snip_edges": False},
    {"num_mel_bins": 40, "num_ceps": 40, "low_freq": 40.0, "high_freq": -200.0, "cepstral_lifter": 0.0},
    {"round_to_power_of_two": False, "remove_dc_offset": False, "window_type": "sine", "energy_floor": 1e6},
    {"preemphasis_coefficient": 0.0, "window_type": "rectangular", "subtract_mean": True},
    {"vtln_warp": 0.9},
    {"vtln_warp": 1.15, "kind": "plp"},
    {"kind": "fbank", "use_energy": False},
    {"kind": "fbank", "use_power": False, "htk_compat": True},
    {"kind": "plp", "use_energy": False},
    {"kind": "plp", "lpc_order": 14, "num_ceps": 9, "cepstral_scale": 10.0, "htk_compat": True},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_equals_kaldi(options, speech, by_kaldi):
    analysis = KaldiAnalysis(dither=0.0, **options)
    samples = speech(analysis.sample_rate)
    frames = analysis.compute(samples)
    assert frames.dtype == np.float32 and frames.shape[1] == analysis.dimension
    np.testing.assert_allclose(frames, by_kaldi(analysis, samples), atol=2e-3)


@pytest.mark.parametrize("length", [81, 150, 399, 401, 1000])
def test_short_audio_is_mirrored_as_kaldi_does(length, speech, by_kaldi, monkeypatch):
    monkeypatch.setattr(kaldi_spectrum, "_PIECE", 2)
    analysis, samples = KaldiAnalysis(dither=0.0, snip_edges=False), speech()[20000 : 20000 + length]
    np.testing.assert_allclose(analysis.compute(samples), by_kaldi(analysis, samples), atol=2e-3)


@pytest.mark.parametrize("pitch", [None, KaldiPitch()])
@pytest.mark.parametrize("length", [0, 1, 399])
def test_too_few_samples_give_no_frames(length, pitch):
    analysis = KaldiAnalysis(pitch=pitch)
    assert analysis.compute(np.ones(length)).shape == (0, analysis.dimension)


def test_digital_silence_has_the_statistics_of_kaldis_dither(by_kaldi):
    silence, deltas = np.zeros(16000 * 20, np.float32), FrontEnd(delta_order=2).expand
    ours, theirs = deltas(KaldiAnalysis().compute(silence)), deltas(by_kaldi(KaldiAnalysis(), silence))
    assert (np.abs(ours.mean(0) - theirs.mean(0)) < 0.3 * theirs.std(0)).all()
    np.testing.assert_allclose(ours.std(0), theirs.std(0), rtol=0.3)
    assert np.array_equal(KaldiAnalysis().compute(silence), KaldiAnalysis().compute(silence))


@pytest.mark.parametrize("kind", ["mfcc", "fbank", "plp"])
def test_silence_without_dither_is_finite(kind):
    assert np.isfinite(KaldiAnalysis(kind, dither=0.0, pitch=KaldiPitch()).compute(np.zeros(4000))).all()


def test_is_a_value():
    analysis = KaldiAnalysis(pitch=KaldiPitch())
    assert len({analysis, replace(analysis, dither=0.0), pickle.loads(pickle.dumps(analysis))}) == 1
    assert KaldiAnalysis(sample_rate=22050).frame_period == 220 / 22050


def test_memory_is_a_fraction_of_the_audio():
    samples = np.zeros(16000 * 300, np.float32)
    tracemalloc.start()
    KaldiAnalysis(snip_edges=False).compute(samples)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.8 * samples.nbytes


@pytest.mark.parametrize(
    ("options", "named"),
    [({"num_ceps": 24}, "num-ceps"), ({"high_freq": 9000}, "high-freq"), ({"num_mel_bins": 300}, "num-mel-bins")],
)
def test_impossible_options_are_named(options, named):
    with pytest.raises(AsrmapError, match=named):
        KaldiAnalysis(**options)


PITCHES = [
    (16000, {}),
    (16000, {"max_f0": 800.0, "snip_edges": False, "add_delta_pitch": False, "add_raw_log_pitch": True}),
    (44100, {"preemphasis_coefficient": 0.5, "normalization_left_context": 20, "add_pov_feature": False}),
    (8000, {"frame_length": 30.0, "delta_window": 3, "pov_offset": 1.0}),
]


@pytest.mark.parametrize(("rate", "options"), PITCHES, ids=str)
def test_pitch_equals_kaldi(rate, options, speech, by_kaldi):
    pitch = KaldiPitch(delta_pitch_noise_stddev=0.0, **options)
    analysis = KaldiAnalysis(sample_rate=rate, dither=0.0, snip_edges=pitch.snip_edges, pitch=pitch)
    ours, theirs = analysis.compute(speech(rate)), by_kaldi(analysis, speech(rate))
    assert ours.shape == theirs.shape
    # Kaldi sums its path costs in single precision, so near ties fall a step or two of 0.5 % apart.
    error = np.abs(ours - theirs)[:, 13:]
    assert (np.median(error, axis=0) < 5e-3).all() and (error.mean(axis=0) < 0.03 * theirs[:, 13:].std(axis=0)).all()


def test_pitch_path_equals_brute_force():
    gains, steps = np.random.default_rng(3).random((40, 25), np.float32), np.arange(25)
    jump, cost = 0.01 * (steps[:, None] - steps) ** 2, np.zeros(25)
    for row in gains:
        cost = (cost + jump).min(axis=1) - row
    path = pitch_tracker._best_path(gains, 0.01)
    assert jump[path[1:], path[:-1]].sum() - gains[range(40), path].sum() == pytest.approx(cost.min())


def test_pitch_in_pieces_is_the_pitch_of_the_whole(speech, monkeypatch):
    samples = np.tile(speech(), 3)
    whole = KaldiPitch().compute(samples, 16000)
    monkeypatch.setattr(pitch_tracker, "_PIECE", 300)
    monkeypatch.setattr(pitch_tracker, "_MARGIN", 400)
    np.testing.assert_allclose(KaldiPitch().compute(samples, 16000), whole, atol=1e-4)


def test_pitch_of_a_known_tone():
    time = np.arange(16000) / 16000
    tone = sum(1000 / k * np.sin(2 * np.pi * 137 * k * time) for k in range(1, 6)).astype(np.float32)
    log_pitch = KaldiPitch(add_raw_log_pitch=True).compute(tone, 16000)[:, -1]
    np.testing.assert_allclose(np.exp(log_pitch), 137, rtol=0.01)


RANDOM = np.random.default_rng(0)
FRONT_ENDS = [
    FrontEnd(None, "mean", 2),
    FrontEnd(None, "mean and variance", 3, 1),
    FrontEnd(None, "none", 0),
    FrontEnd(None, "mean", splice=(3, 3), transform=RANDOM.normal(size=(20, 91))),
    FrontEnd(None, "mean", splice=(4, 1), transform=RANDOM.normal(size=(20, 79))),
    FrontEnd(KaldiAnalysis(), "none", splice=(1, 1)),
]


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_normalisation_deltas_and_transforms_equal_kaldi(front_end, kaldi, tmp_path):
    random = np.random.default_rng(2)
    stored = {f"u{length}": random.normal(3, 2, (length, 13)).astype(np.float32) for length in (1, 3, 90)}
    with matrix_writer(f"ark:{tmp_path}/in.ark") as write:
        for item in stored.items():
            write(*item)
    write_front_end(front_end, tmp_path)
    (tmp_path / "spk2utt").write_text(f"s {' '.join(stored)}\n")
    (tmp_path / "utt2spk").write_text("".join(f"{name} s\n" for name in stored))
    kaldi(
        "compute-cmvn-stats --spk2utt=ark:spk2utt ark:in.ark ark:cmvn.ark && "
        "apply-cmvn $(cat cmvn_opts) --utt2spk=ark:utt2spk ark:cmvn.ark ark:in.ark ark:- | if [ -f final.mat ]; then "
        "splice-feats $(cat splice_opts) ark:- ark:- | transform-feats final.mat ark:- ark:out.ark; "
        "else add-deltas $(cat delta_opts) ark:- ark:out.ark; fi",
        tmp_path,
    )
    theirs = dict(read_matrices(f"ark:{tmp_path}/out.ark"))
    for name, frames in zip(stored, front_end.normalise(list(stored.values())), strict=True):
        np.testing.assert_allclose(front_end.expand(frames), theirs[name], atol=1e-4)
