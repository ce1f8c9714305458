"""Transcribed speech, made ready for a model: frames, and words spelt in its phones."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from asrmap.arrays import Floats
from asrmap.corpus.analysis import analyse
from asrmap.corpus.corpus import Corpus, Failure
from asrmap.corpus.passes import corpus_shards, into_shards, map_shards
from asrmap.errors import some
from asrmap.hmm.network import Word
from asrmap.hmm.path import Path
from asrmap.signal.front_end import FrontEnd, apply_transform
from asrmap.training.transcripts import Transcripts

BATCH_FRAMES = 100_000  # how many are expanded into features at a time


@dataclass(frozen=True, eq=False)
class Spoken:
    """One utterance. `frames` are analysed and normalised; `transform` is its speaker's, if one was estimated."""

    id: str
    speaker: str
    frames: Floats
    duration: float
    words: Sequence[str] = ()
    variants: Sequence[Word] = ()
    path: Path | None = None
    transform: Floats | None = None

    def features(self, front_end: FrontEnd) -> Floats:
        features = front_end.expand(self.frames)
        return features if self.transform is None else apply_transform(self.transform, features)


Shard = list[Spoken]


def load_shard(
    front_end: FrontEnd, work: tuple[Corpus, Transcripts | None], *, allow_silent: bool = False
) -> tuple[Shard, list[Failure]]:
    """Analyse a shard. With transcripts, an utterance that has none, or is silent, is a failure."""
    corpus, transcripts = work
    analysed, failures = analyse(corpus, front_end, spoken=transcripts is not None and not allow_silent)
    shard = []
    for utterance, frames, duration in analysed:
        item = Spoken(utterance.id, utterance.speaker, frames, duration)
        if transcripts is None:
            shard.append(item)
        elif not (words := transcripts.words.get(utterance.id)):
            failures.append(Failure(utterance.id, "has no transcript"))
        elif absent := [word for word in words if word not in transcripts.variants]:
            failures.append(Failure(utterance.id, f"has words that are not in the lexicon: {some(absent)}"))
        else:
            shard.append(replace(item, words=words, variants=[transcripts.variants[word] for word in words]))
    return shard, failures


def shard_work(
    corpus: Corpus, transcripts: Transcripts | None, front_end: FrontEnd | None = None
) -> Iterator[tuple[Corpus, Transcripts | None]]:
    return ((shard, transcripts and transcripts.only(shard)) for shard in corpus_shards(corpus, front_end))


@dataclass(frozen=True, eq=False)
class Speech:
    """A corpus held in memory for many passes: 13 coefficients take 19 MB an hour."""

    shards: list[Shard]
    unreadable: tuple[Failure, ...] = ()

    @staticmethod
    def load(corpus: Corpus, transcripts: Transcripts | None, front_end: FrontEnd) -> "Speech":
        loaded = list(map_shards(partial(load_shard, front_end), shard_work(corpus, transcripts, front_end)))
        failures = (*corpus.failures, *(failure for _, found in loaded for failure in found))
        return Speech.of((item for shard, _ in loaded for item in shard), failures)

    @staticmethod
    def of(items: Iterable[Spoken], unreadable: tuple[Failure, ...] = ()) -> "Speech":
        return Speech(into_shards([item] for item in items), unreadable)

    def __iter__(self) -> Iterator[Spoken]:
        return (item for shard in self.shards for item in shard)

    def __len__(self) -> int:
        return sum(map(len, self.shards))

    def changed(self, function: Callable[[Shard], Shard]) -> "Speech":
        return replace(self, shards=list(map_shards(function, self.shards)))

    def by_speaker(self) -> "Speech":
        """The same speech, with no speaker in two shards."""
        return replace(self, shards=into_shards(speakers_of(self)))

    @property
    def minutes(self) -> float:
        return sum(item.duration for item in self) / 60

    @property
    def paths(self) -> list[Path]:
        return [item.path for item in self if item.path]

    @property
    def failures(self) -> list[Failure]:
        return [*self.unreadable, *unaligned(self)]

    @property
    def log_likelihood(self) -> float:
        """For one frame, on average, along the paths."""
        return float(np.concatenate([path.log_likelihoods for path in self.paths]).mean(dtype=np.float64))


def speakers_of(items: Iterable[Spoken]) -> list[Shard]:
    speakers: dict[str, Shard] = {}
    for item in items:
        speakers.setdefault(item.speaker, []).append(item)
    return list(speakers.values())


def batches(shard: Shard) -> Iterator[Shard]:
    batch: Shard = []
    frames = 0
    for item in shard:
        batch.append(item)
        frames += len(item.frames)
        if frames >= BATCH_FRAMES:
            yield batch
            batch, frames = [], 0
    if batch:
        yield batch


def unaligned(items: Iterable[Spoken]) -> list[Failure]:
    return [
        Failure(item.id, f"cannot be aligned: {item.duration:.2f} s of audio is too short for {len(item.words)} words")
        for item in items
        if item.path is None
    ]
