"""Kaldi's mel spectrum, and the cepstra that are made of it."""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import as_strided

from asrmap.arrays import Floats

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
_BLOCK_VALUES = 1 << 16  # frames are analysed in blocks that stay in the processor's cache


def mel_energies(options: "KaldiAnalysis", samples: Floats) -> tuple[Floats, Floats]:
    """(T, mel bins) energies of contiguous float32 samples, and the energy of each frame if it is to be used."""
    size, shift = options.window_size, options.window_shift
    count = (len(samples) - size) // shift + 1 if options.snip_edges else (len(samples) + shift // 2) // shift
    count, origin = max(count, 0), 0 if options.snip_edges else shift // 2 - size // 2
    mel, energy = np.empty((count, options.num_mel_bins), np.float32), np.zeros(count, np.float32)
    window, bank = _window_and_bank(options)
    noise = _dither(options.dither, max(4, _BLOCK_VALUES // options.fft_size), size)
    rows = min(count, len(noise))
    raw, emphasised = np.empty((2, rows, size), np.float32)
    padded = np.zeros((rows, options.fft_size), np.float32)
    averager, coefficient = np.full(size, 1 / size, np.float32), np.float32(options.preemphasis_coefficient)
    for first in range(0, count, len(noise)):
        n = min(rows, count - first)
        block, x, y = slice(first, first + n), raw[:n], emphasised[:n]
        np.add(_frames(samples, origin + first * shift, n, size, shift), noise[:n], out=x)
        if options.remove_dc_offset:
            x -= (x @ averager)[:, None]
        # Pre-emphasis runs over the block as one row; each frame's first sample is then put right.
        np.multiply(x.ravel()[:-1], -coefficient, out=y.ravel()[1:])
        y[:, 0] = x[:, 0] * -coefficient
        y += x
        np.multiply(y, window, out=padded[:n, :size])
        if options.use_energy:
            measured = x if options.raw_energy else padded[:n]
            np.vecdot(measured, measured, out=energy[block])
        # With a norm, NumPy keeps to single precision. The bank undoes the scaling.
        squares = np.fft.rfft(padded[:n], norm="forward").view(np.float32)
        np.square(squares, out=squares)
        power = squares[:, 0:-2:2] + squares[:, 1:-2:2]
        np.matmul(power if options.use_power else np.sqrt(power), bank, out=mel[block])
    return mel, energy


def floored_log(values: Floats) -> Floats:
    """The logarithm, in place."""
    return np.log(np.maximum(values, np.finfo(np.float32).eps, out=values), out=values)


def mel_bank(options: "KaldiAnalysis") -> Floats:
    """(FFT bins below the Nyquist frequency, mel bins) triangular weights."""
    edges = _mel_edges(options)
    mel = np.log1p(np.arange(options.fft_size // 2) * options.sample_rate / options.fft_size / 700)[:, None]
    rising, falling = (mel - edges[:-2]) / np.diff(edges)[:-1], (edges[2:] - mel) / np.diff(edges)[1:]
    return np.maximum(0, np.minimum(rising, falling))


@lru_cache(8)
def cepstral_basis(options: "KaldiAnalysis") -> Floats:
    """(mel bins, cepstra): the cosine transform and the lifter."""
    bins, order = options.num_mel_bins, np.arange(options.num_ceps)
    scale = np.sqrt(np.where((order > 0) | options.htk_compat, 2, 1) / bins)
    return (np.cos(np.pi / bins * np.outer(np.arange(bins) + 0.5, order)) * scale * _lifter(options)).astype(np.float32)


def plp_cepstra(options: "KaldiAnalysis", mel: Floats) -> Floats:
    """Perceptual linear prediction (Hermansky, 1990). The first value is the log of the prediction error."""
    order, steps = options.lpc_order, options.num_mel_bins + 1
    square = (700 * np.expm1(_mel_edges(options)[1:-1])) ** 2
    loudness = (square / (square + 1.6e5)) ** 2 * (square + 1.44e6) / (square + 9.61e6)
    auditory = (np.maximum(mel, 1e-20) * loudness) ** options.compress_factor
    basis = np.cos(np.pi / steps * np.outer(np.arange(order + 1), np.arange(steps + 1))) / steps
    basis[:, [1, -2]] += basis[:, [0, -1]] / 2  # the first and last bin stand for the ends of the spectrum too
    correlation = basis[:, 1:-1] @ auditory.T
    error, predictor = correlation[0].copy(), np.zeros((order, len(mel)))
    for i in range(order):  # Levinson and Durbin's recursion, on all frames at once
        reflection = (correlation[i + 1] + (predictor[:i] * correlation[i:0:-1]).sum(axis=0)) / error
        error *= np.maximum(1 - reflection**2, 1e-5)
        predictor[:i] -= reflection * predictor[:i][::-1]
        predictor[i] = -reflection
    cepstra = np.empty((options.num_ceps, len(mel)))
    cepstra[0] = np.maximum(np.log(error), 0)
    for i in range(1, options.num_ceps):
        cepstra[i] = -predictor[i - 1] - np.arange(i - 1, 0, -1) / i @ (predictor[: i - 1] * cepstra[i - 1 : 0 : -1])
    return np.ascontiguousarray(cepstra.T * _lifter(options) * options.cepstral_scale, np.float32)


def _frames(samples: Floats, start: int, count: int, size: int, shift: int) -> Floats:
    """Overlapping frames, as a view where they lie within the samples. Past the ends, those are mirrored."""
    end = start + (count - 1) * shift + size
    if start >= 0 and end <= len(samples):
        piece = samples[start:end]
    else:
        index = np.arange(start, end)
        for edge in (index[: max(0, -start)], index[max(0, len(samples) - start) :]):
            edge %= 2 * len(samples)
            np.minimum(edge, 2 * len(samples) - 1 - edge, out=edge)
        piece = samples[index]
    return as_strided(piece, (count, size), (shift * piece.itemsize, piece.itemsize))


@lru_cache(8)
def _dither(deviation: float, count: int, size: int) -> Floats:
    """Noise for a block of frames. Adding it is also what copies them, so it costs nothing."""
    return np.random.default_rng(0).standard_normal((count, size), np.float32) * np.float32(deviation)


@lru_cache(8)
def _window_and_bank(options: "KaldiAnalysis") -> tuple[Floats, Floats]:
    window = WINDOWS[options.window_type](np.linspace(0, 2 * np.pi, options.window_size), options.blackman_coeff)
    unscale = float(options.fft_size) ** (2 if options.use_power else 1)
    return window.astype(np.float32), (mel_bank(options) * unscale).astype(np.float32)


def _mel_edges(options: "KaldiAnalysis") -> Floats:
    """The centres of the mel bins and one point past each end, as log(1 + f / 700)."""
    low, high, warp = options.low_freq, options.highest_frequency, options.vtln_warp
    edges = np.linspace(np.log1p(low / 700), np.log1p(high / 700), options.num_mel_bins + 2)
    if warp == 1:
        return edges
    upper = options.vtln_high + (options.sample_rate / 2 if options.vtln_high < 0 else 0)
    knees = np.array([options.vtln_low * max(1, warp), upper * min(1, warp)])
    return np.log1p(np.interp(700 * np.expm1(edges), [low, *knees, high], [low, *knees / warp, high]) / 700)


def _lifter(options: "KaldiAnalysis") -> Floats:
    lifter = options.cepstral_lifter
    return 1 + lifter / 2 * np.sin(np.pi * np.arange(options.num_ceps) / (lifter or 1))
