"""HTK's MFCC, PLP, FBANK and MELSPEC features with their qualifiers, as HCopy computes them."""

from dataclasses import dataclass, field, fields
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asrmap.arrays import Floats
from asrmap.errors import AsrmapError
from asrmap.signal import spectrum
from asrmap.signal.context import add_deltas, splice
from asrmap.signal.htk_kinds import TICKS, ParameterKind

_LOG_ZERO = -1e10  # HTK's log energy of digital silence


@dataclass(frozen=True)
class HtkAnalysis:
    """HTK's options, with its names, its units (100 ns, Hz) and, but for the first three, its defaults.

    `sample_period` is SOURCERATE where that is not exactly the period of `sample_rate`, and otherwise 0.
    Options that have no effect on this kind are put back to their defaults, so equal features mean equal analyses.
    """

    target_kind: str = "MFCC_0_D_A"
    sample_rate: int = 16000
    target_rate: float = 100000.0
    window_size: float = 256000.0
    sample_period: float = 0.0
    add_dither: float = field(default=0.0, compare=False)
    z_mean_source: bool = False
    preem_coef: float = 0.97
    use_hamming: bool = True
    double_fft: bool = False
    use_power: bool = False
    num_chans: int = 20
    lo_freq: float = -1.0
    hi_freq: float = -1.0
    warp_freq: float = 1.0
    warp_l_cutoff: float = 0.0
    warp_u_cutoff: float = 0.0
    lpc_order: int = 12
    compress_fact: float = 0.33
    num_ceps: int = 12
    cep_lifter: int = 22
    cep_scale: float = 1.0
    raw_energy: bool = True
    e_normalise: bool = True
    e_scale: float = 0.1
    sil_floor: float = 50.0
    delta_window: int = 2
    acc_window: int = 2
    third_window: int = 2
    simple_diffs: bool = False

    def __post_init__(self) -> None:
        try:
            kind = ParameterKind.parse(self.target_kind).in_memory()
        except ValueError as error:
            raise AsrmapError(str(error)) from None
        object.__setattr__(self, "target_kind", str(kind))
        self._check()
        matters = {
            "sample_period": abs(self.sample_period * self.sample_rate - TICKS) > 1e-6,
            "lo_freq": self.lo_freq > 0,
            "warp_l_cutoff warp_u_cutoff": self.warp_freq != 1,
            "lpc_order compress_fact": kind.base == "PLP",
            "num_ceps cep_lifter cep_scale": self._is_cepstral,
            "raw_energy e_normalise": kind.has("E"),
            "e_scale sil_floor": kind.has("E") and self.e_normalise,
            "delta_window simple_diffs": kind.has("D"),
            "acc_window": kind.has("A"),
            "third_window": kind.has("T"),
        }
        idle = {name for names, used in matters.items() if not used for name in names.split()}
        for option in fields(self):
            if option.name in idle:
                object.__setattr__(self, option.name, option.default)

    def _check(self) -> None:
        kind, nyquist = self.kind, self.sample_rate / 2
        if not 1000 <= self.sample_rate <= 768_000:
            raise AsrmapError("SOURCERATE must be the sample period in units of 100 ns, such as 625 for 16000 Hz")
        most_ceps = self.lpc_order if kind.base == "PLP" else self.num_chans
        rules = {
            f"asrmap computes MFCC, PLP, FBANK and MELSPEC, without _V, not {kind}": (
                kind.base in ("MFCC", "PLP", "FBANK", "MELSPEC") and not kind.has("V")
            ),
            f"{kind} is not a kind that HTK has: _T needs _A, _A and _N need _D, and _N needs one of _E and _0": (
                kind.has("T") <= kind.has("A") <= kind.has("D")
                and (not kind.has("N") or (kind.has("D") and kind.has("E0") == 1))
            ),
            "only MFCC and PLP can have _0": self._is_cepstral or not kind.has("0"),
            "TARGETRATE and WINDOWSIZE are in units of 100 ns, and must each be from 1 ms to 0.2 s": all(
                2 * self.period <= time and 1e4 <= time <= 2e6 for time in (self.target_rate, self.window_size)
            ),
            "NUMCHANS must be from 2 to 1000": 2 <= self.num_chans <= 1000,
            "LPCORDER must be from 2 to 1000": kind.base != "PLP" or 2 <= self.lpc_order <= 1000,
            f"NUMCEPS must be from 1 to {most_ceps}": not self._is_cepstral or 1 <= self.num_ceps <= most_ceps,
            "LOFREQ and HIFREQ must rise, and stay within half the sample rate": (
                max(self.lo_freq, 0) < (self.hi_freq if self.hi_freq >= 0 else nyquist) <= nyquist + 1
            ),
            "WARPFREQ must be from 0.5 to 2, with WARPLCUTOFF and WARPUCUTOFF": self.warp_freq == 1
            or (0.5 <= self.warp_freq <= 2 and 0 < self.warp_l_cutoff <= self.warp_u_cutoff),
            "DELTAWINDOW, ACCWINDOW and THIRDWINDOW must be from 1 to 50": all(1 <= n <= 50 for n in self._windows),
        }
        if broken := [rule for rule, kept in rules.items() if not kept]:
            raise AsrmapError(broken[0])

    @property
    def kind(self) -> ParameterKind:
        return ParameterKind.parse(self.target_kind)

    @property
    def period(self) -> float:
        """SOURCERATE."""
        return self.sample_period or TICKS / self.sample_rate

    @property
    def frame_size(self) -> int:
        return int(self.window_size / self.period)

    @property
    def frame_shift(self) -> int:
        return int(self.target_rate / self.period)

    @property
    def frame_period(self) -> float:
        """HTK rounds the shift down to whole samples, so this can be less than TARGETRATE."""
        return self.frame_shift / self.sample_rate

    @property
    def dimension(self) -> int:
        statics = (self.num_ceps if self._is_cepstral else self.num_chans) + self.kind.has("E0")
        return statics * (1 + len(self._windows)) - self.kind.has("N")

    @property
    def _is_cepstral(self) -> bool:
        return self.kind.base in ("MFCC", "PLP")

    @property
    def _windows(self) -> tuple[int, ...]:
        return (self.delta_window, self.acc_window, self.third_window)[: self.kind.has("DAT")]

    def compute(self, samples: Floats) -> Floats:
        if len(samples) < self.frame_size:
            return np.empty((0, self.dimension), np.float32)
        kind, (bank, centres) = self.kind, _filter_bank(self)
        frames = sliding_window_view(np.asarray(samples, np.float32), self.frame_size)[:: self.frame_shift]
        noise = None
        if self.add_dither:
            noise = np.random.default_rng(0).uniform(-1, 1, (128, self.frame_size)) * self.add_dither
        outputs, energy = bank.apply(frames, noise)
        statics = self._spectral(outputs, centres)
        if kind.has("Z"):
            statics -= statics.mean(axis=0, dtype=np.float64)
        blocks = [np.column_stack([statics, self._log_energy(energy)]) if kind.has("E") else statics]
        for window in self._windows:
            blocks.append(self._slope(blocks[-1], window))
        return np.hstack([blocks[0][:, : -1 if kind.has("N") else None], *blocks[1:]], dtype=np.float32)

    def _spectral(self, outputs: Floats, centres: Floats) -> Floats:
        base, count = self.kind.base, self.num_ceps + 1
        if base == "MELSPEC":
            return outputs
        outputs = np.maximum(outputs, 1)
        if base == "FBANK":
            return np.log(outputs)
        if base == "PLP":
            cepstra = spectrum.plp(outputs, centres, self.compress_fact, self.lpc_order, count)
        else:
            cepstra = np.log(outputs) @ spectrum.cosines(self.num_chans, count)
        cepstra *= spectrum.lifter(max(self.cep_lifter, 0), count) * self.cep_scale
        return cepstra[:, [*range(1, count), *[0] * self.kind.has("0")]].astype(np.float32)

    def _log_energy(self, energy: Floats) -> Floats:
        logs = np.log(energy, out=np.full_like(energy, _LOG_ZERO), where=energy > 0)
        if not self.e_normalise:
            return logs
        return 1 - np.minimum(logs.max() - logs, np.float32(self.sil_floor * np.log(10) / 10)) * self.e_scale

    def _slope(self, frames: Floats, window: int) -> Floats:
        width = frames.shape[1]
        if not self.simple_diffs:
            return add_deltas(frames, 1, window)[:, width:]
        neighbours = splice(frames, window, window)
        return (neighbours[:, -width:] - neighbours[:, :width]) / (2 * window)


