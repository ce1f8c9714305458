"""Kaldi's analyses: what compute-mfcc-feats, compute-fbank-feats and compute-plp-feats give, and pitch beside it."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from asrmap.arrays import Floats
from asrmap.errors import AsrmapError
from asrmap.signal.kaldi_pitch import KaldiPitch
from asrmap.signal.kaldi_spectrum import WINDOWS, cepstral_basis, filter_bank, floored_log, mel_energies, plp_cepstra


@dataclass(frozen=True)
class KaldiAnalysis:
    """Kaldi's options, with its names, units (ms, Hz) and MFCC defaults. `sample_rate` is its sample-frequency.

    Dither is the same noise in every run, and no part of what makes two analyses equal.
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
    vtln_warp: float = 1.0
    vtln_low: float = 100.0
    vtln_high: float = -500.0
    use_energy: bool = True
    energy_floor: float = 0.0
    raw_energy: bool = True
    htk_compat: bool = False
    subtract_mean: bool = False
    num_ceps: int = 13
    cepstral_lifter: float = 22.0
    use_log_fbank: bool = True
    use_power: bool = True
    lpc_order: int = 12
    compress_factor: float = 0.33333
    cepstral_scale: float = 1.0
    pitch: KaldiPitch | None = None

    def __post_init__(self) -> None:
        most_ceps = {"mfcc": self.num_mel_bins, "plp": self.lpc_order + 1}.get(self.kind, self.num_ceps)
        rules = {
            "sample-frequency must be from 1000 to 768000": 1000 <= self.sample_rate <= 768_000,
            "frame-length and frame-shift must be from 1 to 1000 milliseconds": (
                1 <= self.frame_length <= 1000 and 1 <= self.frame_shift <= 1000
            ),
            f"window-type must be one of {', '.join(WINDOWS)}": self.window_type in WINDOWS,
            "preemphasis-coefficient must be from 0 to 1": 0 <= self.preemphasis_coefficient <= 1,
            "num-mel-bins must be from 3 to 512": 3 <= self.num_mel_bins <= 512,
            "lpc-order must be from 1 to 128": 1 <= self.lpc_order <= 128,
            f"num-ceps must be from 1 to {most_ceps}": 1 <= self.num_ceps <= most_ceps,
            "low-freq and high-freq must rise, from 0 to half the sample-frequency": (
                0 <= self.low_freq < self.highest_frequency <= self.sample_rate / 2
            ),
            "vtln-warp must be from 0.5 to 2": 0.5 <= self.vtln_warp <= 2,
        }
        if broken := [rule for rule, kept in rules.items() if not kept]:
            raise AsrmapError(broken[0])
        if not 2 <= self.window_size <= 1 << 15:
            raise AsrmapError(f"frame-length makes a frame of {self.window_size} samples; it must have 2 to 32768")
        if not filter_bank(self).weights.any(axis=0).all():
            raise AsrmapError("num-mel-bins is too large for the frame-length: some bins would be empty")

    @property
    def window_size(self) -> int:
        return int(self.sample_rate * 0.001 * float(np.float32(self.frame_length)))

    @property
    def window_shift(self) -> int:
        return int(self.sample_rate * 0.001 * float(np.float32(self.frame_shift)))

    @property
    def fft_size(self) -> int:
        return 1 << (self.window_size - 1).bit_length() if self.round_to_power_of_two else self.window_size

    @property
    def highest_frequency(self) -> float:
        return self.high_freq if self.high_freq > 0 else self.sample_rate / 2 + self.high_freq

    @property
    def frame_period(self) -> float:
        return self.window_shift / self.sample_rate

    @property
    def dimension(self) -> int:
        spectral = self.num_mel_bins + self.use_energy if self.kind == "fbank" else self.num_ceps
        return spectral + (self.pitch.dimension if self.pitch else 0)

    @property
    def unnormalised(self) -> int:
        """How many values at the end of a frame the normalisation by speaker is to leave alone."""
        return self.pitch.dimension if self.pitch and not self.pitch.normalised else 0

    def compute(self, samples: Floats) -> Floats:
        samples = np.ascontiguousarray(samples, np.float32)
        mel, energy = mel_energies(self, samples)
        if not len(mel):
            return np.empty((0, self.dimension), np.float32)
        frames: Floats
        if self.kind == "mfcc":
            frames = floored_log(mel) @ cepstral_basis(self)
        elif self.kind == "plp":
            frames = plp_cepstra(self, mel)
        else:
            frames = floored_log(mel) if self.use_log_fbank else mel
            frames = np.column_stack([energy, frames]) if self.use_energy else frames
        if self.use_energy:
            frames[:, 0] = floored_log(np.maximum(energy, self.energy_floor))
        if self.htk_compat and (self.kind != "fbank" or self.use_energy):
            frames = np.roll(frames, -1, axis=1)
        if self.subtract_mean:
            frames -= frames.mean(axis=0, dtype=np.float64)
        if self.pitch:
            pitch = self.pitch.compute(samples, self.sample_rate)
            frames = np.hstack([frames[: len(pitch)], pitch[: len(frames)]])  # cut to the shorter, as paste-feats does
        return frames
