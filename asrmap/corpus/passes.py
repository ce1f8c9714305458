"""Passes over a corpus: `map` over shards. This is the only work that can run on other machines."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce
from operator import add
from typing import Any, TypeVar

from asrmap.corpus.progress import name_of, with_progress
from asrmap.corpus.shards import Shards
from asrmap.corpus.workers import Work, current_workers

Item = TypeVar("Item")
Result = TypeVar("Result")


class Runner:
    """Gives passes to the workers of `parallel`. `asrmap.jobs` puts one in its place that keeps their results."""

    def map(self, function: Work, shards: Shards[Any]) -> Iterator[Any]:
        return with_progress(current_workers().map(function, shards), name_of(function), len(shards))

    def sum(self, function: Work, shards: Shards[Any]) -> Any:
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
        yield from _runner.get().map(function, _as_shards(shards))


def sum_shards(function: Callable[[Item], Result], shards: Iterable[Item]) -> Result:
    """The sum of the statistics of all shards, of which there must be at least one."""
    if current_workers().executor is None:
        return reduce(add, map(function, shards))
    return _runner.get().sum(function, _as_shards(shards))


def _as_shards(shards: Iterable[Item]) -> Shards[Item]:
    return shards if isinstance(shards, Shards) else Shards(list(shards))
