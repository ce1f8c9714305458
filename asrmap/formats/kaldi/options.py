"""A Kaldi model's front end: mfcc.conf, pitch.conf, cmvn_opts, delta_opts, splice_opts and final.mat."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from asrmap.errors import AsrmapError, InputError
from asrmap.formats.kaldi.settings import defaults_of, read_settings, write_settings
from asrmap.formats.kaldi.stream import BINARY, pack_array, read_matrix
from asrmap.signal.front_end import Analysis, FrontEnd
from asrmap.signal.kaldi_features import KaldiAnalysis
from asrmap.signal.kaldi_pitch import KaldiPitch

if TYPE_CHECKING:
    from asrmap.signal.htk_features import HtkAnalysis

MOST_CONTEXT = 50  # frames on one side, for splicing and deltas

# The options that only some of the three programs have.
_OWN_OPTIONS = {
    "mfcc": {"num_ceps", "cepstral_lifter"},
    "plp": {"num_ceps", "cepstral_lifter", "lpc_order", "compress_factor", "cepstral_scale"},
    "fbank": {"use_log_fbank", "use_power"},
}
# Options that say how a program is run, and not what a frame holds.
_NO_EFFECT = {
    *("allow_downsample", "allow_upsample", "channel", "debug_mel", "max_feature_vectors", "min_duration"),
    *("output_format", "print_args", "verbose", "write_utt2dur"),
    *("frames_per_chunk", "max_frames_latency", "recompute_frame", "srand"),
}
_ONLINE_PITCH = {"simulate_first_pass_online": False, "nccf_ballast_online": False, "delay": 0}
_PITCH = {name: value for name, value in defaults_of(KaldiPitch).items() if name != "normalised"}
_PITCH_PROCESSING = list(_PITCH)[list(_PITCH).index("pitch_scale") :]


def read_front_end(folder: Path, dimension: int | None = None) -> FrontEnd:
    """What the files in and around a model's folder say. Without a feature configuration, the analysis is None.

    A recipe's conf/ may have a pitch.conf that this model never used: the model's `dimension` settles that.
    """
    cmvn = read_settings(folder / "cmvn_opts", {"norm_means": True, "norm_vars": False, "skip_dims": ""})
    if cmvn["norm_vars"] and not cmvn["norm_means"]:
        raise InputError(folder / "cmvn_opts", "--norm-vars=true needs --norm-means=true")
    front_end = FrontEnd(None, "mean and variance" if cmvn["norm_vars"] else "mean" if cmvn["norm_means"] else "none")
    if (folder / "final.mat").exists():
        left, right = _contexts(folder / "splice_opts", {"left_context": 4, "right_context": 4})
        matrix = read_matrix(folder / "final.mat")
        if not np.isfinite(matrix).all():
            raise InputError(folder / "final.mat", "has values that are not numbers; make it again")
        front_end = replace(front_end, splice=(left, right), transform=matrix)
        width = matrix.shape[1] // (left + 1 + right)
    else:
        order, window = _contexts(folder / "delta_opts", {"delta_order": 2, "delta_window": 2})
        if not window or order * window > MOST_CONTEXT:
            raise InputError(folder / "delta_opts", f"deltas must reach from 1 to {MOST_CONTEXT} frames to a side")
        front_end = replace(front_end, delta_order=order, delta_window=window)
        width = (dimension or 0) // (order + 1)
    analysis = _find_analysis(folder, width)
    if cmvn["skip_dims"]:
        if isinstance(analysis, KaldiAnalysis) and analysis.pitch:
            analysis = replace(analysis, pitch=replace(analysis.pitch, normalised=False))
        if _skipped(analysis) != cmvn["skip_dims"]:
            raise InputError(folder / "cmvn_opts", "--skip-dims can name only the pitch features, all of them")
    return replace(front_end, analysis=analysis)


def write_front_end(front_end: FrontEnd, folder: Path) -> None:
    """Write the files by which Kaldi's scripts compute these features, or leave stored ones as they are."""
    analysis, matrix = front_end.analysis, front_end.transform
    if matrix is None and any(front_end.splice):
        matrix = np.eye(front_end.known_analysis().dimension * (1 + sum(front_end.splice)))
    if matrix is not None and front_end.delta_order:
        raise AsrmapError("Kaldi's scripts take deltas or a transform of spliced frames, and this model has both")
    if isinstance(analysis, KaldiAnalysis):
        _write_analysis(analysis, folder)
    elif analysis is not None:
        from asrmap.formats.htk.config import write_config

        write_config(cast("HtkAnalysis", analysis), folder / "config")
    cmvn = {"norm_means": front_end.normalisation != "none", "norm_vars": "variance" in front_end.normalisation}
    write_settings(folder / "cmvn_opts", cmvn | ({"skip_dims": skip} if (skip := _skipped(analysis)) else {}), " ")
    if matrix is None:
        deltas = {"delta_order": front_end.delta_order, "delta_window": front_end.delta_window}
        write_settings(folder / "delta_opts", deltas, " ")
    else:
        left, right = front_end.splice
        write_settings(folder / "splice_opts", {"left_context": left, "right_context": right}, " ")
        (folder / "final.mat").write_bytes(BINARY + pack_array(matrix))


