"""Plots of measured and estimated articulation."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from asrmap.signal.articulation import Track

MEASURED = "measured"
COLOURS = {MEASURED: "black", "baseline": "#999999", "concatenation": "#E69F00", "unification": "#009E73"}
DEFAULT_COLOUR = "#0072B2"
_STYLE: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "font.size": 9}


def plot_trajectories(path: Path, tracks: Mapping[str, Track], title: str) -> None:
    """Each coordinate of each sensor against time, with a line for each of the named tracks."""
    first = next(iter(tracks.values()))
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(12, 1 + 1.2 * len(first.sensors)), layout="constrained")
        panels = figure.subplots(len(first.sensors), 2, sharex=True, squeeze=False)
        for column, (panel, channel) in enumerate(zip(panels.flat, first.channels, strict=True)):
            for name, track in tracks.items():
                values, width = track.positions[:, column // 2, column % 2], 1.8 if name == MEASURED else 1.0
                panel.plot(track.times, values, color=COLOURS.get(name, DEFAULT_COLOUR), linewidth=width, label=name)
            panel.set_ylabel(f"{channel} (mm)")
        for panel in panels[-1]:
            panel.set_xlabel("time (s)")
        figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=len(tracks))
        figure.suptitle(title)
        figure.savefig(path, dpi=100)


def plot_midsagittal(path: Path, tracks: Mapping[str, Track], title: str) -> None:
    """The paths of the sensors, seen from the side: a panel for each estimate, over what was measured."""
    names = [name for name in tracks if name != MEASURED]
    columns = min(2, len(names))
    rows = -(-len(names) // columns)
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(7 * columns, 0.6 + 3.6 * rows), layout="constrained")
        panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False)
        for panel, name in zip(panels.flat, names, strict=False):
            for shown in [MEASURED, name] if MEASURED in tracks else [name]:
                horizontal, vertical = tracks[shown].positions.transpose(2, 0, 1)
                lines = panel.plot(horizontal, vertical, color=COLOURS.get(shown, DEFAULT_COLOUR), linewidth=0.8)
                lines[0].set_label(shown)
            track = tracks[name]
            for sensor, centre in zip(track.sensors, np.nanmean(track.positions, axis=0), strict=True):
                panel.text(*centre, sensor, ha="center", va="center", bbox={"color": "white", "alpha": 0.8, "pad": 1})
            panel.set(aspect="equal", xlabel=f"{track.axes[0]} (mm)", ylabel=f"{track.axes[1]} (mm)")
            panel.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
        figure.suptitle(title)
        figure.savefig(path, dpi=100)
