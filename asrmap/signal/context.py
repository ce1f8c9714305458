"""Features that look at neighbouring frames. The first and last frame are repeated past the edges."""

from functools import cache

import numpy as np

from asrmap.arrays import Floats


def splice(frames: Floats, left: int, right: int) -> Floats:
    """Each frame with its neighbours, side by side: (T, D) to (T, (left + 1 + right) * D)."""
    count, width = frames.shape
    return _overlapping(frames, left, right, count, (left + 1 + right) * width)


def add_deltas(frames: Floats, order: int = 2, window: int = 2) -> Floats:
    """Append regression coefficients as Kaldi's add-deltas does: every order is a filter on the frames themselves."""
    filters, (count, width) = delta_filters(order, window).astype(frames.dtype), frames.shape
    result = filters @ _overlapping(frames, order * window, order * window, filters.shape[1], count * width)
    return np.concatenate(result.reshape(order + 1, count, width), axis=1)


@cache
def delta_filters(order: int, window: int) -> Floats:
    """(order + 1, 2 * order * window + 1) weights of the neighbouring frames."""
    slope = np.arange(-window, window + 1.0)
    filters = [np.ones(1)]
    for _ in range(order):
        filters.append(np.convolve(filters[-1], slope / (slope @ slope)))
    return np.array([np.pad(taps, (len(filters[-1]) - len(taps)) // 2) for taps in filters])


def _overlapping(frames: Floats, left: int, right: int, rows: int, length: int) -> Floats:
    """Runs of `length` values from the padded frames, each starting one frame after the last."""
    if not frames.size:
        return np.empty((rows, length), frames.dtype)
    padded = frames.take(np.arange(-left, len(frames) + right), axis=0, mode="clip")
    return np.ndarray((rows, length), padded.dtype, padded, strides=padded.strides).copy()
