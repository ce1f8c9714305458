"""Passes over a corpus: `map` over shards of speakers. This is the package's only parallel seam."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial, reduce
from operator import add
from typing import Any, TypeVar

from asrmap.corpus.analysis import SpeakerPart, speaker_moments
from asrmap.corpus.corpus import Corpus
from asrmap.corpus.progress import name_of, with_progress
from asrmap.corpus.workers import Work, current_workers
from asrmap.signal.front_end import FrontEnd

Item = TypeVar("Item")
Result = TypeVar("Result")

SHARD_UTTERANCES = 200  # enough to pay for a shard's graph, and few enough that its features are small
SPEAKER_UTTERANCES = 1000  # a speaker with more is worth analysing twice, to be cut into shards


class Runner:
    """Gives passes to the workers of `parallel`. `asrmap.jobs` puts one in its place that keeps their results."""

    def map(self, function: Work, shards: list[Any]) -> Iterator[Any]:
        return with_progress(current_workers().map(function, shards), name_of(function), len(shards))

    def sum(self, function: Work, shards: list[Any]) -> Any:
        return reduce(add, self.map(function, shards))


_runner: ContextVar[Runner] = ContextVar("runner", default=Runner())  # noqa: B039


@contextmanager
def running_on(runner: Runner) -> Iterator[None]:
    token = _runner.set(runner)
    try:
        yield
    finally:
        _runner.reset(token)


def map_shards(function: Callable[[Item], Result], shards: Iterable[Item]) -> Iterator[Result]:
    """The function's result for each shard, in order. Only a few results are held at a time.

    To run as a job array and to be resumed, the function must be one that `formats.records` can write, and do nothing
    but return its result.
    """
    if current_workers().executor is None:
        yield from map(function, shards)
    else:
        yield from _runner.get().map(function, list(shards))


def sum_shards(function: Callable[[Item], Result], shards: Iterable[Item]) -> Result:
    """The sum of the statistics of all shards, of which there must be at least one."""
    if current_workers().executor is None:
        return reduce(add, map(function, shards))
    return _runner.get().sum(function, list(shards))


def into_shards(speakers: Iterable[Sequence[Item]]) -> list[list[Item]]:
    """Pack speakers' utterances into shards. The result does not depend on the number of workers."""
    groups = list(speakers)
    size = min(SHARD_UTTERANCES, max(1, sum(map(len, groups)) // 4))
    shards: list[list[Item]] = []
    for group in groups:
        if not shards or len(shards[-1]) >= size:
            shards.append([])
        shards[-1].extend(group)
    return shards


def corpus_shards(corpus: Corpus, front_end: FrontEnd | None = None) -> list[Corpus]:
    """Shards of whole speakers, unless it is known which `front_end` will analyse them.

    Then a very large speaker is cut up, after a pass that gathers what normalisation needs.
    """
    speakers = list(corpus.by_speaker().values())
    most = SPEAKER_UTTERANCES if front_end else len(corpus)
    shards = [Corpus(tuple(shard)) for shard in into_shards(group for group in speakers if len(group) <= most)]
    for group in (group for group in speakers if len(group) > most):
        count, moments = len(group) // SHARD_UTTERANCES, None
        parts = [tuple(group[len(group) * n // count : len(group) * (n + 1) // count]) for n in range(count)]
        if front_end and front_end.normalisation != "none":
            moments = sum_shards(partial(speaker_moments, front_end), parts)
        shards += [SpeakerPart(part, moments=moments) for part in parts]
    return shards
