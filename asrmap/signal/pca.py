"""Principal components."""

from collections.abc import Iterable

import numpy as np

from asrmap.arrays import Floats


def principal_components(blocks: Iterable[Floats], count: int) -> Floats:
    """The affine transform to the `count` directions of greatest variance, for `apply_transform`."""
    moments = np.zeros((1, 1))
    for block in blocks:
        padded = np.hstack([block, np.ones((len(block), 1))])
        moments = moments + padded.T @ padded
    moments /= moments[-1, -1]
    mean = moments[-1, :-1]
    directions = np.linalg.eigh(moments[:-1, :-1] - np.outer(mean, mean))[1].T[::-1][:count]
    return np.column_stack([directions, -directions @ mean])
