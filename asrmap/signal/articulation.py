"""Sensor positions from electromagnetic articulography (EMA), and their values at the frames of speech."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from asrmap.arrays import Bools, Floats
from asrmap.errors import AsrmapError, UsageError, UtteranceError, some

logger = logging.getLogger(__name__)

Phones = Sequence[tuple[str, float, float]]  # label, start and end

REFERENCE_COILS = frozenset({"ui", "bn", "ref", "nose", "head"})  # fixed to the skull
LONGEST_GAP = 0.05  # seconds of dropout that are bridged
MOVEMENT_MM = (0.7, 30.0)  # bounds on the standard deviation of the liveliest sensor, outside which the unit is wrong


@dataclass(frozen=True, eq=False)
class Track:
    """Rising `times` in seconds, and (times, sensors, axes) `positions` in mm, NaN where a sensor dropped out."""

    times: Floats
    sensors: tuple[str, ...]
    axes: str
    positions: Floats

    @property
    def channels(self) -> list[str]:
        return [f"{sensor}_{axis}" for sensor in self.sensors for axis in self.axes]


@dataclass(frozen=True, eq=False)
class Articulation:
    """At each frame of speech: (T, 2 * sensors) positions, whether they were measured, and the phone if known."""

    positions: Floats
    measured: Bools
    phones: NDArray[np.str_] | None = None


@dataclass(frozen=True)
class Layout:
    """The sensors that a model uses, and the two axes of the mid-sagittal plane."""

    sensors: tuple[str, ...]
    axes: str

    def track(self, times: Floats, positions: Floats) -> Track:
        return Track(times, self.sensors, self.axes, positions.reshape(len(times), -1, 2))

    def sample(self, track: Track, times: Floats, phones: Phones = ()) -> Articulation:
        """The track at evenly spaced times. Past its ends and in long dropouts the values only fill the space."""
        from scipy.ndimage import gaussian_filter1d

        if lacking := [name for name in self.sensors if name not in track.sensors]:
            raise UtteranceError(f"its EMA has no sensor {some(lacking)}, only {some(track.sensors)}")
        if not set(self.axes) <= set(track.axes):
            raise UtteranceError(f"its EMA has the axes {track.axes}, and {self.axes} are needed")
        step, period = np.median(np.diff(track.times)), times[1] - times[0]
        measured, columns = np.ones(len(times), bool), []
        for sensor in self.sensors:
            values = track.positions[:, track.sensors.index(sensor)][:, [track.axes.index(axis) for axis in self.axes]]
            if (present := np.isfinite(values).all(axis=1)).sum() < 2:
                raise UtteranceError(f"its sensor {sensor} has no data")
            known = track.times[present]
            after = np.searchsorted(known, times).clip(1, len(known) - 1)
            measured &= (known[after] - known[after - 1] <= LONGEST_GAP + step) & (known[0] - step <= times)
            measured &= times <= known[-1] + step
            for axis in values[present].T:
                bridged = np.interp(track.times, known, axis)
                smooth = gaussian_filter1d(bridged, 0.4 * period / step, mode="nearest")  # against aliasing
                columns.append(np.interp(times, track.times, smooth))
        return Articulation(np.column_stack(columns), measured, _phones_at(times, phones) if phones else None)


def choose_layout(tracks: Sequence[Track], sensors: Sequence[str] = (), axes: str | None = None) -> Layout:
    """By default, the moving sensors that most tracks have, and the two axes along which they move most."""
    variances: dict[str, list[Floats]] = {}
    for track in tracks:
        for name, values in zip(track.sensors, track.positions.transpose(1, 0, 2), strict=True):
            found, present = variances.setdefault(name, []), values[np.isfinite(values).all(axis=1)]
            if len(present) > max(1, len(values) / 2) and track.axes == tracks[0].axes:
                found.append(present.var(axis=0))
    usable = [name for name, found in variances.items() if 2 * len(found) > len(tracks)]
    chosen = list(dict.fromkeys(map(str.casefold, sensors))) or [name for name in usable if name not in REFERENCE_COILS]
    if not chosen or not set(chosen) <= set(usable):
        wanted = some(name for name in chosen if name not in usable) or "any moving sensor"
        raise AsrmapError(f"the EMA has too little data for {wanted}; it has {some(usable, 20) or 'none'}")
    if not sensors and (others := [name for name in variances if name not in chosen]):
        logger.info("Left out, as reference coils or for lack of data: %s. --sensors chooses.", some(others))
    movement, present_axes = np.array([np.median(variances[name], axis=0) for name in chosen]), tracks[0].axes
    if not MOVEMENT_MM[0] <= (most := np.sqrt(movement.sum(axis=1).max())) <= MOVEMENT_MM[1]:
        raise AsrmapError(f"the liveliest sensor moves by {most:.3g} mm, which is not speech; give the --ema-unit")
    axes = axes.lower() if axes else "".join(present_axes[i] for i in sorted(np.argsort(-movement.sum(axis=0))[:2]))
    if len(axes) != 2 or len(set(axes) & set(present_axes)) != 2:
        raise UsageError(f"--axes {axes}: give two of {present_axes}, the horizontal one first")
    logger.info("Sensors %s, in the plane %s.", " ".join(chosen), axes)
    return Layout(tuple(chosen), axes)


def _phones_at(times: Floats, phones: Phones) -> NDArray[np.str_]:
    labels, starts, ends = map(np.array, zip(*sorted(phones, key=lambda phone: phone[1]), strict=True))
    index = (np.searchsorted(starts, times, side="right") - 1).clip(0)
    return np.where((starts[index] <= times) & (times < ends[index]), labels[index], "sil")
