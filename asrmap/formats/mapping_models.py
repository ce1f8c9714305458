"""The files of voice and inversion models: archives (see `archive`) that hold the front end too."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from asrmap.arrays import Floats
from asrmap.conversion.mapping import Mapping
from asrmap.conversion.trajectory import GlobalVariance
from asrmap.conversion.voice import Pitch, VoiceModel
from asrmap.errors import InputError
from asrmap.formats.archive import read_archive, write_archive
from asrmap.gmm.mixture import Mixture
from asrmap.inversion.model import InversionModel, cepstra_of
from asrmap.signal.articulation import Articulation, Layout
from asrmap.signal.front_end import FrontEnd
from asrmap.signal.kaldi_features import KaldiAnalysis
from asrmap.signal.vocoder import FILTERS, RATES, Speech

VOICE, INVERSION, VERSION = "voice model", "inversion model", 1


def write_voice_model(path: Path, model: VoiceModel) -> None:
    header = {name: getattr(model, name) for name in ("method", "rate", "source_pitch", "target_pitch", "warp")}
    arrays = _arrays_of("mapping", model.mapping) | ({} if model.pellets is None else {"pellets": model.pellets})
    write_archive(path, VOICE, VERSION, header | {"layout": model.layout and asdict(model.layout)}, arrays)


def read_voice_model(path: Path) -> VoiceModel:
    with _reading(path, VOICE) as (header, arrays):
        layout = header["layout"] and _layout(header)
        header |= {name: Pitch(*header[name]) for name in ("source_pitch", "target_pitch")} | {"layout": layout}
        model = VoiceModel(**header, mapping=_mapping("mapping", arrays), pellets=arrays.get("pellets"))
        still = Articulation(np.zeros((3, 2 * len(layout.sensors) if layout else 0)), np.ones(3, bool), np.full(3, "a"))
        trial = model.convert(Speech(np.full(3, 100.0), np.zeros((3, FILTERS))), still)
        if model.rate not in RATES or trial.cepstra.shape != (3, FILTERS) or not np.isfinite(trial.f0).all():
            raise ValueError
        return model


def write_inversion_model(path: Path, model: InversionModel) -> None:
    header = {"analysis": asdict(model.analysis), "splice": model.front_end.splice, "layout": asdict(model.layout)}
    assert model.front_end.transform is not None
    arrays = _arrays_of("mapping", model.mapping) | _arrays_of("voice", model.voice)
    arrays["transform"] = model.front_end.transform
    write_archive(path, INVERSION, VERSION, header | {"normalisation": model.normalisation}, arrays)


def read_inversion_model(path: Path) -> InversionModel:
    with _reading(path, INVERSION) as (header, arrays):
        analysis, (left, right) = KaldiAnalysis(**header["analysis"]), header["splice"]
        mapping, transform = _mapping("mapping", arrays), arrays["transform"]
        if mapping is None or transform.shape[1] != (left + 1 + right) * analysis.dimension + 1:
            raise ValueError
        front_end = FrontEnd(analysis, splice=(left, right), transform=transform)
        model = InversionModel(front_end, _layout(header), mapping, header["normalisation"], _mapping("voice", arrays))
        trial = model.invert(cepstra_of(np.arange(analysis.window_size + analysis.window_shift, dtype=float), analysis))
        if trial.shape[1] != 2 * len(model.layout.sensors):
            raise ValueError
        return model


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[tuple[dict[str, Any], dict[str, Floats]]]:
    """Each reader tries its model on a few frames, which shows whether the parts fit together."""
    header, arrays = read_archive(path, kind, VERSION)
    try:
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError
        with np.errstate(all="ignore"):
            yield header, arrays
    except (AttributeError, IndexError, KeyError, TypeError, ValueError):
        raise InputError(path, f"is a damaged {kind}; train or copy it again") from None


def _layout(header: dict[str, Any]) -> Layout:
    return Layout(tuple(map(str, header["layout"]["sensors"])), str(header["layout"]["axes"]))


def _arrays_of(name: str, mapping: Mapping | None) -> dict[str, Floats]:
    if mapping is None:
        return {}
    parts = asdict(mapping.mixture) | {"input_size": np.array(mapping.input_size)}
    if mapping.global_variance:
        parts["global_variance"] = np.array([mapping.global_variance.mean, mapping.global_variance.variance])
    return {f"{name}.{part}": array for part, array in parts.items()}


def _mapping(name: str, arrays: dict[str, Floats]) -> Mapping | None:
    if f"{name}.weights" not in arrays:
        return None
    mixture = Mixture(*(arrays[f"{name}.{part}"] for part in ("weights", "means", "covariances")))
    variance = arrays.get(f"{name}.global_variance")
    return Mapping(mixture, int(arrays[f"{name}.input_size"]), None if variance is None else GlobalVariance(*variance))
