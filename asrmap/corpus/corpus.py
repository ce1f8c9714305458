"""A corpus: utterances that are read when they are needed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from asrmap.arrays import Floats
from asrmap.errors import AsrmapError


class AudioSource(Protocol):
    def read(self, sample_rate: int) -> Floats:
        """Mono float32 samples on the scale of 16-bit integers. UtteranceError if there are none to be had."""

    def stored_rate(self) -> int | None:
        """The sample rate that it was stored at, if it can be read."""


class FeatureSource(Protocol):
    def read(self) -> Floats:
        """Stored (T, D) float32 output of an analysis. UtteranceError if it cannot be read."""


class StatisticsSource(Protocol):
    def read(self, dimension: int) -> Floats:
        """(3, dimension): a speaker's sums of 1, x and x squared. UtteranceError if they cannot be read."""


@dataclass(frozen=True)
class Utterance:
    """`text` is the transcript as it was written, or None. There is `audio`, `features` or both.

    An utterance that is cut from a longer recording names it, and the second in it where it starts.
    `statistics` are those that were stored for normalising its speaker's `features`.
    """

    id: str
    speaker: str
    text: str | None = None
    audio: AudioSource | None = None
    features: FeatureSource | None = None
    recording: str | None = None
    start: float = 0.0
    statistics: StatisticsSource | None = None


class Failure(NamedTuple):
    """An utterance that could not be used, and why."""

    id: str
    reason: str


class TooManyFailuresError(AsrmapError):
    def __init__(self, message: str, failures: Sequence[Failure]) -> None:
        super().__init__(message)
        self.failures = failures


@dataclass(frozen=True)
class Corpus:
    """Utterances in byte order of their ids, and those that were seen to be unusable on opening it."""

    utterances: tuple[Utterance, ...]
    failures: tuple[Failure, ...] = ()

    def __len__(self) -> int:
        return len(self.utterances)

    def __iter__(self) -> Iterator[Utterance]:
        return iter(self.utterances)

    def by_speaker(self) -> dict[str, list[Utterance]]:
        speakers: dict[str, list[Utterance]] = {}
        for utterance in self.utterances:
            speakers.setdefault(utterance.speaker, []).append(utterance)
        return speakers
