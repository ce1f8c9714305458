"""From a confusion matrix to a mapping.

Huerta, "Automatic generation of phone and state level acoustic model mappings across languages".
"""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from asrmap.arrays import Bools, Floats
from asrmap.errors import UsageError
from asrmap.mapping.confusion import Confusion, over_phones
from asrmap.mapping.inventory import TARGET, Place, phone_numbers
from asrmap.mapping.phonology import overlaps, prior_weights
from asrmap.mapping.soft import PRIOR_COUNT

Criterion = Literal["1", "2", "3", "soft"]

SMOOTHING = 10.0  # frames that phonology adds to each row of counts, so that a few frames do not decide alone
RARE_SOURCE = 3.0  # criterion 2 adds this many average column totals to each, or rare sources would win by chance
MIN_SOFT_WEIGHT = 0.03
SOFT_N_BEST, HARD_N_BEST = 8, 3
MAX_DISTANCE = 0.8


@dataclass(frozen=True)
class Choice:
    """How sources are chosen. One that is over `max_distance` farther in phonology than the nearest is ruled out."""

    criterion: Criterion = "soft"
    n_best: int | None = None
    max_distance: float = MAX_DISTANCE

    def __post_init__(self) -> None:
        if self.criterion not in ("1", "2", "3", "soft"):
            raise UsageError(f"--criterion is 1, 2, 3 or soft, not {self.criterion!r}")
        if self.n_best is not None and self.n_best < 1:
            raise UsageError(f"--n-best must be at least 1, not {self.n_best}")
        if not self.max_distance >= 0:
            raise UsageError(f"--max-distance must not be negative, and is {self.max_distance}")

    @property
    def count(self) -> int:
        return self.n_best or (SOFT_N_BEST if self.criterion == "soft" else HARD_N_BEST)


@dataclass(frozen=True, eq=False)
class PlaceMapping:
    """`weights` (targets, sources) has rows that add up to one; `counts` has the frames behind each weight.

    `unserved` marks the rows for which criterion 3 had no source left, and which fell back on criterion 1.
    """

    targets: list[Place]
    sources: list[Place]
    weights: Floats
    counts: Floats
    unserved: Bools | None = None


def map_by_phonology(targets: list[Place], sources: list[Place], distances: Floats, choice: Choice) -> PlaceMapping:
    weights = _strongest(prior_weights(distances), choice.count, MIN_SOFT_WEIGHT)
    return PlaceMapping(targets, sources, weights, np.zeros(weights.shape))


def choose(confusion: Confusion, choice: Choice) -> PlaceMapping:
    """Pauses always map to pauses, and a place with no frames to what phonology says."""
    real = [number for number, place in enumerate(confusion.sources) if place.source != TARGET]
    targets, sources = confusion.targets, [confusion.sources[number] for number in real]
    distances = confusion.distances[:, real]
    counts = (confusion.soft_counts if choice.criterion == "soft" else confusion.counts)[:, real]
    fallback, prior = map_by_phonology(targets, sources, distances, choice).weights, prior_weights(distances)
    allowed = (distances <= distances.min(axis=1, keepdims=True) + choice.max_distance) & np.isfinite(distances)
    if confusion.level == "state":
        weights, unserved = _weigh(counts, prior, allowed, choice)
    else:
        rows, columns = phone_numbers(targets), phone_numbers(sources)
        by_phone = partial(over_phones, np.add, targets, sources)
        phone_prior = by_phone(prior) / np.bincount(rows)[:, None]
        weights, unserved = _weigh(by_phone(counts), phone_prior, by_phone(1.0 * allowed) > 0, choice)
        stretch = overlaps(targets, sources)
        weights, unserved = weights[np.ix_(rows, columns)] * stretch, unserved[rows]
        counts = by_phone(counts)[np.ix_(rows, columns)]
    weights = np.where(weights.any(axis=1, keepdims=True), weights, fallback)
    return PlaceMapping(targets, sources, weights, counts * (weights > 0), unserved)


def _weigh(counts: Floats, prior: Floats, allowed: Bools, choice: Choice) -> tuple[Floats, Bools]:
    """Weights, which are all zero in a row that has no frames, and the rows that criterion 3 could not serve."""
    totals = counts.sum(axis=0)
    counts = counts * allowed
    heard = counts.sum(axis=1) > 0
    scores = (counts + (PRIOR_COUNT if choice.criterion == "soft" else SMOOTHING) * prior) * allowed * heard[:, None]
    unserved = np.zeros(len(counts), bool)
    if choice.criterion == "soft":
        return _strongest(scores, choice.count, MIN_SOFT_WEIGHT), unserved
    if choice.criterion == "2":
        scores /= totals + RARE_SOURCE * max(float(np.mean(totals[allowed.any(axis=0)])), 1)
    if choice.criterion == "3":
        assigned = exclusive_assignment(counts, choice.count)
        unserved = heard & ~assigned.any(axis=1)
        scores = np.where(unserved[:, None], scores, counts * assigned)
    return _strongest(scores, choice.count, 1e-3), unserved


def _strongest(scores: Floats, count: int, least_share: float) -> Floats:
    """Each row's `count` highest scores, as shares of their sum."""
    ranks = np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1)
    kept = scores * (ranks < count)
    kept *= kept >= least_share * kept.sum(axis=1, keepdims=True)
    return kept / np.maximum(kept.sum(axis=1, keepdims=True), 1e-300)


def exclusive_assignment(counts: Floats, n_best: int) -> Bools:
    """Criterion 3, exactly: each column serves at most one row, and each row takes up to `n_best`.

    As many rows as possible get one column; within that, the counts that are kept are the most possible.
    """
    from scipy.optimize import linear_sum_assignment

    rows, columns = np.flatnonzero(counts.any(axis=1)), np.flatnonzero(counts.any(axis=0))
    used = counts[np.ix_(rows, columns)]
    first_seats = used + (counts.sum() + 1) * (used > 0)  # a bonus that outweighs all the counts
    further = min(n_best, int((used > 0).sum(axis=1).max(initial=1))) - 1
    seats, taken = linear_sum_assignment(np.vstack([first_seats, *[used] * further]), maximize=True)
    assigned = np.zeros(counts.shape, bool)
    assigned[rows[seats % max(len(rows), 1)], columns[taken]] = True
    return assigned & (counts > 0)
