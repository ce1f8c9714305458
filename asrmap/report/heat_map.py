"""A matrix as the macro `heat_map` of templates/parts.html draws it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats

PALEST = 0.08  # a paler cell is left out, which keeps a large matrix's page small


class Cell(NamedTuple):
    column: int
    shade: float
    text: str


class HeatMap(NamedTuple):
    """Each row is a label and its cells. Each column is a source, a phone and a step; only the phone is needed."""

    rows: list[tuple[str, list[Cell]]]
    columns: list[tuple[str, str, str]]

    @staticmethod
    def of(
        rows: Sequence[str],
        columns: Sequence[tuple[str, str, str]],
        shades: Floats,
        values: Floats,
        written: Callable[[float], str],
    ) -> "HeatMap":
        """`shades` run from 0 to 1. Each column is placed by its darkest row, so that matches form a diagonal."""
        order = np.argsort(shades.argmax(axis=0), kind="stable")
        cells = [
            [Cell(n, row[n], written(own[n])) for n in np.flatnonzero(row >= PALEST).tolist()]
            for row, own in zip(shades[:, order], values[:, order], strict=True)
        ]
        return HeatMap(list(zip(rows, cells, strict=True)), [columns[n] for n in order])
