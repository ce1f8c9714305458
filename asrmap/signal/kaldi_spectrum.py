"""Kaldi's frames, windows and mel bins, and the cepstra that are made of them."""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import as_strided

from asrmap.arrays import Floats
from asrmap.signal import spectrum

if TYPE_CHECKING:
    from asrmap.signal.kaldi_features import KaldiAnalysis

# Each takes the angle, from 0 to 2 pi across the frame, and the Blackman coefficient.
WINDOWS: dict[str, Callable[[Floats, float], Floats]] = {
    "povey": lambda angle, _: (0.5 - 0.5 * np.cos(angle)) ** 0.85,
    "hamming": lambda angle, _: 0.54 - 0.46 * np.cos(angle),
    "hanning": lambda angle, _: 0.5 - 0.5 * np.cos(angle),
    "sine": lambda angle, _: np.sin(angle / 2),
    "rectangular": lambda angle, _: np.ones_like(angle),
    "blackman": lambda angle, b: b - 0.5 * np.cos(angle) + (0.5 - b) * np.cos(2 * angle),
}
_PIECE = 8192  # frames; only a piece that passes an end of the samples is copied


def mel_energies(options: "KaldiAnalysis", samples: Floats) -> tuple[Floats, Floats]:
    """(T, mel bins) energies of contiguous float32 samples, and the energy of each frame."""
    size, shift = options.window_size, options.window_shift
    count = (len(samples) - size) // shift + 1 if options.snip_edges else (len(samples) + shift // 2) // shift
    count, origin = max(count, 0), 0 if options.snip_edges else shift // 2 - size // 2
    mel, energy = np.empty((count, options.num_mel_bins), np.float32), np.empty(count, np.float32)
    bank, noise = filter_bank(options), _dither(options.dither, options.fft_size, size) if options.dither else None
    for first in range(0, count, _PIECE):
        frames = _frames(samples, origin + first * shift, min(_PIECE, count - first), size, shift)
        mel[first : first + _PIECE], energy[first : first + _PIECE] = bank.apply(frames, noise)
    return mel, energy


@lru_cache(8)
def filter_bank(options: "KaldiAnalysis") -> spectrum.FilterBank:
    window = WINDOWS[options.window_type](np.linspace(0, 2 * np.pi, options.window_size), options.blackman_coeff)
    bins = spectrum.mel(np.arange(options.fft_size // 2) * options.sample_rate / options.fft_size)
    return spectrum.FilterBank(
        window.astype(np.float32),
        options.fft_size,
        spectrum.triangles(bins, _mel_edges(options)).astype(np.float32),
        options.preemphasis_coefficient,
        remove_mean=options.remove_dc_offset,
        use_power=options.use_power,
        raw_energy=options.raw_energy,
    )


def floored_log(values: Floats) -> Floats:
    """The logarithm, in place."""
    return np.log(np.maximum(values, np.finfo(np.float32).eps, out=values), out=values)


@lru_cache(8)
def cepstral_basis(options: "KaldiAnalysis") -> Floats:
    """(mel bins, cepstra): the cosine transform and the lifter."""
    basis = spectrum.cosines(options.num_mel_bins, options.num_ceps)
    basis[:, 0] /= 1 if options.htk_compat else np.sqrt(2)
    return (basis * spectrum.lifter(options.cepstral_lifter, options.num_ceps)).astype(np.float32)


def plp_cepstra(options: "KaldiAnalysis", mel: Floats) -> Floats:
    centres, count = spectrum.hertz(_mel_edges(options)[1:-1]), options.num_ceps
    cepstra = spectrum.plp(np.maximum(mel, 1e-20), centres, options.compress_factor, options.lpc_order, count)
    cepstra[:, 0] = np.maximum(cepstra[:, 0], 0)
    scale = options.cepstral_scale * spectrum.lifter(options.cepstral_lifter, count)
    return np.ascontiguousarray(cepstra * scale, np.float32)


def _frames(samples: Floats, start: int, count: int, size: int, shift: int) -> Floats:
    """Overlapping frames from sample `start` on. Past their ends, the samples are mirrored."""
    end = start + (count - 1) * shift + size
    piece = samples[max(start, 0) : end]
    if len(piece) < end - start:
        period = 2 * len(samples)
        before, after = (np.arange(*span) % period for span in ((start, min(end, 0)), (max(start, len(samples)), end)))
        head, tail = (samples[np.minimum(index, period - 1 - index)] for index in (before, after))
        piece = np.concatenate([head, piece, tail])
    return as_strided(piece, (count, size), (shift * piece.itemsize, piece.itemsize))


@lru_cache(8)
def _dither(deviation: float, fft_size: int, size: int) -> Floats:
    """Noise for one block of frames. Adding it is also what copies them, so it costs next to nothing."""
    shape = max(4, spectrum.BLOCK_VALUES // fft_size), size
    return np.random.default_rng(0).standard_normal(shape, np.float32) * np.float32(deviation)


def _mel_edges(options: "KaldiAnalysis") -> Floats:
    """The centres of the mel bins, and one point past each end."""
    low, high, warp = options.low_freq, options.highest_frequency, options.vtln_warp
    edges = np.linspace(spectrum.mel(low), spectrum.mel(high), options.num_mel_bins + 2)
    if warp == 1:
        return edges
    upper = options.vtln_high + (options.sample_rate / 2 if options.vtln_high < 0 else 0)
    knees = np.array([options.vtln_low * max(1, warp), upper * min(1, warp)])
    return spectrum.mel(np.interp(spectrum.hertz(edges), [low, *knees, high], [low, *knees / warp, high]))
