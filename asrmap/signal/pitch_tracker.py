"""The tracker behind Kaldi's pitch features: the smoothest path through normalised cross-correlations."""

import math
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from asrmap.arrays import Floats, Ints
from asrmap.jit import kernel, summing_kernel

if TYPE_CHECKING:
    from asrmap.signal.kaldi_pitch import KaldiPitch

# A long recording is searched in pieces, each with a margin in which the path settles. In frames.
_PIECE, _MARGIN = 20_000, 2_000


def track_pitch(options: "KaldiPitch", samples: Floats, sample_rate: int) -> tuple[Floats, Floats]:
    """For each frame, voiced or not: the correlation at its pitch period, and its pitch in hertz."""
    rate = options.resample_frequency
    size, shift = int(rate * options.frame_length / 1000), int(rate * options.frame_shift / 1000)
    signal = _downsample(samples, *_lowpass(options, sample_rate), -(-len(samples) * rate // sample_rate))
    if len(signal) < size:
        return np.empty(0), np.empty(0)
    count = (len(signal) - size) // shift + 1 if options.snip_edges else int(len(signal) / shift + 0.5)
    periods, first_lag, interpolation = _periods(options)
    reach = size + first_lag + len(interpolation) - 1
    starts = np.arange(count) * shift + (0 if options.snip_edges else shift // 2 - reach // 2)
    ballast = (float(signal.var()) * size) ** 2 * options.nccf_ballast
    gain = (interpolation * (1 - options.soft_min_f0 * periods)).astype(np.float32)
    penalty = options.penalty_factor * math.log1p(options.delta_pitch) ** 2
    correlation, pitch = np.empty(count), np.empty(count)
    for first in range(0, count, _PIECE):
        before = min(first, _MARGIN)
        piece = starts[first - before : first + _PIECE + _MARGIN]
        plain, damped = _correlate(signal, piece, size, first_lag, reach, options.preemphasis_coefficient, ballast)
        kept = slice(before, before + _PIECE)
        path = _best_path(damped @ gain, penalty)[kept]
        correlation[first : first + _PIECE] = np.vecdot(plain[kept], interpolation.T[path])
        pitch[first : first + _PIECE] = 1 / periods[path]
    return correlation, pitch


def _windowed_sinc(seconds: Floats, cutoff: float, zeros: int) -> Floats:
    phase = 2 * cutoff * seconds
    return np.where(np.abs(phase) < zeros, cutoff * (1 + np.cos(np.pi * phase / zeros)) * np.sinc(phase), 0)


@lru_cache(8)
def _lowpass(options: "KaldiPitch", sample_rate: int) -> tuple[Floats, Ints, int]:
    """For each output of a cycle, its taps and the input that the first one meets; and the inputs in a cycle."""
    common = math.gcd(sample_rate, options.resample_frequency)
    centres = np.arange(options.resample_frequency // common) * sample_rate / options.resample_frequency
    half = options.lowpass_filter_width / (2 * options.lowpass_cutoff) * sample_rate
    firsts = np.ceil(centres - half).astype(np.int64)
    seconds = (np.arange(int(2 * half) + 1) + (firsts - centres)[:, None]) / sample_rate
    taps = _windowed_sinc(seconds, options.lowpass_cutoff, options.lowpass_filter_width) / sample_rate
    return taps.astype(np.float32), firsts, sample_rate // common


@lru_cache(8)
def _periods(options: "KaldiPitch") -> tuple[Floats, int, Floats]:
    """The candidate periods in seconds, the first lag that is measured, and (lags, periods) weights between them."""
    rate, width = options.resample_frequency, options.upsample_filter_width
    steps = int(math.log(options.max_f0 / options.min_f0) / math.log1p(options.delta_pitch)) + 1
    periods = (1 + options.delta_pitch) ** np.arange(steps) / options.max_f0
    first, last = math.ceil(rate / options.max_f0 - width / 2), math.floor(rate / options.min_f0 + width / 2)
    lags = np.arange(max(first, 0), last + 1)
    return periods, int(lags[0]), _windowed_sinc(periods - lags[:, None] / rate, rate / 2, width) / rate


@summing_kernel
def _downsample(samples: Floats, taps: Floats, firsts: Ints, cycle: int, count: int) -> Floats:
    result = np.empty(count, np.float32)
    for n in range(count):
        phase = n % len(taps)
        start, total = firsts[phase] + n // len(taps) * cycle, np.float32(0)
        for k in range(max(0, -start), min(taps.shape[1], len(samples) - start)):
            total += taps[phase, k] * samples[start + k]
        result[n] = total
    return result


@summing_kernel
def _correlate(
    signal: Floats, starts: Ints, size: int, first_lag: int, reach: int, preemphasis: float, ballast: float
) -> tuple[Floats, Floats]:
    """(frames, lags) normalised cross-correlations: plain, and damped by the ballast where the signal is weak."""
    lags = reach - size - first_lag + 1
    plain, damped = np.zeros((len(starts), lags), np.float32), np.zeros((len(starts), lags), np.float32)
    window, energies = np.empty(reach, np.float32), np.zeros(reach + 1)
    for t in range(len(starts)):
        previous, total = 0.0, 0.0
        for i in range(reach):
            value = signal[starts[t] + i] if 0 <= starts[t] + i < len(signal) else 0.0
            window[i] = value - preemphasis * (previous if i else value)
            previous, total = value, total + (window[i] if i < size else 0.0)
        for i in range(reach):
            window[i] -= total / size
            energies[i + 1] = energies[i] + float(window[i]) ** 2
        for k in range(lags):
            shifted, product = window[first_lag + k :], np.float32(0)
            for i in range(size):
                product += window[i] * shifted[i]
            norm = energies[size] * (energies[first_lag + k + size] - energies[first_lag + k])
            if norm > 0:
                plain[t, k], damped[t, k] = product / math.sqrt(norm), product / math.sqrt(norm + ballast)
    return plain, damped


@kernel
def _best_path(gains: Floats, penalty: float) -> Ints:
    """Viterbi, where a step from i to j costs `penalty * (i - j) ** 2`.

    The best predecessors lie on a lower convex hull, so a frame takes time linear in the number of states.
    """
    frames, states = gains.shape
    back, hull = np.empty((frames, states), np.int16), np.empty(states, np.int64)
    cost, height = np.zeros(states), np.empty(states)
    for t in range(frames):
        top = 0
        for j in range(states):
            h = cost[j] + penalty * j * j
            while top > 1 and (h - height[top - 1]) * (hull[top - 1] - hull[top - 2]) <= (
                height[top - 1] - height[top - 2]
            ) * (j - hull[top - 1]):
                top -= 1
            hull[top], height[top] = j, h
            top += 1
        k = 0
        for j in range(states):
            while k + 1 < top and height[k + 1] - height[k] < 2 * penalty * j * (hull[k + 1] - hull[k]):
                k += 1
            back[t, j] = hull[k]
            cost[j] = height[k] + penalty * j * (j - 2 * hull[k]) - gains[t, j]
    path, state = np.empty(frames, np.int64), 0
    for j in range(states):
        state = j if cost[j] < cost[state] else state
    for t in range(frames - 1, -1, -1):
        path[t], state = state, back[t, state]
    return path
