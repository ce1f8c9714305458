"""Passes over a corpus: `map` over shards of whole speakers. This is the package's only parallel seam."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import reduce
from operator import add
from typing import NamedTuple, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from asrmap.arrays import Floats
from asrmap.corpus.corpus import Corpus, Failure, Utterance
from asrmap.errors import UsageError, UtteranceError
from asrmap.signal.front_end import FrontEnd

Item = TypeVar("Item")
Result = TypeVar("Result")

SHARD_UTTERANCES = 200  # enough to pay for a shard's graph, and few enough that its features are small


class Workers(NamedTuple):
    executor: Executor | None
    count: int


_workers: ContextVar[Workers] = ContextVar("workers", default=Workers(None, 1))  # noqa: B039


@contextmanager
def parallel(nj: int | None = None, executor: Executor | None = None) -> Iterator[None]:
    """Inside this block, passes run `nj` shards at once (by default one for each core), on threads or on `executor`.

    With neither argument, the choice of an enclosing block stands.
    """
    if nj is not None and nj < 1:
        raise UsageError(f"--nj must be at least 1, not {nj}")
    if nj is None and executor is None and _workers.get().executor is not None:
        yield
        return
    count = nj or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))
        token = _workers.set(Workers(executor or stack.enter_context(ThreadPoolExecutor(count)), count))
        stack.callback(_workers.reset, token)
        yield


def map_shards(function: Callable[[Item], Result], shards: Iterable[Item]) -> Iterator[Result]:
    """The function's result for each shard, in order. Only a few are held at a time."""
    executor, count = _workers.get()
    if executor is None:
        yield from map(function, shards)
        return
    pending: deque[Future[Result]] = deque()
    try:
        for shard in shards:
            if isinstance(executor, ThreadPoolExecutor):
                context = copy_context()
                context.run(_workers.set, Workers(None, 1))  # a pass inside a shard stays on its thread
                pending.append(executor.submit(context.run, function, shard))
            else:
                pending.append(executor.submit(function, shard))
            if len(pending) > 2 * count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def sum_shards(function: Callable[[Item], Result], shards: Iterable[Item]) -> Result:
    """The sum of the statistics of all shards, of which there must be at least one."""
    return reduce(add, map_shards(function, shards))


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


def corpus_shards(corpus: Corpus) -> list[Corpus]:
    return [Corpus(tuple(shard)) for shard in into_shards(corpus.by_speaker().values())]


class Analysed(NamedTuple):
    """An utterance's frames, normalised by speaker: `FrontEnd.expand` makes the model's features of them."""

    utterance: Utterance
    frames: Floats
    duration: float


def analyse(corpus: Corpus, front_end: FrontEnd) -> tuple[list[Analysed], list[Failure]]:
    """Read and analyse a shard. Audio is preferred to stored features, whose origin is less sure."""
    done, failures = [], []
    for utterances in corpus.by_speaker().values():
        speaker = []
        for utterance in utterances:
            try:
                speaker.append(_analyse_one(utterance, front_end))
            except UtteranceError as error:
                failures.append(Failure(utterance.id, str(error)))
        normalised = front_end.normalise([item.frames for item in speaker])
        done += [item._replace(frames=frames) for item, frames in zip(speaker, normalised, strict=True)]
    return done, failures


def _analyse_one(utterance: Utterance, front_end: FrontEnd) -> Analysed:
    analysis = front_end.analysis
    if utterance.audio is not None and (analysis is not None or utterance.features is None):
        analysis = front_end.known_analysis()
        samples = utterance.audio.read(analysis.sample_rate)
        frames, duration = analysis.compute(samples), len(samples) / analysis.sample_rate
    elif utterance.features is not None:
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
