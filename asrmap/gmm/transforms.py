"""Linear transforms of means and of features, estimated by maximum likelihood.

Gales, "Maximum likelihood linear transformations for HMM-based speech recognition", has MLLR and its
constrained form (fMLLR); MLLT is the latter with the means transformed too.
"""

from dataclasses import dataclass

import numpy as np

from asrmap.arrays import Floats, Ints
from asrmap.gmm.mixture import Mixture
from asrmap.gmm.posteriors import Shares, summed_by, symmetric
from asrmap.gmm.statistics import Statistics, frames_by_label


def with_ones(vectors: Floats) -> Floats:
    return np.hstack([vectors, np.ones((len(vectors), 1), vectors.dtype)])


def shifted_means(gaussians: Mixture, statistics: Statistics, groups: Ints, prior_count: float) -> Floats:
    """Move each group's means together to fit its frames. `prior_count` frames speak for no move."""
    seen = np.flatnonzero(statistics.counts)
    counts, precisions = statistics.counts[seen, None], 1 / gaussians.variances[seen]
    values = np.hstack(
        [counts, (statistics.sums[seen] - counts * gaussians.means[seen]) * precisions, counts * precisions]
    )
    totals = summed_by(groups[seen], values, int(groups.max()) + 1)
    counts, pulls, stiffness = np.split(totals, [1, 1 + gaussians.dimension], axis=1)
    return gaussians.means + (counts / (counts + prior_count + 1e-10) * pulls / np.maximum(stiffness, 1e-20))[groups]


def regressed_means(gaussians: Mixture, statistics: Statistics, classes: Ints, prior_count: float) -> Floats:
    """MLLR: an affine transform of the means of each class. `prior_count` frames speak for the identity."""
    means = gaussians.means.copy()
    for _, members in frames_by_label(classes):
        inputs, precisions = with_ones(gaussians.means[members]), 1 / gaussians.variances[members]
        seen = np.flatnonzero(statistics.counts[members])
        counts = statistics.counts[members[seen], None]
        pulls = (statistics.sums[members[seen]] - counts * inputs[seen, :-1]) * precisions[seen]
        spread = inputs.T @ inputs / len(inputs)
        prior = prior_count * precisions.mean(axis=0)[:, None, None] * (spread + 1e-3 * np.diag(np.diag(spread) + 1e-6))
        weights = (counts * precisions[seen]).astype(np.float32)
        curvatures = weighted_scatters(inputs[seen].astype(np.float32), weights) + prior
        means[members] += inputs @ np.linalg.solve(curvatures, (pulls.T @ inputs[seen])[:, :, None])[:, :, 0].T
    return means


def weighted_scatters(vectors: Floats, weights: Floats) -> Floats:
    """(D, P, P): the sum of the outer products of (N, P) vectors, under each column of (N, D) weights."""
    rows, columns = np.triu_indices(vectors.shape[1])
    totals = np.zeros((weights.shape[1], len(rows)))
    for start in range(0, len(vectors), 256):
        block = np.ascontiguousarray(vectors[start : start + 256].T)
        totals += ((block[rows] * block[columns]) @ weights[start : start + 256]).T
    return symmetric(totals)


@dataclass(frozen=True, eq=False)
class TransformStatistics:
    """The likelihood of a transform W is `count log|det W| + sum_d (w_d . linear_d - w_d' quadratic_d w_d / 2)`."""

    count: float
    linear: Floats
    quadratic: Floats

    def __add__(self, other: "TransformStatistics") -> "TransformStatistics":
        return TransformStatistics(
            self.count + other.count, self.linear + other.linear, self.quadratic + other.quadratic
        )

    def best_transform(self, prior_count: float = 0.0, sweeps: int = 10) -> Floats:
        """Optimise a row at a time. `prior_count` frames like these speak for the identity."""
        rows, columns = self.linear.shape
        transform = np.eye(rows, columns)
        if not self.count:
            return transform
        boost = prior_count / self.count
        ridge = 1e-3 * boost * self.quadratic * np.eye(columns)
        prior = boost * self.quadratic + ridge
        inverses = np.linalg.inv(self.quadratic + prior + 1e-9 * np.eye(columns))
        linear = self.linear + prior[np.arange(rows), np.arange(rows)] - prior_count * transform
        count = self.count + prior_count
        for _ in range(sweeps):
            inverse = np.linalg.inv(transform[:, :rows])
            for row in range(rows):
                cofactors = np.zeros(columns)
                cofactors[:rows] = inverse[:, row]
                direction = inverses[row] @ cofactors
                a, b = direction @ cofactors, direction @ linear[row]
                step = (np.sqrt(b * b + 4 * a * count) - b) / (2 * a)
                change = step * direction + inverses[row] @ linear[row] - transform[row]
                transform[row] += change
                moved = change[:rows] @ inverse
                inverse -= np.outer(inverse[:, row], moved) / (1 + moved[row])
        return transform


def fmllr_statistics(gaussians: Mixture, shares: Shares, frames: Floats) -> TransformStatistics:
    """For an affine transform of the frames towards the Gaussians."""
    precisions = 1 / gaussians.variances
    both = shares.by_frame(np.hstack([precisions, gaussians.means * precisions]), len(frames))
    weights, aims = np.split(both.astype(np.float32), 2, axis=1)
    inputs = with_ones(frames)
    return TransformStatistics(float(shares.weights.sum()), aims.T @ inputs, weighted_scatters(inputs, weights))


def mllt_statistics(gaussians: Mixture, shares: Shares, frames: Floats) -> TransformStatistics:
    """For the rotation of frames and means under which diagonal covariances fit best."""
    main = shares.weights > 0.2
    components, weights = shares.components[main], shares.weights[main]
    residuals = (frames[shares.frames[main]] - gaussians.means[components]).astype(np.float32)
    scatters = weighted_scatters(residuals, (weights[:, None] / gaussians.variances[components]).astype(np.float32))
    return TransformStatistics(float(weights.sum()), np.zeros(scatters.shape[:2]), scatters)


def discriminant_transform(counts: Floats, sums: Floats, scatter: Floats, dimension: int) -> Floats:
    """LDA, from each class's count and sum and the scatter of all frames. Variance within classes becomes one."""
    seen = counts > 0
    mean = sums.sum(axis=0) / counts.sum()
    total = scatter / counts.sum() - np.outer(mean, mean)
    between = (sums[seen].T / counts[seen]) @ sums[seen] / counts.sum() - np.outer(mean, mean)
    whitener = np.linalg.inv(np.linalg.cholesky(total - between + 1e-6 * np.diag(np.diag(total) + 1e-6)))
    directions = np.linalg.eigh(whitener @ between @ whitener.T)[1][:, ::-1]
    return directions[:, :dimension].T @ whitener
