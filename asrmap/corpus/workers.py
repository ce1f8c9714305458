"""Who does a pass's work: threads by default, or any `concurrent.futures` executor."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

from threadpoolctl import threadpool_limits

from asrmap.errors import UsageError

Work = Callable[[Any], Any]

JOB_SHARDS = 32  # at most, so that the results of one job are small


@dataclass(frozen=True)
class Workers:
    """`local` says that the executor is the default one, and not the caller's choice."""

    executor: Executor | None = None
    count: int = 1
    local: bool = True

    def map(self, function: Work, shards: Sequence[Any]) -> Iterator[Any]:
        """The function's result for each shard, in order. Only a few are held at a time."""
        if self.executor is None:
            yield from map(function, shards)
            return
        pending: deque[Future[list[Any]]] = deque()
        try:
            for job in self._jobs(function, shards):
                pending.append(self.executor.submit(job))
                if len(pending) > 2 * self.count:
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()

    def _jobs(self, function: Work, shards: Sequence[Any]) -> Iterator[Callable[[], list[Any]]]:
        """Threads share the function's model. Other workers are sent it with each job, so theirs are few."""
        if isinstance(self.executor, ThreadPoolExecutor):
            for shard in shards:
                yield partial(copy_context().run, _run_job, function, [shard])
        elif shards:
            count = min(len(shards), self.count * -(-len(shards) // (self.count * JOB_SHARDS)))
            for first, end in pairwise(len(shards) * job // count for job in range(count + 1)):
                yield partial(_run_job, function, shards[first:end])


_workers: ContextVar[Workers] = ContextVar("workers", default=Workers())  # noqa: B039


def current_workers() -> Workers:
    return _workers.get()


def job_count(nj: int | None) -> int:
    """`nj`, or one for each core."""
    if nj is not None and nj < 1:
        raise UsageError(f"--nj must be at least 1, not {nj}")
    return nj or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


@contextmanager
def parallel(nj: int | None = None, executor: Executor | None = None) -> Iterator[None]:
    """Inside this block, passes run `nj` jobs at once (by default one for each core), on threads or on `executor`.

    What is not given is taken from an enclosing block.

    Example:
        with ProcessPoolExecutor(8) as pool, asrmap.parallel(8, pool):
            asrmap.align("exp/mono", "data/train", "lexicon.txt", "exp/mono_ali")
    """
    outer = _workers.get()
    count = outer.count if nj is None and outer.executor else job_count(nj)
    with ExitStack() as stack:
        if outer.executor is None:
            stack.enter_context(threadpool_limits(1))
        if executor is not None:
            workers = Workers(executor, count, local=False)
        elif outer.executor and (not outer.local or outer.count == count):
            workers = replace(outer, count=count)
        else:
            workers = Workers(stack.enter_context(ThreadPoolExecutor(count)), count)
        stack.callback(_workers.reset, _workers.set(workers))
        yield


def _run_job(function: Work, shards: Sequence[Any]) -> list[Any]:
    token = _workers.set(Workers())  # a pass inside a shard stays on its thread
    try:
        return [function(shard) for shard in shards]
    finally:
        _workers.reset(token)
