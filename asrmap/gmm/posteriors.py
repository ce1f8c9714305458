"""Which Gaussians of a bank account for frames whose states are known."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats, Ints
from asrmap.gmm.density import polynomial_coefficients, polynomial_terms
from asrmap.gmm.mixture import MixtureBank
from asrmap.gmm.statistics import Statistics
from asrmap.jit import summing_kernel

LOG_NEGLIGIBLE = -7.0  # a Gaussian this far below the best of its state gets no share


class Shares(NamedTuple):
    """A sparse matrix of frames by components."""

    frames: Ints
    components: Ints
    weights: Floats
    log_likelihood: float

    def by_component(self, values: Floats, count: int) -> Floats:
        """The weighted sums of the frames' (T, P) values, for `count` components."""
        totals = np.zeros((count, values.shape[1]))
        places = self.components.astype(np.int32, copy=False), self.frames.astype(np.int32, copy=False)
        _scatter(*places, self.weights.astype(np.float32, copy=False), np.ascontiguousarray(values, np.float32), totals)
        return totals

    def by_frame(self, values: Floats, count: int) -> Floats:
        """The weighted sums of the components' (K, P) values, for `count` frames."""
        return self._replace(frames=self.components, components=self.frames).by_component(values, count)


def component_shares(bank: MixtureBank, frames: Floats, states: Ints) -> Shares:
    """Share each frame among the Gaussians of its state."""
    centre, coefficients = _coefficients(bank)
    terms = polynomial_terms((frames - centre).astype(np.float32, copy=False), full=bank.components.is_full)
    order = np.argsort(states, kind="stable")  # so that a state's coefficients are read from memory once
    room = int(bank.sizes[states].sum())
    found = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32)
    count, log_likelihood = _share(coefficients, bank.offsets, terms, order, states[order].astype(np.int64), *found)
    return Shares(found[0][:count], found[1][:count], found[2][:count], log_likelihood)


@lru_cache(maxsize=2)  # every shard of a pass needs the same
def _coefficients(bank: MixtureBank) -> tuple[Floats, Floats]:
    centre = bank.components.means.mean(axis=0).astype(np.float32)
    return centre, polynomial_coefficients(bank.components, centre)


def statistics_of(shares: Shares, frames: Floats, count: int, *, full: bool = False) -> Statistics:
    """The statistics of `count` components. The frames need not be the ones that were shared out."""
    dimension = frames.shape[1]
    totals = shares.by_component(polynomial_terms(frames, full=full), count)
    squares = totals[:, 1 + dimension :]
    squares = symmetric(squares) if full else squares
    return Statistics(totals[:, 0], totals[:, 1 : 1 + dimension], squares, shares.log_likelihood)


def symmetric(triangles: Floats) -> Floats:
    """Matrices from rows that hold their upper triangles."""
    size = math.isqrt(2 * triangles.shape[1])
    places = np.zeros((size, size), int)
    places[np.triu_indices(size)] = np.arange(triangles.shape[1])
    return triangles[:, np.maximum(places, places.T)]


def summed_by(groups: Ints, values: Floats, count: int | None = None) -> Floats:
    """The sum of the rows of `values` in each group."""
    shares = Shares(np.arange(len(groups)), groups, np.ones(len(groups)), 0.0)
    return shares.by_component(values, int(groups.max()) + 1 if count is None else count)


def accumulate_aligned(bank: MixtureBank, frames: Floats, states: Ints) -> Statistics:
    shares = component_shares(bank, frames, states)
    return statistics_of(shares, frames, len(bank.components), full=bank.components.is_full)


@summing_kernel
def _share(
    coefficients: Floats,
    offsets: Ints,
    terms: Floats,
    rows: Ints,
    states: Ints,
    out_rows: Ints,
    out_components: Ints,
    out_weights: Floats,
) -> tuple[int, float]:
    count, log_likelihood = 0, 0.0
    for pair in range(len(rows)):
        frame, first, end = terms[rows[pair]], offsets[states[pair]], offsets[states[pair] + 1]
        peak = np.float32(-3e38)
        for component in range(first, end):
            score, row = np.float32(0), coefficients[component]
            for term in range(len(frame)):
                score += row[term] * frame[term]
            out_weights[count + component - first] = score
            peak = max(peak, score)
        kept, total = count, 0.0
        for component in range(first, end):
            below = out_weights[count + component - first] - peak
            if below > LOG_NEGLIGIBLE:
                out_rows[kept], out_components[kept], out_weights[kept] = rows[pair], component, math.exp(below)
                total += out_weights[kept]
                kept += 1
        for place in range(count, kept):
            out_weights[place] /= total
        count = kept
        log_likelihood += float(peak) + math.log(total)
    return count, log_likelihood


@summing_kernel
def _scatter(targets: Ints, sources: Ints, weights: Floats, values: Floats, totals: Floats) -> None:
    for entry in range(len(targets)):
        total, value, weight = totals[targets[entry]], values[sources[entry]], np.float64(weights[entry])
        for column in range(len(value)):
            total[column] += weight * value[column]