@lru_cache(8)
def _filter_bank(options: HtkAnalysis) -> tuple[spectrum.FilterBank, Floats]:
    """The bank, and its channels' centres in hertz."""
    size = (1 << (options.frame_size - 1).bit_length()) << options.double_fft
    rate = TICKS / int(options.period)  # HTK drops the period's fraction here, and only here
    low, high = max(options.lo_freq, 0), options.hi_freq if options.hi_freq >= 0 else rate / 2
    edges = np.linspace(spectrum.mel(low), spectrum.mel(high), options.num_chans + 2)
    if options.warp_freq != 1:
        knees = np.array([options.warp_l_cutoff, options.warp_u_cutoff]) * 2 / (1 + 1 / options.warp_freq)
        edges = spectrum.mel(
            np.interp(spectrum.hertz(edges), [low, *knees, high], [low, *knees / options.warp_freq, high])
        )
    weights = spectrum.triangles(spectrum.mel(np.arange(size // 2) * rate / size), edges).astype(np.float32)
    weights[: int(low * size / rate + 1.5)] = weights[int(high * size / rate + 0.5) :] = 0
    window = (np.hamming if options.use_hamming else np.ones)(options.frame_size).astype(np.float32)
    flags = options.z_mean_source, options.use_power, options.raw_energy
    return spectrum.FilterBank(window, size, weights, max(options.preem_coef, 0), *flags), spectrum.hertz(edges[1:-1])
