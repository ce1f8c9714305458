"""Names for the kinds of array that the package passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def offsets_of(sizes: Ints | list[int]) -> Ints:
    """Where each of several runs starts when they are laid end to end, and then where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


def ragged_ranges(starts: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """All the ranges `start : start + size`, end to end, as (number of the range, value)."""
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) + (starts - offsets_of(sizes)[:-1])[owner]
