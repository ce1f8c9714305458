"""Dynamic time warping."""

import numpy as np

from asrmap.arrays import Floats, Ints
from asrmap.jit import kernel

REACH = 2000  # frames by which a path may stray from the diagonal, so that long recordings cost linear time


def warp(first: Floats, second: Floats) -> tuple[Ints, Ints]:
    """The frames of each sequence along the path with the least sum of Euclidean distances.

    A step advances either sequence or both by one frame.
    """
    if len(second) > len(first):
        return warp(second, first)[::-1]
    path = _best_path(np.ascontiguousarray(first, np.float32), np.ascontiguousarray(second.T, np.float32), REACH)
    return path[:, 0], path[:, 1]


def retimed(values: Floats, own: Ints, other: Ints) -> Floats:
    """A sequence on the other's time axis: for each of its frames, the mean of the frames that the path pairs."""
    starts = np.flatnonzero(np.diff(other, prepend=-1))
    return np.add.reduceat(values[own], starts) / np.diff(starts, append=len(other))[:, None]


@kernel
def _best_path(first: Floats, columns: Floats, reach: int) -> Ints:
    rows, length = len(first), columns.shape[1]
    width = min(length, 2 * reach + 1)
    starts = np.clip(np.arange(rows) * length // rows - reach, 0, length - width)
    steps, squares = np.empty((rows, width), np.uint8), np.empty(width, np.float32)
    costs = np.full(length + 1, np.inf)  # of the best path to column j, at j + 1
    for row in range(rows):
        start = starts[row]
        squares[:] = 0
        for dimension in range(len(columns)):
            value, others = first[row, dimension], columns[dimension, start : start + width]
            for column in range(width):
                squares[column] += (value - others[column]) ** 2
        diagonal, left = costs[start] if row else 0.0, np.inf
        costs[start] = np.inf
        for column in range(width):
            above = costs[start + column + 1]
            best = min(diagonal, above, left)
            steps[row, column] = 0 if best == diagonal else 1 if best == above else 2
            left = costs[start + column + 1] = best + np.sqrt(squares[column])
            diagonal = above
    path, row, column = np.zeros((rows + length, 2), np.int64), rows - 1, length - 1
    place = len(path) - 1
    while row > 0 or column > 0:
        path[place, 0], path[place, 1] = row, column
        step = 2 if row == 0 else 1 if column == 0 else steps[row, column - starts[row]]
        row, column, place = row - (step != 2), column - (step != 1), place - 1
    return path[place:]
