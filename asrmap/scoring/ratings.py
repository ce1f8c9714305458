"""People's ratings, and how they line up with the phones that were aligned."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from kaldialign import align


class WordRating(NamedTuple):
    """Ratings run from 0 to 10, and are NaN where there is none."""

    text: str
    score: float
    phones: tuple[str, ...] = ()
    phone_scores: tuple[float, ...] = ()

    def of_phones(self, aligned: Sequence[str]) -> list[float]:
        """The rating of each aligned phone. Another pronunciation than the rated one is paired by edit distance."""
        if len(aligned) == len(self.phones):
            return list(self.phone_scores)
        if not (aligned and self.phones):
            return [math.nan] * len(aligned)
        scores, found = iter(self.phone_scores), []
        for rated, said in align(_stressless(self.phones), _stressless(aligned), ""):
            score = next(scores) if rated else math.nan
            found += [score] if said else []
        return found


class Rating(NamedTuple):
    score: float
    words: tuple[WordRating, ...] = ()


def _stressless(phones: Sequence[str]) -> list[str]:
    return [phone.upper().rstrip("012") or phone for phone in phones]
