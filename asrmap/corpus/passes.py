"""Passes over a corpus: `map` over shards of speakers. This is the package's only parallel seam."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple, TypeVar

import numpy as np

from asrmap.arrays import Floats
from asrmap.corpus.corpus import Corpus, Failure, Utterance
from asrmap.corpus.progress import name_of, with_progress
from asrmap.corpus.workers import Work, current_workers
from asrmap.corpus.workers import parallel as parallel
from asrmap.errors import UtteranceError
from asrmap.signal.front_end import Analysis, FrontEnd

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


@dataclass(frozen=True)
class SpeakerPart(Corpus):
    """Some utterances of one speaker. `moments` has the sums of 1, x and x squared over all that speaker's frames."""

    moments: Floats | None = None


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
            moments = sum_shards(partial(_speaker_moments, front_end), parts)
        shards += [SpeakerPart(part, moments=moments) for part in parts]
    return shards


class Analysed(NamedTuple):
    """An utterance's frames, normalised by speaker: `FrontEnd.expand` makes the model's features of them."""

    utterance: Utterance
    frames: Floats
    duration: float


def analyse(corpus: Corpus, front_end: FrontEnd) -> tuple[list[Analysed], list[Failure]]:
    """Read and analyse a shard. Audio is preferred to stored features, whose origin is less sure."""
    done: list[Analysed] = []
    failures: list[Failure] = []
    for utterances in corpus.by_speaker().values():
        speaker = list(_analyse_each(utterances, front_end, failures))
        if isinstance(corpus, SpeakerPart) and corpus.moments is not None:
            normalised = [_normalised_by(corpus.moments, front_end, item.frames) for item in speaker]
        else:
            normalised = front_end.normalise([item.frames for item in speaker])
        done += [item._replace(frames=frames) for item, frames in zip(speaker, normalised, strict=True)]
    return done, failures


def _speaker_moments(front_end: FrontEnd, utterances: Sequence[Utterance]) -> Floats:
    moments = np.zeros((3, 1))
    for item in _analyse_each(utterances, front_end, []):
        frames = item.frames.astype(np.float64)
        moments = moments + np.stack([np.ones_like(frames), frames, frames * frames]).sum(axis=1)
    return moments


def _normalised_by(moments: Floats, front_end: FrontEnd, frames: Floats) -> Floats:
    """Two frames with the speaker's mean and variance show what the front end would do to all of them."""
    mean, square = moments[1:] / moments[0]
    spread = np.sqrt(np.maximum(square - mean * mean, 1e-10))
    low, high = front_end.normalise([np.stack([mean - spread, mean + spread])])[0]
    return ((frames - mean) * ((high - low) / (2 * spread)) + (high + low) / 2).astype(np.float32)


def _analyse_each(utterances: Sequence[Utterance], front_end: FrontEnd, failures: list[Failure]) -> Iterator[Analysed]:
    for utterance in utterances:
        try:
            yield _analyse_one(utterance, front_end)
        except UtteranceError as error:
            failures.append(Failure(utterance.id, str(error)))


def _analyse_one(utterance: Utterance, front_end: FrontEnd) -> Analysed:
    analysis = front_end.analysis
    if utterance.audio is not None and (analysis is not None or utterance.features is None):
        analysis = front_end.known_analysis()
        samples = utterance.audio.read(analysis.sample_rate)
        frames, duration = analysis.compute(samples), len(samples) / analysis.sample_rate
    elif utterance.features is not None:
        _check_origin(utterance, analysis)
        frames = utterance.features.read()
        duration = len(frames) * front_end.frame_period
        if analysis is not None and frames.shape[1] != analysis.dimension:
            raise UtteranceError(f"has {frames.shape[1]} stored values a frame; the model needs {analysis.dimension}")
    else:
        raise UtteranceError("has neither audio nor features")
    if not len(frames):
        raise UtteranceError("the audio is shorter than one frame")
    if not np.isfinite(frames).all():
        raise UtteranceError("its features are not all finite numbers")
    return Analysed(utterance, frames, duration)


def _check_origin(utterance: Utterance, analysis: Analysis | None) -> None:
    """Any 13 values a frame would load, so features that are known to be from another analysis are refused."""
    if analysis is not None and (origin := getattr(utterance.features, "origin", None)):
        origin.require(analysis)
