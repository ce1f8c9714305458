"""Changing the number of Gaussians: splitting, selecting and merging."""

from dataclasses import replace

import numpy as np

from asrmap.arrays import Floats, Ints, offsets_of, ragged_ranges
from asrmap.errors import AsrmapError
from asrmap.gmm.mixture import Mixture, MixtureBank
from asrmap.jit import summing_kernel
from asrmap.threads import on_threads

RUN = 32  # mixtures that a thread merges at a time


def allot(budget: int, occupancies: Floats, least: Ints | int, most: Ints, power: float = 0.25) -> Ints:
    """Sizes within bounds, in proportion to a power of the occupancies, that add up to at most `budget`."""
    claims = np.maximum(occupancies, 1e-6 * occupancies.max(initial=1e-6)) ** power
    low, high = 0.0, (most.max() + 1) / claims.min()
    for _ in range(60):
        middle = (low + high) / 2
        fits = np.maximum(np.minimum(claims * middle, most), least).astype(int).sum() <= budget
        low, high = (middle, high) if fits else (low, middle)
    return np.maximum(np.minimum(claims * low, most), least).astype(np.int64)


def split(bank: MixtureBank, sizes: Ints, rng: np.random.Generator) -> MixtureBank:
    """Grow each mixture towards its size, at most doubling it, by splitting its heaviest Gaussians in two."""
    halved = _ranks(bank.owners, bank.components.weights) < (sizes - bank.sizes)[bank.owners]
    parents, copy = ragged_ranges(np.zeros(len(halved), int), 1 + halved)
    grown = bank.components.take(parents)
    nudges = 0.15 * rng.standard_normal(bank.components.means.shape)[parents] * np.sqrt(grown.variances)
    means = grown.means + nudges * (halved[parents] * (2 * copy - 1))[:, None]
    components = replace(grown, weights=grown.weights / (1 + halved[parents]), means=means)
    return MixtureBank(components, offsets_of(bank.totals(1.0 + halved).astype(int)))


def select(bank: MixtureBank, sizes: Ints | int) -> MixtureBank:
    """Keep each mixture's heaviest Gaussians, unchanged but for their weights."""
    everything = np.arange(len(bank))
    return blend(bank, everything, everything, np.ones(len(bank)), sizes)


def merge(bank: MixtureBank, sizes: Ints | int) -> MixtureBank:
    """Shrink each mixture by merging, again and again, the pair that loses least likelihood.

    Runnalls, "Kullback-Leibler approach to Gaussian mixture reduction". Each mixture keeps its mean and variance.
    """
    if bank.components.is_full:
        raise AsrmapError("mixtures with full covariances cannot be reduced")
    old = bank.components
    weights, means, variances = np.maximum(old.weights, 1e-12), old.means.copy(), old.covariances.copy()
    wanted = np.broadcast_to(sizes, len(bank)).astype(np.int64)
    on_threads(
        lambda first: _merge_pairs(bank.offsets[first:], wanted[first : first + RUN], weights, means, variances),
        range(0, len(bank), RUN),
    )
    kept = np.flatnonzero(weights)
    return MixtureBank(Mixture(weights, means, variances).take(kept), np.searchsorted(kept, bank.offsets))


def moments(bank: MixtureBank) -> Mixture:
    """One diagonal Gaussian for each mixture, with its mean and variance."""
    parts = bank.components
    means = bank.totals(parts.weights[:, None] * parts.means)
    spread = parts.variances + np.square(parts.means - means[bank.owners])
    return Mixture(np.ones(len(bank)), means, bank.totals(parts.weights[:, None] * spread))


