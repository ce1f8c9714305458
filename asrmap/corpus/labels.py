"""Words and phones with their times, as label files hold them."""

from dataclasses import dataclass
from typing import NamedTuple


class Interval(NamedTuple):
    """Seconds from the start of the utterance."""

    label: str
    start: float
    end: float


@dataclass(frozen=True)
class Labels:
    """One utterance's phones, pauses included, and its words, with gaps where it has pauses."""

    id: str
    duration: float
    phones: tuple[Interval, ...]
    words: tuple[Interval, ...] = ()
