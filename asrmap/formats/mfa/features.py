"""The `features` of MFA's metadata, with `lda.mat`."""

import reprlib
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from asrmap.arrays import Floats
from asrmap.errors import AsrmapError, InputError
from asrmap.formats.kaldi.stream import read_matrix
from asrmap.signal.front_end import FrontEnd
from asrmap.signal.kaldi_features import KaldiAnalysis
from asrmap.signal.kaldi_pitch import KaldiPitch

SAMPLE_RATE = 16000  # MFA loads all audio at this rate, whatever the metadata says
SPLICE = 3  # and it aligns with this many frames to a side

# MFA's name for an option, with Kaldi's name and the value when the metadata has none.
_MFCC: dict[str, tuple[str, Any]] = {
    "sample_frequency": ("sample_rate", SAMPLE_RATE),
    "frame_shift": ("frame_shift", 10.0),
    "frame_length": ("frame_length", 25.0),
    "snip_edges": ("snip_edges", True),
    "dither": ("dither", 1.0),
    "preemphasis_coefficient": ("preemphasis_coefficient", 0.97),
    "low_frequency": ("low_freq", 20.0),
    "high_frequency": ("high_freq", 7800.0),
    "num_mel_bins": ("num_mel_bins", 23),
    "num_coefficients": ("num_ceps", 13),
    "cepstral_lifter": ("cepstral_lifter", 22.0),
    "use_energy": ("use_energy", False),
    "raw_energy": ("raw_energy", True),
    "energy_floor": ("energy_floor", 0.0),
}
_PITCH: dict[str, tuple[str, Any]] = {
    "min_f0": ("min_f0", 50.0),
    "max_f0": ("max_f0", 800.0),
    "delta_pitch": ("delta_pitch", 0.005),
    "penalty_factor": ("penalty_factor", 0.1),
    "use_voicing": ("add_pov_feature", True),
    "use_delta_pitch": ("add_delta_pitch", False),
    "normalize_pitch": ("add_normalized_log_pitch", True),
}


