"""Kaldi's analyses, as compute-mfcc-feats and compute-fbank-feats do them."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from asrmap.arrays import Floats
from asrmap.errors import AsrmapError

_BLOCK_VALUES = 1 << 16  # frames are analysed in blocks that stay in the processor's cache
_EPSILON = np.finfo(np.float32).eps


@dataclass(frozen=True)
class KaldiAnalysis:
    """Kaldi's options, with its names, units (milliseconds, hertz) and defaults; `sample_rate` is its sample-frequency.

    Dither is the same noise in every run, so it is no part of what makes two analyses equal.
    """

    kind: Literal["mfcc", "fbank", "plp"] = "mfcc"
    sample_rate: int = 16000
    frame_length: float = 25.0
    frame_shift: float = 10.0
    dither: float = field(default=1.0, compare=False)
    preemphasis_coefficient: float = 0.97
    remove_dc_offset: bool = True
    window_type: str = "povey"
    blackman_coeff: float = 0.42
    round_to_power_of_two: bool = True
    snip_edges: bool = True
    num_mel_bins: int = 23
    low_freq: float = 20.0
    high_freq: float = 0.0
    num_ceps: int = 13
    use_energy: bool = True
    energy_floor: float = 0.0
    raw_energy: bool = True
    cepstral_lifter: float = 22.0
    htk_compat: bool = False

    @property
    def window_size(self) -> int:
        return int(self.sample_rate * 0.001 * float(np.float32(self.frame_length)))

    @property
    def window_shift(self) -> int:
        return int(self.sample_rate * 0.001 * float(np.float32(self.frame_shift)))

    @property
    def frame_period(self) -> float:
        return self.window_shift / self.sample_rate

    @property
    def dimension(self) -> int:
        return self.num_ceps

    def compute(self, samples: Floats) -> Floats:
        size, shift = self.window_size, self.window_shift
        samples = np.ascontiguousarray(samples, np.float32)
        count = (len(samples) - size) // shift + 1 if self.snip_edges else (len(samples) + shift // 2) // shift
        if count <= 0:
            return np.empty((0, self.dimension), np.float32)
        if not self.snip_edges:
            samples = np.pad(samples, size, "symmetric")[size + shift // 2 - size // 2 :]
        frames = as_strided(samples, (count, size), (4 * shift, 4))
        padded = 1 << (size - 1).bit_length()
        x = frames + np.random.default_rng(0).standard_normal(frames.shape, np.float32) * np.float32(self.dither)
        x -= x.mean(1, keepdims=True)
        energy = np.log(np.maximum(np.einsum("ij,ij->i", x, x), _EPSILON))
        x[:, 1:] -= np.float32(self.preemphasis_coefficient) * x[:, :-1]
        x *= np.hanning(size) ** 0.85
        power = np.abs(np.fft.rfft(x, padded)[:, :-1]) ** 2
        high = self.high_freq if self.high_freq > 0 else self.sample_rate / 2 + self.high_freq
        edges = np.linspace(np.log1p(self.low_freq / 700), np.log1p(high / 700), self.num_mel_bins + 2)
        mel = np.log1p(np.arange(padded // 2) * self.sample_rate / padded / 700)
        bank = np.maximum(0, 1 - np.abs(mel[:, None] - edges[1:-1]) / (edges[1] - edges[0]))
        n, k = self.num_mel_bins, np.arange(self.num_ceps)
        dct = np.cos(np.pi / n * (np.arange(n)[:, None] + 0.5) * k) * np.sqrt(np.where(k, 2, 1) / n)
        dct *= 1 + self.cepstral_lifter / 2 * np.sin(np.pi * k / self.cepstral_lifter)
        result = (np.log(np.maximum(power @ bank, _EPSILON)) @ dct).astype(np.float32)
        if self.use_energy:
            result[:, 0] = energy
        return result
