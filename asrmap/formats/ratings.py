"""People's ratings of recordings: a table of sentences, or JSON lines that may rate words and phones too."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from asrmap.errors import InputError
from asrmap.formats.spreadsheet import read_table
from asrmap.formats.text import numbered_lines
from asrmap.scoring.ratings import Rating, WordRating
from asrmap.scoring.regression import TOP

_LAYOUT = (
    'write {"id": "a", "score": 7.5, "words": [{"text": "I", "score": 9, "phones": [{"phone": "AY", "score": 9}]}]}'
)


def read_ratings(path: Path) -> dict[str, Rating]:
    """By utterance. A row or line whose sentence has no rating is left out."""
    lines = list(numbered_lines(path))
    ratings: dict[str, Rating] = {}
    for line, name, rating in _json_rows(path, lines) if lines and lines[0][1][0] in "{[" else _table_rows(path):
        if name in ratings:
            raise InputError(path, f"rates {name} a second time; give the raters' mean once", line)
        values = [rating.score, *(value for word in rating.words for value in (word.score, *word.phone_scores))]
        if outside := [value for value in values if value < 0 or value > TOP]:
            raise InputError(path, f"has a rating of {outside[0]:g}; put ratings on a scale from 0 to {TOP:g}", line)
        if not math.isnan(rating.score):
            ratings[name] = rating
    return ratings


def _table_rows(path: Path) -> Iterator[tuple[int, str, Rating]]:
    for row in read_table(path, ("id", "score")):
        yield row.line, row["id"], Rating(row.number("score", math.nan))


def _json_rows(path: Path, lines: list[tuple[int, str]]) -> Iterator[tuple[int, str, Rating]]:
    for line, text in lines:
        try:
            record = json.loads(text)
            yield line, str(record["id"]), Rating(_score(record), tuple(map(_word, record.get("words") or ())))
        except KeyError as error:
            raise InputError(path, f"has no {error}; on each line, {_LAYOUT}", line) from None
        except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
            raise InputError(path, f"is not one utterance's ratings; on each line, {_LAYOUT}", line) from None


def _word(record: dict[str, Any]) -> WordRating:
    phones = record.get("phones") or []
    if "phone_scores" in record:  # speechocean762 rates phones from 0 to 2
        pairs = [(phone, _number(value) * TOP / 2) for phone, value in zip(phones, record["phone_scores"], strict=True)]
    else:
        pairs = [(phone["phone"], _score(phone)) for phone in phones]
    names, scores = tuple(str(phone) for phone, _ in pairs), tuple(score for _, score in pairs)
    return WordRating(str(record["text"]), _score(record), names, scores)


def _score(record: dict[str, Any]) -> float:
    return _number(record["total"] if "total" in record else record["score"])


def _number(value: Any) -> float:
    return math.nan if value is None else float(value)
