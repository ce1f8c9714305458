"""MVIEW's MATLAB files, which hold the audio, the sensors and often the phones of one utterance."""

from pathlib import Path
from typing import Any

import numpy as np

from asrmap.arrays import Floats
from asrmap.corpus.labels import Interval
from asrmap.errors import InputError
from asrmap.formats.audio import FULL_SCALE, HIGHEST_RATE, LOWEST_RATE
from asrmap.formats.ema.channels import Channels
from asrmap.formats.ema.matlab import read_variables
from asrmap.formats.text import read_bytes


def read_channels(path: Path) -> Channels:
    sensors = [item for item in _elements(path) if item["SIGNAL"].ndim == 2 and item["SIGNAL"].shape[1] > 1]
    if len({item["SRATE"] for item in sensors}) != 1:
        raise InputError(path, "has no sensors, or sensors of different rates")
    length = min(len(item["SIGNAL"]) for item in sensors)
    names = [f"{item['NAME']}_{axis}" for item in sensors for axis in "xyz"[: item["SIGNAL"].shape[1]]]
    values = np.hstack([item["SIGNAL"][:length, :3] for item in sensors])
    return Channels(names, values, np.arange(length) / sensors[0]["SRATE"])


def read_sound(path: Path) -> tuple[Floats, int]:
    """The samples on the scale of 16-bit integers, and their rate."""
    first = _elements(path)[0]
    samples = first["SIGNAL"]
    if samples.ndim != 1 or not LOWEST_RATE <= first["SRATE"] <= HIGHEST_RATE or not np.isfinite(samples).all():
        raise InputError(path, "its first element is not audio; put a WAV file of the same name beside it")
    return samples * (FULL_SCALE if np.abs(samples).max(initial=0) <= 2 else 1), round(first["SRATE"])


def read_phones(path: Path) -> list[Interval]:
    phones = _elements(path)[0].get("PHONES", [])
    try:
        listed = [phones] if isinstance(phones, dict) else phones
        return [Interval(str(phone["LABEL"]), float(phone["OFFS"][0]), float(phone["OFFS"][1])) for phone in listed]
    except (KeyError, IndexError, TypeError, ValueError):
        raise InputError(path, "its PHONES lack a LABEL or two OFFS") from None


def _elements(path: Path) -> list[dict[str, Any]]:
    variables = read_variables(read_bytes(path), path)
    try:
        elements = next(value for value in variables if isinstance(value, list) and value)
        return [
            item | {"NAME": str(item["NAME"]), "SRATE": _rate(item["SRATE"]), "SIGNAL": item["SIGNAL"].astype("f4")}
            for item in elements
        ]
    except (StopIteration, LookupError, TypeError, ValueError, AttributeError):
        raise InputError(path, "is not a whole MVIEW file: a struct array with NAME, SRATE and SIGNAL") from None


def _rate(value: np.ndarray) -> float:
    """An element that is not in use may have no rate."""
    return float(value.item()) if value.size else np.nan
