"""A heat map of the distances between two models."""

import warnings
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from asrmap.fusion.comparison import Distances

MOST_LABELS = 150  # on one axis; with more, only some are named
MOST_CELLS = 1500  # on one axis; with more, each cell shows the least of several


def distance_figure(distances: Distances, row_title: str, column_title: str) -> Figure:
    """Near is dark, and a dot marks each row's nearest. Columns follow the rows that they lie nearest to."""
    order = distances.values.argmin(axis=0).argsort(kind="stable")
    values, rows, columns = distances.values[:, order], distances.rows, [distances.columns[n] for n in order]
    shown = values
    for axis, count in enumerate(values.shape):
        shown = np.minimum.reduceat(shown, np.arange(0, count, -(-count // MOST_CELLS)), axis=axis)

    width, height = (2.5 + 0.14 * np.clip(len(names), 20, MOST_LABELS) for names in (columns, rows))
    figure = Figure(figsize=(width + 0.8, height), layout="constrained")
    panel = figure.subplots()
    extent = -0.5, len(columns) - 0.5, len(rows) - 0.5, -0.5
    image = panel.imshow(
        shown, vmax=float(np.quantile(shown, 0.9)), aspect="auto", interpolation="nearest", extent=extent
    )
    panel.plot(values.argmin(axis=1), np.arange(len(rows)), "w.", markersize=4)
    for side, names, title, turn in (panel.xaxis, columns, column_title, 90), (panel.yaxis, rows, row_title, 0):
        every = -(-len(names) // MOST_LABELS)
        side.set_ticks(range(0, len(names), every), names[::every], fontsize=8, rotation=turn, parse_math=False)
        side.set_label_text(title, parse_math=False)
    figure.colorbar(image, extend="max", shrink=0.6, label=distances.measure.replace("-", " ").capitalize())
    return figure


def plot_distances(path: Path, distances: Distances, row_title: str, column_title: str) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # it is drawn as a box; the table has the name
        distance_figure(distances, row_title, column_title).savefig(path, dpi=100)
