"""Kaldi's pitch features: compute-kaldi-pitch-feats, then process-kaldi-pitch-feats.

Ghahremani et al., "A pitch extraction algorithm tuned for automatic speech recognition" (2014).
"""

from dataclasses import dataclass, field

import numpy as np

from asrmap.arrays import Floats
from asrmap.errors import AsrmapError
from asrmap.signal.context import add_deltas


@dataclass(frozen=True)
class KaldiPitch:
    """The options of the two programs, with their names and defaults.

    `normalised` says whether normalisation by speaker covers these values: in Kaldi's recipes it does, in MFA not.
    """

    frame_length: float = 25.0
    frame_shift: float = 10.0
    snip_edges: bool = True
    preemphasis_coefficient: float = 0.0
    min_f0: float = 50.0
    max_f0: float = 400.0
    soft_min_f0: float = 10.0
    penalty_factor: float = 0.1
    lowpass_cutoff: float = 1000.0
    resample_frequency: int = 4000
    delta_pitch: float = 0.005
    nccf_ballast: float = 7000.0
    lowpass_filter_width: int = 1
    upsample_filter_width: int = 5
    pitch_scale: float = 2.0
    pov_scale: float = 2.0
    pov_offset: float = 0.0
    delta_pitch_scale: float = 10.0
    delta_pitch_noise_stddev: float = field(default=0.005, compare=False)
    normalization_left_context: int = 75
    normalization_right_context: int = 75
    delta_window: int = 2
    add_pov_feature: bool = True
    add_normalized_log_pitch: bool = True
    add_delta_pitch: bool = True
    add_raw_log_pitch: bool = False
    normalised: bool = True

    def __post_init__(self) -> None:
        limits = {
            "frame_length": (1, 1000),
            "frame_shift": (1, 1000),
            "resample_frequency": (1000, 16000),
            "lowpass_cutoff": (100, self.resample_frequency / 2),
            "min_f0": (10, self.max_f0),
            "max_f0": (self.min_f0, self.resample_frequency / 2),
            "delta_pitch": (0.001, 1),
            "penalty_factor": (1e-6, 1e6),
            "nccf_ballast": (0, 1e12),
            "lowpass_filter_width": (1, 32),
            "upsample_filter_width": (1, 32),
            "delta_window": (1, 100),
            "normalization_left_context": (0, 1 << 30),
            "normalization_right_context": (0, 1 << 30),
        }
        for name, (least, most) in limits.items():
            if not least <= getattr(self, name) <= most:
                raise AsrmapError(f"the pitch option {name.replace('_', '-')} must be from {least:g} to {most:g}")
        if not self.dimension:
            raise AsrmapError("the pitch options add no feature; set one of the add-... options")

    @property
    def dimension(self) -> int:
        return self.add_pov_feature + self.add_normalized_log_pitch + self.add_delta_pitch + self.add_raw_log_pitch

    def compute(self, samples: Floats, sample_rate: int) -> Floats:
        """(T, dimension): voicing, log pitch less its local mean, its slope, and log pitch: those that are added."""
        from asrmap.signal.pitch_tracker import track_pitch

        correlation, pitch = track_pitch(self, samples, sample_rate)
        correlation, log_pitch, columns = correlation.clip(-1, 1), np.log(pitch), []
        if self.add_pov_feature:
            columns.append(self.pov_scale * ((1.0001 - correlation) ** 0.15 - 1) + self.pov_offset)
        if self.add_normalized_log_pitch:
            voiced = _voicing_probability(np.abs(correlation))
            columns.append(self.pitch_scale * (log_pitch - self._nearby(voiced * log_pitch) / self._nearby(voiced)))
        if self.add_delta_pitch:
            noise = np.random.default_rng(0).normal(size=len(pitch)) * self.delta_pitch_noise_stddev
            slope = add_deltas(log_pitch[:, None], 1, self.delta_window)[:, 1]
            columns.append(self.delta_pitch_scale * (slope + noise))
        if self.add_raw_log_pitch:
            columns.append(log_pitch)
        return np.column_stack(columns).astype(np.float32)

    def _nearby(self, values: Floats) -> Floats:
        """The sum over each frame's normalisation window."""
        sums, frame = np.concatenate([[0], np.cumsum(values)]), np.arange(len(values))
        last, first = frame + self.normalization_right_context + 1, frame - self.normalization_left_context
        return sums.take(last, mode="clip") - sums.take(first, mode="clip")


def _voicing_probability(correlation: Floats) -> Floats:
    odds = 4.8 * correlation - 5.2 - 2 * np.exp(-10 * correlation)
    odds += 5.4 * np.exp(7.5 * (correlation - 1)) + 4.2 * np.exp(20 * (correlation - 1))
    return 1 / (1 + np.exp(-odds))
