"""EM for one mixture with full covariances."""

from dataclasses import dataclass

import numpy as np

from asrmap.arrays import Floats
from asrmap.gmm.mixture import Mixture
from asrmap.gmm.neighbours import cluster
from asrmap.gmm.statistics import BLOCK_FRAMES, Statistics, accumulate, update

FLOOR_SHARE = 1e-4  # of each dimension's variance over all frames
TOLERANCE = 1e-4  # gain in log likelihood for each value, below which EM stops


@dataclass(frozen=True, eq=False)
class Regulariser:
    """Each covariance is estimated as if it also had `count` frames with the covariance `typical`."""

    typical: Floats
    count: float
    floor: Floats

    @staticmethod
    def of(mixture: Mixture, count: float) -> "Regulariser":
        """Towards the mean covariance of a mixture's components."""
        typical = np.tensordot(mixture.weights, mixture.covariances, 1)
        spread = mixture.weights @ np.square(mixture.means - mixture.weights @ mixture.means)
        return Regulariser(typical, count, FLOOR_SHARE * np.maximum(np.diag(typical) + spread, 1e-6))

    def maximise(self, mixture: Mixture, statistics: Statistics) -> Mixture:
        """The maximisation step. A component with next to no frames stays as it is."""
        counts = statistics.counts[:, None, None]
        centres = statistics.sums / np.maximum(counts[:, 0], 1e-10)
        scatter = statistics.squares - statistics.sums[:, :, None] * centres[:, None, :]
        squares = statistics.squares + self.count * (counts * self.typical - scatter) / (counts + self.count + 1e-10)
        return update(mixture, Statistics(statistics.counts, statistics.sums, squares), floor=self.floor)


def initial_mixture(frames: Floats, components: int, *, seed: int = 0) -> Mixture:
    """The clusters of k-means, all with the covariance of the frames about their centres."""
    means, labels = cluster(frames, components, np.random.default_rng(seed))
    scatter = np.zeros((frames.shape[1], frames.shape[1]))
    for start in range(0, len(frames), BLOCK_FRAMES):
        residuals = frames[start : start + BLOCK_FRAMES] - means[labels[start : start + BLOCK_FRAMES]]
        scatter += residuals.T @ residuals
    within = scatter / len(frames) + np.diag(FLOOR_SHARE * np.maximum(np.diag(scatter) / len(frames), 1e-6))
    weights = np.bincount(labels, minlength=components) + 1.0
    return Mixture(weights / weights.sum(), means, np.tile(within, (components, 1, 1)))


def refine(mixture: Mixture, frames: Floats, *, prior_count: float, iterations: int = 20) -> Mixture:
    """Run EM until it gains no more, or for `iterations`."""
    regulariser, before = Regulariser.of(mixture, prior_count), -np.inf
    for _ in range(iterations):
        statistics = accumulate(mixture, frames)
        mixture = regulariser.maximise(mixture, statistics)
        if abs(statistics.log_likelihood - before) < TOLERANCE * frames.size:
            break
        before = statistics.log_likelihood
    return mixture
