"""Sufficient statistics of Gaussians, and the update that they give."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from asrmap.arrays import Floats, Ints, offsets_of
from asrmap.gmm.density import component_scorer, to_posteriors
from asrmap.gmm.mixture import Mixture, MixtureBank
from asrmap.threads import on_threads

BLOCK_FRAMES, BLOCKS_AT_ONCE = 2048, 8
NEGLIGIBLE_POSTERIOR = 1e-5


@dataclass(frozen=True, eq=False)
class Statistics:
    """Each component's count (K,), sum of frames (K, D) and sum of squares, shaped like its covariance."""

    counts: Floats
    sums: Floats
    squares: Floats
    log_likelihood: float = 0.0

    @staticmethod
    def zeros(mixture: Mixture) -> "Statistics":
        return Statistics(np.zeros(len(mixture)), np.zeros(mixture.means.shape), np.zeros(mixture.covariances.shape))

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(
            self.counts + other.counts,
            self.sums + other.sums,
            self.squares + other.squares,
            self.log_likelihood + other.log_likelihood,
        )

    def pooled(self, groups: Ints, count: int) -> "Statistics":
        """The statistics of `count` groups of components."""

        def add_up(values: Floats) -> Floats:
            totals = np.zeros((count, *values.shape[1:]))
            np.add.at(totals, groups, values)
            return totals

        return Statistics(add_up(self.counts), add_up(self.sums), add_up(self.squares), self.log_likelihood)

    def take(self, components: Ints | slice) -> "Statistics":
        return Statistics(self.counts[components], self.sums[components], self.squares[components])


def weighted_statistics(frames: Floats, posteriors: Floats, *, full: bool, log_likelihood: float = 0.0) -> Statistics:
    """The statistics of (T, D) frames that are shared out by (T, K) posteriors."""
    frames, posteriors = frames.astype(np.float64, copy=False), posteriors.astype(np.float64)
    if full:
        posteriors[posteriors < NEGLIGIBLE_POSTERIOR] = 0
        squares = np.empty((posteriors.shape[1], frames.shape[1], frames.shape[1]))
        for component, shares in enumerate(posteriors.T):
            used = np.flatnonzero(shares)
            scaled = frames[used] * np.sqrt(shares[used, None])
            squares[component] = scaled.T @ scaled
    else:
        squares = posteriors.T @ np.square(frames)
    return Statistics(posteriors.sum(axis=0), posteriors.T @ frames, squares, log_likelihood)


def accumulate(mixture: Mixture, frames: Floats) -> Statistics:
    """The expectation step of EM, a block of frames at a time."""
    score, total = component_scorer(mixture), Statistics.zeros(mixture)

    def of_block(start: int) -> Statistics:
        block = frames[start : start + BLOCK_FRAMES]
        posteriors = score(block)
        fit = float(to_posteriors(posteriors).sum(dtype=np.float64))
        return weighted_statistics(block, posteriors, full=mixture.is_full, log_likelihood=fit)

    starts = range(0, len(frames), BLOCK_FRAMES)
    for first in range(0, len(starts), BLOCKS_AT_ONCE):
        total = sum(on_threads(of_block, starts[first : first + BLOCKS_AT_ONCE]), total)
    return total


def frames_by_label(labels: Ints) -> list[tuple[int, Ints]]:
    """Each label that occurs, with the frames that have it."""
    order, edges = np.argsort(labels, kind="stable"), offsets_of(np.bincount(labels))
    return [(label, order[edges[label] : edges[label + 1]]) for label in np.flatnonzero(np.diff(edges)).tolist()]


def update(
    mixture: Mixture, statistics: Statistics, *, floor: Floats | float, prior_count: float = 0.0, min_count: float = 3.0
) -> Mixture:
    """The maximisation step of EM for one mixture; see `update_bank`."""
    priors = Priors(prior_count, prior_count, prior_count * len(mixture))
    return update_bank(MixtureBank.of([mixture]), statistics, priors, floor=floor, min_count=min_count).components


@dataclass(frozen=True)
class Priors:
    """How many frames the present parameters are worth: 0 is maximum likelihood, and infinity keeps them."""

    means: float = 0.0
    variances: float = 0.0
    weights: float = 0.0


def update_bank(
    bank: MixtureBank, statistics: Statistics, priors: Priors, *, floor: Floats | float, min_count: float = 3.0
) -> MixtureBank:
    """Maximum a posteriori estimates (Gauvain and Lee, 1994).

    A Gaussian with fewer than `min_count` frames, its prior included, keeps its parameters, as does a mixture
    with no frames. No variance falls below `floor`; for full covariances that holds in every direction.
    """
    old = bank.components
    totals = bank.totals(statistics.counts)[bank.owners]
    own_weights = np.maximum(statistics.counts / np.maximum(totals, 1e-10), 1e-5)
    weights = _blend(old.weights, own_weights, totals, priors.weights, 1e-3)
    weights /= bank.totals(weights)[bank.owners]

    if bank.shared is not None:
        statistics = statistics.pooled(bank.shared, int(bank.shared.max()) + 1).take(bank.shared)
    counts = np.maximum(statistics.counts, 1e-10)
    own_means = statistics.sums / counts[:, None]
    means = _blend(old.means, own_means, counts, priors.means, min_count)

    def square(vectors: Floats) -> Floats:
        return vectors[:, :, None] * vectors[:, None, :] if old.is_full else np.square(vectors)

    scatter = statistics.squares / _like(counts, old.covariances) - square(own_means) + square(own_means - means)
    covariances = _blend(old.covariances, scatter, counts, priors.variances, min_count)
    changed = (covariances != old.covariances).reshape(len(old), -1).any(axis=1)
    covariances[changed] = floored(covariances[changed], floor)
    return bank.with_components(weights=weights, means=means, covariances=covariances)


def floored(covariances: Floats, floor: Floats | float) -> Floats:
    """The most likely covariances that are at least `diag(floor)`."""
    if covariances.ndim == 2:
        return np.maximum(covariances, floor)
    deviations = np.sqrt(np.broadcast_to(floor, covariances.shape[1]))
    scale = np.outer(deviations, deviations)
    with suppress(np.linalg.LinAlgError):  # a quick proof that the floor is not reached
        np.linalg.cholesky(covariances / scale - np.eye(len(scale)))
        return covariances
    values, vectors = np.linalg.eigh(covariances / scale)
    return (vectors * np.maximum(values, 1)[:, None, :]) @ vectors.transpose(0, 2, 1) * scale


def _like(values: Floats, array: Floats) -> Floats:
    return values.reshape(-1, *[1] * (array.ndim - 1))


def _blend(old: Floats, new: Floats, counts: Floats, prior: float, min_count: float) -> Floats:
    usable = (counts > 1e-6) & (counts + prior >= min_count)
    return old + _like(np.where(usable, counts / np.maximum(counts + prior, 1e-10), 0), old) * (new - old)
