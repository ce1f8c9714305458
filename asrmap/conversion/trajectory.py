"""The most likely trajectory under Gaussians on each frame and its delta.

Toda, Black and Tokuda, "Voice conversion based on maximum-likelihood estimation of spectral parameter trajectory".
With diagonal precisions the dimensions are independent, and each has a system with five diagonals.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded

from asrmap.arrays import Bools, Floats
from asrmap.signal.context import add_deltas

VARIANCE_STEPS = 30


def with_deltas(frames: Floats) -> Floats:
    """Append half the difference of each frame's two neighbours."""
    return add_deltas(frames, order=1, window=1)


@dataclass(frozen=True, eq=False)
class Objective:
    """A log likelihood `linear . y - y . A y / 2` for each dimension's trajectory y.

    `linear` is (D, T). `bands[k, d, t]` is element (t + k, t) of dimension d's matrix A.
    """

    bands: Floats
    linear: Floats

    @staticmethod
    def of(precisions: Floats, weighted_means: Floats) -> "Objective":
        """From the (T, 2D) precisions of the frames with their deltas, and their means times those."""
        static, delta = np.split(precisions.T, 2)
        own, slope = np.split(weighted_means.T, 2)
        bands, linear = np.zeros((3, *static.shape)), own.astype(np.float64)
        bands[0] = static
        # Each delta joins two frames: its neighbours, or at either end the frame itself and the one beside it.
        inner, first, last = np.s_[1:-1, :-2, 2:], np.s_[:1, :1, 1:2], np.s_[-1:, -2:-1, -1:]
        for (frame, earlier, later), gap in [(inner, 2), (first, 1), (last, 1)] if len(precisions) > 1 else []:
            quarter = delta[:, frame] / 4
            bands[0][:, earlier] += quarter
            bands[0][:, later] += quarter
            bands[gap][:, earlier] -= quarter
            linear[:, earlier] -= slope[:, frame] / 2
            linear[:, later] += slope[:, frame] / 2
        return Objective(bands, linear)

    def best(self) -> Floats:
        """The (T, D) maximum, by one banded solve of all dimensions laid end to end."""
        solved = solveh_banded(self.bands.reshape(3, -1), self.linear.ravel(), lower=True, check_finite=False)
        return solved.reshape(self.linear.shape).T

    def times(self, rows: Floats) -> Floats:
        """A y for (D, T) trajectories."""
        product = self.bands[0] * rows
        for gap in (1, 2):
            product[:, gap:] += self.bands[gap, :, :-gap] * rows[:, :-gap]
            product[:, :-gap] += self.bands[gap, :, :-gap] * rows[:, gap:]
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
        mean, variance = self.mean[:, None], self.variance[:, None]

        def centred(rows: Floats) -> tuple[Floats, Floats]:
            deviations = (rows - (rows @ speaking)[:, None] / count) * speaking
            return deviations, np.square(deviations).sum(axis=1, keepdims=True) / count

        def value(rows: Floats) -> Floats:
            fit = (rows * (objective.linear - objective.times(rows) / 2)).sum(axis=1, keepdims=True)
            return weight * fit - np.square(centred(rows)[1] - mean) / (2 * variance)

        deviations, spread = centred(trajectory.T)
        rows = trajectory.T + deviations * (np.sqrt(mean / np.maximum(spread, 1e-4 * mean + 1e-20)) - 1)
        reached, steps = value(rows), np.full_like(mean, 0.1)
        for _ in range(VARIANCE_STEPS):
            deviations, spread = centred(rows)
            pull = 2 * (spread - mean) / (count * variance) * deviations
            gradient = weight * (objective.linear - objective.times(rows)) - pull
            curvature = weight * objective.bands[0] + np.square(2 * deviations / count) / variance
            tried = rows + steps * gradient / curvature
            better = (found := value(tried)) > reached
            rows, reached = np.where(better, tried, rows), np.where(better, found, reached)
            steps *= np.where(better, 1.2, 0.5)
        return rows.T
