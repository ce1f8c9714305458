"""STRAIGHT analysis and synthesis at 200 frames a second, with the spectral envelope as mel cepstra.

The cepstra are scaled so that `DECIBELS` times their Euclidean distance is the usual mel-cepstral distortion:
the root mean square difference of the filters' levels, in dB.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import numpy as np

from asrmap.arrays import Bools, Floats
from asrmap.errors import UtteranceError
from asrmap.signal.spectrum import hertz, mel

FRAME_PERIOD = 0.005
RATES = (8000, 16000)
FILTERS = 25
PITCH_RANGE = (50.0, 500.0)
DECIBELS = 10 * np.sqrt(2) / np.log(10)
SPEECH_RANGE_DB = 30.0  # below an utterance's loud frames; anything quieter is a pause
SHORTEST_SECONDS = 0.2
PIECE_FRAMES = 3000  # STRAIGHT holds whole spectrograms, so a longer recording is taken in pieces
FULL_SCALE = 32768.0


@dataclass(frozen=True, eq=False)
class Speech:
    """An utterance's F0 in Hz (T,), 0 where it is unvoiced, and its cepstra (T, FILTERS). Frame t is at t * 5 ms."""

    f0: Floats
    cepstra: Floats

    @property
    def shape(self) -> Floats:
        """The cepstra without the gain."""
        return self.cepstra[:, 1:]

    @cached_property
    def level(self) -> Floats:
        """Each frame's energy in dB, against the utterance's loud frames."""
        decibels = 10 * np.log10(np.exp(2 * self.cepstra @ cosines()).sum(axis=1))
        return decibels - np.percentile(decibels, 95)

    @property
    def speaking(self) -> Bools:
        return self.level > -SPEECH_RANGE_DB

    def span(self, margin: int = 0) -> slice:
        return span_of(self.speaking, margin)

    def trimmed(self, margin: int = 0) -> "Speech":
        return Speech(self.f0[self.span(margin)], self.cepstra[self.span(margin)])


def span_of(speaking: Bools, margin: int = 0) -> slice:
    """The frames without the silence at each end, but for `margin` of them."""
    first, last = np.flatnonzero(speaking)[[0, -1]]
    return slice(max(0, first - margin), last + 1 + margin)


def analyse(samples: Floats, rate: int) -> Speech:
    import pylstraight

    if len(samples) < SHORTEST_SECONDS * rate:
        raise UtteranceError(f"lasts {len(samples) / rate:.2f} s, and STRAIGHT needs {SHORTEST_SECONDS} s")
    if np.ptp(samples) < 1:
        raise UtteranceError("is silent")
    pitches, cepstra = [], []
    for _, wave in _pieces(samples, rate):
        f0 = pylstraight.extract_f0(wave, rate, f0_range=PITCH_RANGE, seed=0)
        envelope = pylstraight.extract_sp(wave, rate, f0, seed=0)
        count = len(wave) // _hop(rate)
        pitches.append(_fitted(f0, count))
        cepstra.append(_fitted(to_cepstra(envelope, rate), count))
    return Speech(np.concatenate(pitches), np.concatenate(cepstra))


def synthesise(speech: Speech, samples: Floats, original: Speech, rate: int) -> Floats:
    """`speech` as audio, with the aperiodicity and the power in each frame of the recording that it was made from."""
    import pylstraight

    pieces = []
    for frames, wave in _pieces(samples, rate):
        aperiodicity = _fitted(pylstraight.extract_ap(wave, rate, original.f0[frames], seed=0), len(speech.f0[frames]))
        envelope, before = (to_envelope(one.cepstra[frames], rate, aperiodicity.shape[1]) for one in (speech, original))
        envelope *= np.linalg.norm(before, axis=1, keepdims=True) / np.linalg.norm(envelope, axis=1, keepdims=True)
        made = pylstraight.synthesize(speech.f0[frames], aperiodicity, envelope, rate, seed=0)
        pieces.append(np.pad(made[: len(wave)], (0, max(0, len(wave) - len(made)))))
    audio = np.concatenate(pieces)
    return audio * FULL_SCALE / max(1.0, np.abs(audio).max() / 0.99)


def to_cepstra(envelope: Floats, rate: int) -> Floats:
    """From (T, bins) amplitudes."""
    return _log_levels(envelope, _triangles(rate, envelope.shape[1])) @ np.linalg.inv(cosines())


def to_envelope(cepstra: Floats, rate: int, bins: int) -> Floats:
    """Smooth (T, bins) amplitudes that have these cepstra.

    Interpolating between the filters blurs the formants a second time, so the levels are corrected for that.
    """
    triangles, wanted = _triangles(rate, bins), cepstra @ cosines()
    levels = wanted.copy()
    for _ in range(3):
        levels += wanted - _log_levels(np.exp(levels @ triangles), triangles)
    return np.exp(levels @ triangles)


def frequency_warp(factor: float, rate: int) -> Floats:
    """The matrix that multiplies cepstra on the right to scale every formant by `factor`."""
    centres = _centres(rate)
    places = np.interp(mel(centres / factor), mel(centres), np.arange(FILTERS))
    return _cosines_at(places) @ np.linalg.inv(cosines())


@cache
def cosines() -> Floats:
    """The matrix that takes cepstra to the filters' log amplitudes."""
    return _cosines_at(np.arange(float(FILTERS)))


def _cosines_at(places: Floats) -> Floats:
    return np.cos(np.outer(np.arange(FILTERS), places + 0.5) * np.pi / FILTERS)


def _centres(rate: int) -> Floats:
    return hertz(np.linspace(0, mel(rate / 2), FILTERS + 2)[1:-1])


@cache
def _triangles(rate: int, bins: int) -> Floats:
    """(FILTERS, bins) weights that sum to 1 in each bin: the first and last filter stay flat to the edge."""
    mels = mel(np.linspace(0, rate / 2, bins))
    return np.array([np.interp(mels, mel(_centres(rate)), unit) for unit in np.eye(FILTERS)])


def _log_levels(envelope: Floats, triangles: Floats) -> Floats:
    return 0.5 * np.log(np.square(envelope) @ triangles.T / triangles.sum(axis=1) + 1e-14)


def _hop(rate: int) -> int:
    return round(rate * FRAME_PERIOD)


def _fitted(frames: Floats, count: int) -> Floats:
    return frames.take(np.arange(count), axis=0, mode="clip")


def _pieces(samples: Floats, rate: int) -> list[tuple[slice, Floats]]:
    """The frames and the waveform of each piece. Cuts fall at the quietest moments."""
    hop, cuts = _hop(rate), [0]
    count = len(samples) // hop
    energy = np.convolve(samples[: count * hop].reshape(count, hop).var(axis=1), np.ones(10), "same")
    while count - cuts[-1] > PIECE_FRAMES:
        earliest = cuts[-1] + PIECE_FRAMES // 3
        cuts.append(earliest + int(energy[earliest : earliest + PIECE_FRAMES // 2].argmin()))
    # Noise far below the last bit: STRAIGHT divides by zero in digital silence.
    wave = (samples + np.random.default_rng(0).normal(0, 0.01, len(samples))) / FULL_SCALE
    return [(slice(a, b), wave[a * hop : b * hop if b < count else None]) for a, b in pairwise([*cuts, count])]