def read_features(features: Mapping[str, Any], meta_file: Path, dimension: int) -> FrontEnd:
    """As in MFA itself, `lda.mat` means splicing and its absence deltas, whatever the metadata says."""
    lda = meta_file.with_name("lda.mat")
    matrix = read_matrix(lda) if lda.exists() else None
    if (kind := features.get("feature_type", features.get("type", "mfcc"))) != "mfcc":
        raise InputError(meta_file, f"names {reprlib.repr(kind)} features, and MFA computes only mfcc")
    if quoted := [name for name, value in features.items() if isinstance(value, str) and value.lower() == "false"]:
        raise InputError(meta_file, f"has the text 'false' for {quoted[0]}, which MFA takes as true; remove the quotes")
    try:
        choices = [_analysis(features)]
        if choices[0].pitch and "use_delta_pitch" not in features:  # some releases added it without saying so
            choices.append(_analysis({**features, "use_delta_pitch": True}))
    except (AsrmapError, TypeError, ValueError, OverflowError) as error:
        raise InputError(meta_file, f"has a wrong feature option: {error}") from None
    for analysis in choices:
        front_end = FrontEnd(analysis, "mean" if features.get("uses_cmvn", True) else "none")
        if matrix is None and 3 * analysis.dimension == dimension:
            return replace(front_end, delta_order=2)
        if matrix is not None and len(matrix) == dimension:
            frames, offset = divmod(matrix.shape[1], analysis.dimension)
            if frames % 2 and offset <= 1:
                return replace(front_end, splice=(frames // 2, frames // 2), transform=matrix)
    how = "deltas, as there is no lda.mat" if matrix is None else "an lda.mat of {} x {}".format(*matrix.shape)
    problem = f"{choices[0].dimension} values a frame with {how} do not give the model's {dimension} dimensions"
    raise InputError(meta_file, f"{problem}; copy the whole model again")


def features_of(front_end: FrontEnd) -> tuple[dict[str, Any], Floats | None]:
    """Every feature option, and the content of `lda.mat`. Features that MFA cannot compute are refused."""
    analysis = front_end.known_analysis()
    if not isinstance(analysis, KaldiAnalysis):
        raise AsrmapError("MFA cannot compute HTK's features, and takes no stored ones; use --format kaldi or htk")
    pitch = analysis.pitch
    features = {"type": "mfcc"} | {name: _plain(getattr(analysis, own)) for name, (own, _) in _MFCC.items()}
    features |= {name: _plain(getattr(pitch, own, default)) for name, (own, default) in _PITCH.items()}
    del features["normalize_pitch"]  # MFA's aligner takes no such option
    features |= {
        "use_pitch": bool(pitch),
        "use_voicing": bool(pitch and pitch.add_pov_feature),
        "allow_downsample": True,
        "allow_upsample": True,
        "uses_cmvn": front_end.normalisation != "none",
        "uses_deltas": front_end.transform is None,
        "uses_splices": front_end.transform is not None,
        "uses_voiced": False,
        "splice_left_context": SPLICE,
        "splice_right_context": SPLICE,
    }
    if beyond := _beyond_mfa(front_end, analysis, _analysis(features)):
        raise AsrmapError(f"MFA cannot compute this model's features ({'; '.join(beyond)}); use --format kaldi")
    if front_end.transform is None:
        return features, None
    # A narrower splice is MFA's with zeros for the outer frames.
    left, right = front_end.splice
    width = analysis.dimension * (left + 1 + right)
    margins = (analysis.dimension * (SPLICE - left), analysis.dimension * (SPLICE - right))
    return features, np.hstack(
        [np.pad(front_end.transform[:, :width], ((0, 0), margins)), front_end.transform[:, width:]]
    )


def _analysis(features: Mapping[str, Any]) -> KaldiAnalysis:
    def values(table: dict[str, tuple[str, Any]]) -> dict[str, Any]:
        stated = {name: value for name, value in features.items() if value is not None}
        return {own: type(default)(stated.get(name, default)) for name, (own, default) in table.items()}

    mfcc, pitch = values(_MFCC), None
    if features.get("use_pitch", features.get("pitch")):
        own = values(_PITCH) | {name: mfcc[name] for name in ("frame_shift", "frame_length", "snip_edges")}
        pitch = KaldiPitch(**own, add_raw_log_pitch=not own["add_normalized_log_pitch"], normalised=False)
    return KaldiAnalysis(**mfcc, pitch=pitch)


def _beyond_mfa(front_end: FrontEnd, wanted: KaldiAnalysis, computed: KaldiAnalysis) -> list[str]:
    found = [
        f"{option.name.replace('_', '-')} is {getattr(ours, option.name)}, not {getattr(theirs, option.name)}"
        for ours, theirs in ((wanted, computed), (wanted.pitch, computed.pitch))
        if ours
        for option in fields(ours)
        if option.compare and option.name != "pitch" and getattr(ours, option.name) != getattr(theirs, option.name)
    ]
    if wanted.sample_rate != SAMPLE_RATE:
        found.append(f"the sample rate is {wanted.sample_rate}, not {SAMPLE_RATE}")
    if front_end.normalisation == "mean and variance":
        found.append("it does not normalise variances")
    if max(front_end.splice) > SPLICE:
        found.append(f"splicing reaches {max(front_end.splice)} frames, not {SPLICE}")
    deltas = (front_end.delta_order, front_end.delta_window, front_end.splice)
    if front_end.delta_order if front_end.transform is not None else deltas != (2, 2, (0, 0)):
        found.append("it takes either two orders of deltas over a window of 2, or a transform of spliced frames")
    return found


def _plain(value: Any) -> Any:
    """MFA declares most of its numbers as integers."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
