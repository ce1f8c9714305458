"""From the named columns of any EMA file to sensors' positions in mm."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from asrmap.arrays import Floats
from asrmap.errors import InputError, UsageError
from asrmap.signal.articulation import Track

Unit = Literal["mm", "cm", "m", "0.01mm"]
MILLIMETRES = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "0.01mm": 0.01}
RATES = (10, 10_000)
_UNIT = r"(?:[\s_]*[\[(]?\s*(?P<unit>mm|cm|m|0\.01mm)\s*[\])]?)?"
_POSITION = re.compile(rf"(?P<sensor>.*?)(?:[\s_.-]+p?)?(?P<axis>[xyz]){_UNIT}")
_ORIENTATION = re.compile(r"(.*[\s_.-])?[oq][xyz]")
_NDI_SENSOR = re.compile(r"sensor\s*(\d+)\s*id")


@dataclass(frozen=True)
class EmaOptions:
    """The frames a second of files that have no times, and a unit that overrides the files' own."""

    rate: float | None = None
    unit: Unit | None = None

    def __post_init__(self) -> None:
        if self.rate is not None and not RATES[0] <= self.rate <= RATES[1]:
            raise UsageError(f"--ema-rate {self.rate:g}: give the frames a second, from {RATES[0]} to {RATES[1]}")


class Channels(NamedTuple):
    """(frames, names) values. `usual_rate` is the instrument's, for a file that has no times."""

    names: list[str]
    values: Floats
    times: Floats | None = None
    usual_rate: float | None = None
    unit: str | None = None


def position_columns(names: list[str]) -> list[tuple[int, str, str, str | None]]:
    """The place, sensor, axis and stated unit of each column like `tt_x`, `T1_py`, `ULx (cm)` or NDI's `X[mm]`."""
    columns, current = [], "sensor1"
    for place, name in enumerate(name.strip().casefold() for name in names):
        if heading := _NDI_SENSOR.fullmatch(name):
            current = f"sensor{heading[1]}"
        elif len(name) < 100 and not _ORIENTATION.fullmatch(name) and (found := _POSITION.fullmatch(name)):
            columns.append((place, "_".join(found["sensor"].split()) or current, found["axis"], found["unit"]))
    return columns


def to_track(channels: Channels, path: Path, options: EmaOptions) -> Track:
    columns = position_columns(channels.names)
    sensors = {name: place for place, name in enumerate(dict.fromkeys(column[1] for column in columns))}
    axes = "".join(sorted({column[2] for column in columns}))
    if len(axes) < 2:
        raise InputError(path, "names no sensor positions; call its channels tt_x, tt_y and so on")
    if len({column[1:3] for column in columns}) < len(columns):
        raise InputError(path, "has two channels for one sensor and axis; rename one")
    if len(channels.values) < 2:
        raise InputError(path, "has fewer than two frames")
    positions = np.full((len(channels.values), len(sensors), len(axes)), np.nan)
    usual_unit = channels.unit or _corpus_unit(channels.names)
    for place, sensor, axis, unit in columns:
        scale = MILLIMETRES[options.unit or unit or usual_unit]
        positions[:, sensors[sensor], axes.index(axis)] = channels.values[:, place].astype(np.float64) * scale
    # Instruments mark a lost sensor with NaN, with a huge number, or with zeros on all three axes.
    positions[(np.abs(positions) > 1e8).any(axis=2) | ((positions == 0).sum(axis=2) == 3)] = np.nan
    return Track(_times(channels, path, options), tuple(sensors), axes, positions)


def _corpus_unit(names: list[str]) -> str:
    known = {name.strip().casefold() for name in names}
    return "0.01mm" if {"ui_x", "bn_x"} <= known else "cm" if {"t1_py", "upperlip_py"} <= known else "mm"


def _times(channels: Channels, path: Path, options: EmaOptions) -> Floats:
    if channels.times is None:
        if not (rate := options.rate or channels.usual_rate):
            raise InputError(path, "does not say when its frames were taken; add a column `time`, or give --ema-rate")
        return np.arange(len(channels.values)) / rate
    times = channels.times.astype(np.float64)
    if not (known := np.isfinite(times)).all():
        raise InputError(path, f"frame {known.argmin() + 1} has no time; fill it in, or remove the frame")
    if not (rising := np.diff(times) > 0).all():
        raise InputError(path, f"the time of frame {rising.argmin() + 2} is not after that of the frame before")
    if not RATES[0] <= (rate := 1 / np.median(np.diff(times))) <= RATES[1]:
        raise InputError(path, f"has {rate:.3g} frames a second; times are in seconds, unless the column is `time[ms]`")
    return times
