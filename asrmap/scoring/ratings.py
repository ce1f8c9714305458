"""People's ratings, and how they line up with the words and phones that were aligned."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from kaldialign import align


class WordRating(NamedTuple):
    """Ratings run from 0 to 10, and are NaN where there is none."""

    text: str
    score: float = math.nan
    phones: tuple[str, ...] = ()
    phone_scores: tuple[float, ...] = ()

    def of_phones(self, aligned: Sequence[str]) -> list[float]:
        """The rating of each aligned phone, which may be of another pronunciation than the rated one."""
        return [math.nan if place is None else self.phone_scores[place] for place in _places(self.phones, aligned)]


class Rating(NamedTuple):
    score: float
    words: tuple[WordRating, ...] = ()

    def of_words(self, aligned: Sequence[str]) -> "Rating":
        """With one rating for each aligned word, which the lexicon may have cut otherwise (`killing 's`)."""
        places = zip(aligned, _places([word.text for word in self.words], aligned), strict=True)
        return self._replace(words=tuple(WordRating(text) if n is None else self.words[n] for text, n in places))


def _places(rated: Sequence[str], aligned: Sequence[str]) -> list[int | None]:
    """Where each aligned label is among the rated ones: in turn if they are as many, else by edit distance."""
    if len(rated) == len(aligned):
        return list(range(len(rated)))
    if not (rated and aligned):
        return [None] * len(aligned)
    plain = ([f"_{label.upper().rstrip('012')}" for label in labels] for labels in (rated, aligned))
    numbers, places = iter(range(len(rated))), []
    for theirs, ours in align(*plain, ""):
        place = next(numbers) if theirs else None
        places += [place] if ours else []
    return places
