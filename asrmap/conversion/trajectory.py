"""The most likely trajectory under Gaussians on each frame and its delta.

Toda, Black and Tokuda, "Voice conversion based on maximum-likelihood estimation of spectral parameter trajectory".
With diagonal precisions the dimensions are independent, and each has a system with five diagonals.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asrmap.arrays import Bools, Floats
from asrmap.jit import kernel
from asrmap.signal.context import add_deltas

VARIANCE_STEPS = 30


def with_deltas(frames: Floats) -> Floats:
    """Append half the difference of each frame's two neighbours."""
    return add_deltas(frames, order=1, window=1)


@dataclass(frozen=True, eq=False)
class Objective:
    """A log likelihood `linear . y - y . A y / 2` for each dimension's trajectory y.

    `linear` is (T, D). `bands[k, t, d]` is element (t + k, t) of dimension d's matrix A.
    """

    bands: Floats
    linear: Floats

    @staticmethod
    def of(precisions: Floats, weighted_means: Floats) -> "Objective":
        """From the (T, 2D) precisions of the frames with their deltas, and their means times those."""
        return Objective(*_normal_equations(precisions, weighted_means))

    def best(self) -> Floats:
        """The (T, D) maximum."""
        return _solve_banded(self.bands.copy(), self.linear.copy())

    def times(self, trajectory: Floats) -> Floats:
        """A y."""
        product = self.bands[0] * trajectory
        for gap in (1, 2):
            product[gap:] += self.bands[gap, :-gap] * trajectory[:-gap]
            product[:-gap] += self.bands[gap, :-gap] * trajectory[gap:]
        return product


@dataclass(frozen=True, eq=False)
class GlobalVariance:
    """A Gaussian on each dimension's variance over the speech of an utterance."""

    mean: Floats
    variance: Floats

    @staticmethod
    def of(utterances: Sequence[Floats]) -> "GlobalVariance":
        variances = np.array([frames.var(axis=0) for frames in utterances])
        mean = variances.mean(axis=0)
        return GlobalVariance(mean, np.maximum(variances.var(axis=0), np.square(0.05 * mean) + 1e-20))

    def restore(self, objective: Objective, trajectory: Floats, speaking: Bools) -> Floats:
        """Maximise the trajectory's likelihood to the power 1 / 2T times that of its variance (Aryal's Eq. 1).

        Toda's method: scale to the mean variance, then take Newton steps with the Hessian's diagonal.
        """
        count, weight = int(speaking.sum()), 1 / (2 * len(trajectory))
        if count < 2:
            return trajectory
        mean, variance, mask = self.mean, self.variance, speaking.astype(np.float64)

        def centred(frames: Floats) -> tuple[Floats, Floats]:
            deviations = (frames - mask @ frames / count) * mask[:, None]
            return deviations, np.square(deviations).sum(axis=0) / count

        def value(frames: Floats) -> Floats:
            fit = (frames * (objective.linear - objective.times(frames) / 2)).sum(axis=0)
            return weight * fit - np.square(centred(frames)[1] - mean) / (2 * variance)

        deviations, spread = centred(trajectory)
        frames = trajectory + deviations * (np.sqrt(mean / np.maximum(spread, 1e-4 * mean + 1e-20)) - 1)
        reached, steps = value(frames), np.full_like(mean, 0.1)
        for _ in range(VARIANCE_STEPS):
            deviations, spread = centred(frames)
            pull = 2 * (spread - mean) / (count * variance) * deviations
            gradient = weight * (objective.linear - objective.times(frames)) - pull
            curvature = weight * objective.bands[0] + np.square(2 * deviations / count) / variance
            tried = frames + steps * gradient / curvature
            better = (found := value(tried)) > reached
            frames, reached = np.where(better, tried, frames), np.where(better, found, reached)
            steps *= np.where(better, 1.2, 0.5)
        return frames


@kernel
def _normal_equations(precisions: Floats, weighted_means: Floats) -> tuple[Floats, Floats]:
    count, size = len(precisions), precisions.shape[1] // 2
    bands, linear = np.zeros((3, count, size)), np.zeros((count, size))
    for frame in range(count):
        earlier, later = max(frame - 1, 0), min(frame + 1, count - 1)
        for column in range(size):
            bands[0, frame, column] += precisions[frame, column]
            linear[frame, column] += weighted_means[frame, column]
        for column in range(size if later > earlier else 0):
            quarter, half = precisions[frame, size + column] / 4, weighted_means[frame, size + column] / 2
            bands[0, earlier, column] += quarter
            bands[0, later, column] += quarter
            bands[later - earlier, earlier, column] -= quarter
            linear[earlier, column] -= half
            linear[later, column] += half
    return bands, linear


@kernel
def _solve_banded(bands: Floats, values: Floats) -> Floats:
    """Gaussian elimination in place, for all dimensions at once. LAPACK's is slow on so narrow a band."""
    count, size = values.shape
    for frame in range(count):
        for gap in range(1, min(3, count - frame)):
            for column in range(size):
                ratio = bands[gap, frame, column] / bands[0, frame, column]
                bands[0, frame + gap, column] -= ratio * bands[gap, frame, column]
                values[frame + gap, column] -= ratio * values[frame, column]
                if gap == 1:
                    bands[1, frame + 1, column] -= ratio * bands[2, frame, column]
    for frame in range(count - 1, -1, -1):
        for gap in range(1, min(3, count - frame)):
            for column in range(size):
                values[frame, column] -= bands[gap, frame, column] * values[frame + gap, column]
        for column in range(size):
            values[frame, column] /= bands[0, frame, column]
    return values