def read_kaldi_analysis(path: Path, kind: Any = "mfcc") -> KaldiAnalysis:
    """The analysis in a configuration file of compute-mfcc-feats, or of the program for another `kind`."""
    values = read_settings(path, _defaults(kind), ignored=_NO_EFFECT)
    try:
        return KaldiAnalysis(kind, values.pop("sample_frequency"), **values)
    except AsrmapError as error:
        raise InputError(path, str(error)) from None


def _defaults(kind: str) -> dict[str, Any]:
    others = {"kind", "sample_rate", "pitch"}.union(*_OWN_OPTIONS.values()) - _OWN_OPTIONS[kind]
    own = {name: value for name, value in defaults_of(KaldiAnalysis).items() if name not in others}
    return {"sample_frequency": KaldiAnalysis.sample_rate} | own | {"use_energy": kind != "fbank"}


def _places(folder: Path) -> Iterator[Path]:
    """Where the configuration may be, nearest first: with the model, above it, or in its recipe's conf/."""
    yield from (folder, folder / "conf")
    above = folder.resolve().parents
    yield from above[:1]
    depth = next((n + 2 for n, parent in enumerate(above[:3]) if parent.name.startswith("exp")), 2)
    yield from (parent / "conf" for parent in above[:depth])


def _find_analysis(folder: Path, width: int) -> Analysis | None:
    """`width` is the number of values in a frame of the analysis, or 0 if that is not known."""
    for place in _places(folder):
        for kind in _OWN_OPTIONS:
            if (place / f"{kind}.conf").is_file():
                analysis = read_kaldi_analysis(place / f"{kind}.conf", kind)
                pitched = width > analysis.dimension + 1 or place in (folder, folder / "conf")
                if (place / "pitch.conf").is_file() and pitched and width != analysis.dimension:
                    return replace(analysis, pitch=_read_pitch(place))
                return analysis
        if place == folder and (folder / "config").is_file():
            from asrmap.formats.htk.config import read_analysis

            return read_analysis(folder / "config")
    return None


def _read_pitch(place: Path) -> KaldiPitch:
    values: dict[str, Any] = _PITCH | _ONLINE_PITCH
    for path in (place / "pitch.conf", place / "pitch_process.conf"):
        values = read_settings(path, values, ignored={*_NO_EFFECT, "sample_frequency"})
        if online := [name for name in _ONLINE_PITCH if values[name]]:
            raise InputError(path, f"--{online[0].replace('_', '-')} is for online decoding, which asrmap does not do")
    try:
        return KaldiPitch(**{name: values[name] for name in _PITCH})
    except AsrmapError as error:
        raise InputError(place / "pitch.conf", str(error)) from None


def _write_analysis(analysis: KaldiAnalysis, folder: Path) -> None:
    def changed(values: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
        return {name: values[name] for name, default in defaults.items() if values[name] != default}

    rate = {"sample_frequency": analysis.sample_rate}
    write_settings(folder / f"{analysis.kind}.conf", rate | changed(vars(analysis) | rate, _defaults(analysis.kind)))
    if analysis.pitch:
        tracking = changed(vars(analysis.pitch), _PITCH)
        processing = {name: tracking.pop(name) for name in _PITCH_PROCESSING if name in tracking}
        write_settings(folder / "pitch.conf", rate | tracking)
        write_settings(folder / "pitch_process.conf", processing)


def _contexts(path: Path, defaults: dict[str, int]) -> list[int]:
    values = list(read_settings(path, defaults).values())
    if not all(0 <= value <= MOST_CONTEXT for value in values):
        raise InputError(path, f"its numbers must be from 0 to {MOST_CONTEXT}")
    return values


def _skipped(analysis: Analysis | None) -> str:
    """The value of apply-cmvn's --skip-dims."""
    if not isinstance(analysis, KaldiAnalysis):
        return ""
    return ":".join(map(str, range(analysis.dimension - analysis.unnormalised, analysis.dimension)))
