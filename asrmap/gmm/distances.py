"""Distances between mixtures."""

from typing import Literal, get_args

import numpy as np

from asrmap.arrays import Floats, Ints
from asrmap.gmm.mixture import Mixture, MixtureBank
from asrmap.jit import summing_kernel

Measure = Literal[
    "euclidean",
    "mahalanobis",
    "bhattacharyya",
    "euclidean-divergence",
    "mahalanobis-divergence",
    "bhattacharyya-divergence",
]
MEASURES: tuple[Measure, ...] = get_args(Measure)
DEFAULT_MEASURE: Measure = "bhattacharyya-divergence"

_KINDS = {"euclidean": 0, "mahalanobis": 1, "bhattacharyya": 2}
_EUCLIDEAN, _MAHALANOBIS = _KINDS["euclidean"], _KINDS["mahalanobis"]
_BLOCK = 512  # Gaussians that stay in the cache while all the others pass them
_RUN = 40  # scaled variances whose product cannot overflow
_NO_SPREAD = 0.01  # of what a single Gaussian is given: Gaussians that are this close count as one


def mixture_distances(first: MixtureBank, second: MixtureBank, *measures: Measure) -> list[Floats]:
    """For each measure, a (len(first), len(second)) matrix.

    With d the distance of two Gaussians, the plain distance is `disp(A, B) = sum_ij wA_i wB_j d(A_i, B_j)`, and the
    divergence is `(disp(A, B) / disp(A, A) + disp(A, B) / disp(B, B)) / 2`. A single Gaussian has no `disp(A, A)`, and
    takes half the median of the mixtures that have one, about what two Gaussians have. If no mixture has one, the
    divergence is the plain distance.
    """
    kinds = [_KINDS[measure.removesuffix("-divergence")] for measure in measures]
    plain = {kind: _dispersions(first, second, kind) for kind in set(kinds)}
    return [
        plain[kind] if measure in _KINDS else _divergences(plain[kind], first, second, kind)
        for measure, kind in zip(measures, kinds, strict=True)
    ]


def _divergences(plain: Floats, first: MixtureBank, second: MixtureBank, kind: int) -> Floats:
    alone = (MixtureBank(mixture, np.array([0, len(mixture)])) for bank in (first, second) for mixture in bank)
    within = np.array([_dispersions(bank, bank, kind).item() for bank in alone])
    spread = within[within > 1e-9]
    least = np.median(spread) / 2 if len(spread) else 1.0
    halves = 0.5 / np.where(within > _NO_SPREAD * least, within, least)
    return plain * np.add.outer(halves[: len(first)], halves[len(first) :])


def _dispersions(first: MixtureBank, second: MixtureBank, kind: int) -> Floats:
    ours, theirs = first.components, second.components
    totals = np.zeros((len(first), len(second)))
    if kind != _EUCLIDEAN and (ours.is_full or theirs.is_full):
        ours, theirs = ours.as_full(), theirs.as_full()
        sizes = theirs.log_determinants
        for number, owner in enumerate(first.owners):
            distances = _from_full(ours.take(slice(number, number + 1)), theirs, sizes, kind)
            totals[owner] += ours.weights[number] * second.totals(theirs.weights * distances)
        return totals
    scale = np.ones(ours.dimension) if kind == _EUCLIDEAN else np.exp(np.log(ours.variances).mean(axis=0))
    _add_pairs(kind, *_scaled(first, scale), *_scaled(second, scale), totals)
    return totals


def _from_full(one: Mixture, others: Mixture, log_determinants: Floats, kind: int) -> Floats:
    pooled, gaps = (one.covariances + others.covariances) / 2, one.means - others.means
    squares = np.einsum("ki,ki->k", gaps, np.linalg.solve(pooled, gaps[..., None])[..., 0]).clip(min=0)
    if kind == _MAHALANOBIS:
        return np.sqrt(squares)
    return (squares / 8 + np.linalg.slogdet(pooled)[1] / 2 - (one.log_determinants + log_determinants) / 4).clip(min=0)


def _scaled(bank: MixtureBank, scale: Floats) -> tuple[Ints, Floats, Floats, Floats, Floats]:
    """Owners, weights, means, half variances and log determinants, with each dimension in units of `scale`."""
    parts = bank.components
    variances = parts.variances / scale
    values = parts.weights, parts.means / np.sqrt(scale), variances / 2, np.log(variances).sum(axis=1)
    weights, means, halves, log_determinants = (np.ascontiguousarray(array, np.float64) for array in values)
    return bank.owners, weights, means, halves, log_determinants


@summing_kernel
def _add_pairs(
    kind: int,
    owners: Ints, weights: Floats, means: Floats, halves: Floats, logs: Floats,
    other_owners: Ints, other_weights: Floats, other_means: Floats, other_halves: Floats, other_logs: Floats,
    totals: Floats,
) -> None:  # fmt: skip
    """Add each pair's weighted distance to that of its mixtures.

    The sum of squared gaps over pooled variances is kept as one fraction. That saves the divisions, and its
    denominator is the pooled determinant.
    """
    dimension = means.shape[1]
    for start in range(0, len(other_weights), _BLOCK):
        block_means = other_means[start : start + _BLOCK].T.copy()
        block_halves = other_halves[start : start + _BLOCK].T.copy()
        count = block_means.shape[1]
        above, below, sums = np.empty(count), np.empty(count), np.empty(count)
        for one in range(len(weights)):
            sums[:] = 0.0
            for run in range(0, dimension, _RUN):
                above[:] = 0.0
                below[:] = 1.0
                for column in range(run, min(run + _RUN, dimension)):
                    mean, half = means[one, column], halves[one, column]
                    row_means, row_halves = block_means[column], block_halves[column]
                    for other in range(count):
                        gap = mean - row_means[other]
                        pooled = 1.0 if kind == _EUCLIDEAN else half + row_halves[other]
                        above[other] = above[other] * pooled + gap * gap * below[other]
                        below[other] *= pooled
                for other in range(count):
                    sums[other] += above[other] / below[other]
                if kind > _MAHALANOBIS:
                    for other in range(count):
                        sums[other] += 4 * np.log(below[other])
            for other in range(count):
                if kind > _MAHALANOBIS:
                    distance = max(sums[other] / 8 - (logs[one] + other_logs[start + other]) / 4, 0.0)
                else:
                    distance = np.sqrt(sums[other])
                totals[owners[one], other_owners[start + other]] += (
                    weights[one] * other_weights[start + other] * distance
                )
