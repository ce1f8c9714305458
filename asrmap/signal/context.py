"""Features that look at neighbouring frames. The first and last frame are repeated past the edges."""

from functools import cache

import numpy as np

from asrmap.arrays import Floats


def splice(frames: Floats, left: int, right: int) -> Floats:
    """Each frame with its neighbours, side by side: (T, D) to (T, (left + 1 + right) * D)."""
    return _windows(frames, left, right).reshape(len(frames), (left + 1 + right) * frames.shape[1])


def add_deltas(frames: Floats, order: int = 2, window: int = 2) -> Floats:
    """Append regression coefficients as Kaldi's add-deltas does: every order is a filter on the frames themselves."""
    filters = delta_filters(order, window).astype(frames.dtype)
    result = filters @ _windows(frames, order * window, order * window)
    return result.reshape(len(frames), (order + 1) * frames.shape[1])


@cache
def delta_filters(order: int, window: int) -> Floats:
    """(order + 1, 2 * order * window + 1) weights of the neighbouring frames."""
    slope = np.arange(-window, window + 1.0)
    filters = [np.ones(1)]
    for _ in range(order):
        filters.append(np.convolve(filters[-1], slope / (slope @ slope)))
    return np.array([np.pad(taps, (len(filters[-1]) - len(taps)) // 2) for taps in filters])


def _windows(frames: Floats, left: int, right: int) -> Floats:
    return frames.take(np.arange(len(frames))[:, None] + np.arange(-left, right + 1), axis=0, mode="clip")
