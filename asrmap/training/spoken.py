"""Transcribed utterances, made ready for a model: frames, and words spelt in its phones."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from asrmap.arrays import Floats
from asrmap.corpus.analysis import analyse
from asrmap.corpus.corpus import Corpus, Failure
from asrmap.corpus.shards import Shards
from asrmap.errors import some
from asrmap.hmm.network import Word
from asrmap.hmm.path import Path
from asrmap.signal.front_end import FrontEnd, apply_transform
from asrmap.training.transcripts import Transcripts

BATCH_FRAMES = 40_000  # how many are expanded into features at a time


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


def shard_work(shards: Shards[Corpus], transcripts: Transcripts | None) -> Shards[tuple[Corpus, Transcripts | None]]:
    return shards.each(lambda shard: (shard, transcripts and transcripts.only(shard)))


def speakers_of(items: Iterable[Spoken]) -> list[Shard]:
    speakers: dict[str, Shard] = {}
    for item in items:
        speakers.setdefault(item.speaker, []).append(item)
    return list(speakers.values())


def batches(shard: Iterable[Spoken]) -> Iterator[Shard]:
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