def blend(bank: MixtureBank, targets: Ints, mixtures: Ints, weights: Floats, most: Ints | int) -> MixtureBank:
    """A new bank, whose mixture `targets[n]` holds the Gaussians of `mixtures[n]` with a share of `weights[n]`.

    Each new mixture keeps its `most` heaviest Gaussians.
    """
    pairs, pair = np.unique(targets.astype(np.int64) * len(bank) + mixtures, return_inverse=True)
    targets, mixtures = np.divmod(pairs, len(bank))
    part, components = ragged_ranges(bank.offsets[mixtures], bank.sizes[mixtures])
    owners, weights = targets[part], bank.components.weights[components] * np.bincount(pair, weights)[part]
    kept = _ranks(owners, weights) < np.broadcast_to(most, owners[-1] + 1)[owners]
    owners, weights = owners[kept], weights[kept]
    gaussians = replace(bank.components.take(components[kept]), weights=weights / np.bincount(owners, weights)[owners])
    return MixtureBank(gaussians, offsets_of(np.bincount(owners)))


def _ranks(owners: Ints, weights: Floats) -> Ints:
    """Each component's place by weight in its mixture, from 0 for the heaviest. `owners` is sorted."""
    ranks = np.empty(len(owners), np.int64)
    ranks[np.lexsort((-weights, owners))] = np.arange(len(owners)) - np.searchsorted(owners, owners)
    return ranks


@summing_kernel
def _log_determinant(weights: Floats, means: Floats, variances: Floats, one: int, other: int) -> float:
    """Of the Gaussian that two would merge into."""
    share = weights[one] / (weights[one] + weights[other])
    mean, other_mean, variance, other_variance = means[one], means[other], variances[one], variances[other]
    total = 0.0
    for start in range(0, len(mean), 64):  # runs whose product cannot overflow
        product = 1.0
        for column in range(np.uint64(start), np.uint64(min(start + 64, len(mean)))):
            gap = mean[column] - other_mean[column]
            product *= share * variance[column] + (1 - share) * (other_variance[column] + share * gap * gap)
        total += np.log(product)
    return total


@summing_kernel
def _merge_pairs(offsets: Ints, sizes: Ints, weights: Floats, means: Floats, variances: Floats) -> None:
    """Merge in place. A Gaussian that was merged into another is left with a weight of zero."""
    for mixture in range(len(sizes)):
        first, count = offsets[mixture], offsets[mixture + 1] - offsets[mixture]
        if count <= sizes[mixture]:
            continue
        own, losses, partners = np.empty(count), np.full((count, count), np.inf), np.zeros(count, np.int64)
        for one in range(count):
            own[one] = weights[first + one] * _log_determinant(weights, means, variances, first + one, first + one)
        for turn in range(2 * count - sizes[mixture]):
            one = gone = turn  # the first `count` turns only fill the table of losses
            if turn >= count:
                one = 0
                for row in range(count):
                    if losses[row, partners[row]] < losses[one, partners[one]]:
                        one = row
                gone = partners[one]
                a, b = first + one, first + gone
                own[one] = (weights[a] + weights[b]) * _log_determinant(weights, means, variances, a, b)
                share = weights[a] / (weights[a] + weights[b])
                for column in range(means.shape[1]):
                    gap = means[a, column] - means[b, column]
                    variances[a, column] *= share
                    variances[a, column] += (1 - share) * (variances[b, column] + share * gap * gap)
                    means[a, column] -= (1 - share) * gap
                weights[a], weights[b] = weights[a] + weights[b], 0.0
                for row in range(count):
                    losses[row, gone] = losses[gone, row] = np.inf
            for row in range(min(turn, count)):
                a, b = first + one, first + row
                if row != one and weights[b] > 0:
                    merged = (weights[a] + weights[b]) * _log_determinant(weights, means, variances, a, b)
                    losses[one, row] = losses[row, one] = merged - own[one] - own[row]
            for row in range(count if turn >= count - 1 else 0):
                if turn < count or row == one or partners[row] == one or partners[row] == gone:
                    for column in range(count):
                        if losses[row, column] < losses[row, partners[row]]:
                            partners[row] = column
