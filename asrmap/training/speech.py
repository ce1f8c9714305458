"""Transcribed speech, made ready for a model: frames, and words spelt in its phones."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from asrmap.arrays import Floats
from asrmap.corpus.corpus import Corpus, Failure
from asrmap.corpus.passes import analyse, corpus_shards, into_shards, map_shards
from asrmap.errors import AsrmapError, some
from asrmap.hmm.network import Variant, Word
from asrmap.hmm.path import Path
from asrmap.hmm.units import Units
from asrmap.phonetics.lexicon import Lexicon
from asrmap.signal.front_end import FrontEnd, apply_transform

logger = logging.getLogger(__name__)

MAX_FAILED = 0.2
BATCH_FRAMES = 100_000  # how many are expanded into features at a time


@dataclass(frozen=True, eq=False)
class Transcripts:
    """The words of each utterance, as the lexicon spells them, and the ways to say each word."""

    words: dict[str, list[str]]
    variants: dict[str, Word]
    missing: Counter[str]

    def only(self, corpus: Corpus) -> "Transcripts":
        words = {utterance.id: self.words[utterance.id] for utterance in corpus if utterance.id in self.words}
        used = {word for spoken in words.values() for word in spoken}
        return Transcripts(words, {word: self.variants[word] for word in used & self.variants.keys()}, Counter())

    def first_phones(self, utterance: str, units: Units) -> list[str]:
        """The speech phones of an utterance, by each word's first pronunciation."""
        spoken = (self.variants[word][0] for word in self.words[utterance] if word in self.variants)
        return [phone for variant in spoken for phone in variant.phones if phone not in units.non_speech]


def words_of(corpus: Corpus, lexicon: Lexicon) -> dict[str, list[str]]:
    return {utterance.id: lexicon.words_of(utterance.text) for utterance in corpus if utterance.text is not None}


def variants_of(lexicon: Lexicon, word: str) -> Word:
    return [Variant(entry.phones, math.log(max(entry.probability, 1e-10))) for entry in lexicon.entries[word]]


def transcripts_of(
    words: dict[str, list[str]], lexicon: Lexicon, units: Units, max_failed: float, *, aligning: bool = True
) -> Transcripts:
    """Look the words up in a lexicon that is in the model's phones. One that is missing becomes spoken noise."""
    counts = Counter(word for spoken in words.values() for word in spoken)
    missing = Counter({word: count for word, count in counts.items() if word not in lexicon.entries})
    variants = {word: variants_of(lexicon, word) for word in counts if word not in missing}
    if missing:
        listing = some(f"{word} ({count})" for word, count in missing.most_common())
        problem = f"{missing.total()} of {counts.total()} words are not in the lexicon: {listing}"
        if missing.total() > max_failed * counts.total():
            raise AsrmapError(f"{problem}. Add them, check that this is the right lexicon, or raise --max-failed")
        unknown = lexicon.entries[lexicon.unknown_word][0].phones[0] if lexicon.unknown_word else None
        stand_in = unknown or units.unknown or units.silence
        logger.warning("%s.%s", problem, f" They are aligned as {stand_in}." if stand_in and aligning else "")
        variants |= {word: [Variant((stand_in,))] for word in missing if stand_in}
    return Transcripts(words, variants, missing)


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


def load_shard(front_end: FrontEnd, work: tuple[Corpus, Transcripts | None]) -> tuple[Shard, list[Failure]]:
    """Analyse a shard. With transcripts, an utterance that has none is a failure."""
    corpus, transcripts = work
    analysed, failures = analyse(corpus, front_end)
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
