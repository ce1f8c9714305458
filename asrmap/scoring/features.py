"""Evidence as rows of numbers: one for each phone, one for each word and one for the sentence.

None grows with the length of the text. A change here needs a new version in formats/calibrations.py.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats
from asrmap.scoring.evidence import Evidence

NORM_PRIOR_COUNT = 10.0  # instances that speak for a phone being like any other
LONG_PAUSE = 0.15  # seconds


class Rows(NamedTuple):
    phones: Floats
    words: Floats
    sentence: Floats


@dataclass(frozen=True, eq=False)
class Norms:
    """What is usual for each of J phones: (J, M) `measures`, and its (J,) mean rating."""

    measures: Floats
    ratings: Floats

    @staticmethod
    def of(evidence: Sequence[Evidence], ratings: Floats, phone_count: int) -> "Norms":
        phones = np.concatenate([one.phones for one in evidence])
        values = np.column_stack([np.vstack([_measures(one) for one in evidence]), ratings])
        known, members = ~np.isnan(values), np.eye(phone_count)[phones].T
        overall = np.nanmean(values, axis=0)
        means = (members @ np.nan_to_num(values) + NORM_PRIOR_COUNT * overall) / (members @ known + NORM_PRIOR_COUNT)
        return Norms(means[:, :-1], means[:, -1])


def rows_of(evidence: Evidence, norms: Norms) -> Rows:
    own = _measures(evidence) - norms.measures[evidence.phones]
    _, starts, word_of, sizes = np.unique(evidence.words, return_index=True, return_inverse=True, return_counts=True)
    in_word = np.add.reduceat(own, starts) / sizes[:, None]
    pauses, seconds, posterior = evidence.pauses, evidence.seconds, own[:, 0]
    span = seconds.sum() + pauses.sum()
    fluency = [
        np.log(span / len(seconds)),
        pauses.sum() / span,
        (pauses > LONG_PAUSE).sum() / len(sizes),
        np.log1p(pauses / LONG_PAUSE).sum() / len(sizes),
        np.std(own[:, -1]),
    ]
    fit = [
        np.average(posterior, weights=seconds),
        np.std(posterior),
        np.quantile(in_word[:, 0], 0.1),
        evidence.contrast,
        np.log(evidence.stray + 0.1),
    ]
    sentence = np.concatenate([own.mean(axis=0), fluency, fit])

    difficulty = norms.ratings[evidence.phones]
    after = np.log1p(np.add.reduceat(pauses, starts) / LONG_PAUSE)
    words = np.column_stack(
        [
            in_word,
            np.minimum.reduceat(posterior, starts),
            np.add.reduceat(difficulty, starts) / sizes,
            np.log(sizes),
            after,
            np.r_[0, after[:-1]],
        ]
    )
    edges = np.diff(word_of, prepend=-1) != 0, np.diff(word_of, append=-1) != 0
    neighbours = np.r_[0, posterior[:-1]], np.r_[posterior[1:], 0]
    phones = np.column_stack([own, difficulty, *edges, *neighbours, words[word_of]])

    def in_context(rows: Floats) -> Floats:
        return np.hstack([rows, np.tile(sentence, (len(rows), 1))])

    return Rows(in_context(phones), in_context(words), sentence[None])


def _measures(evidence: Evidence) -> Floats:
    """The posterior comes first, and the duration last."""
    return np.column_stack([evidence.posteriors, *evidence.measures.values(), np.log(evidence.seconds)])
