"""Who does a pass's work: threads or forked processes by default, or any `concurrent.futures` executor."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

from threadpoolctl import threadpool_limits

from asrmap.corpus.shards import Shards
from asrmap.errors import UsageError
from asrmap.threads import using_threads

Work = Callable[[Any], Any]

SWITCH_INTERVAL = 2e-4  # seconds that a thread waits for the interpreter between two kernels; 5e-3 leaves cores idle
JOB_SHARDS = 8  # at most, so that a job and its results are small


@dataclass(frozen=True)
class Workers:
    """`local` says that the executor is the default one, and not the caller's choice."""

    executor: Executor | None = None
    count: int = 1
    local: bool = True

    def map(self, function: Work, shards: Shards[Any]) -> Iterator[Any]:
        """The function's result for each shard, in order. Only a few are held at a time."""
        if self.executor is None:
            yield from map(function, shards)
            return
        count = min(self.count, len(shards))
        if self.local and shards.forked and count > 1:
            from asrmap.corpus.processes import can_fork, forked

            if can_fork():
                with forked(lambda number: _run_job(function, [shards[number]]), count) as start:
                    yield from self._in_order(map(start, range(len(shards))))
                return
        yield from self._in_order(map(self.executor.submit, self._jobs(function, shards)))

    def _in_order(self, jobs: Iterator[Future[list[Any]]]) -> Iterator[Any]:
        pending: deque[Future[list[Any]]] = deque()
        try:
            for job in jobs:
                pending.append(job)
                if len(pending) > 2 * self.count:
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()

    def _jobs(self, function: Work, shards: Shards[Any]) -> Iterator[Callable[[], list[Any]]]:
        """Threads share the function's model. Other workers are sent it with each job, so theirs are few."""
        if isinstance(self.executor, ThreadPoolExecutor):
            for number in range(len(shards)):
                yield partial(copy_context().run, _run_job, function, shards.only([number]))
        elif shards:
            count = min(len(shards), self.count * -(-len(shards) // (self.count * JOB_SHARDS)))
            for first, end in pairwise(len(shards) * job // count for job in range(count + 1)):
                yield partial(_run_job, function, list(shards.only(range(first, end))))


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
    """Inside this block, passes run `nj` jobs at once (by default one for each core), on this machine or on `executor`.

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
            stack.callback(sys.setswitchinterval, sys.getswitchinterval())
            sys.setswitchinterval(SWITCH_INTERVAL)
        if executor is not None:
            workers = Workers(executor, count, local=False)
        elif outer.executor and (not outer.local or outer.count == count):
            workers = replace(outer, count=count)
        else:
            workers = Workers(stack.enter_context(ThreadPoolExecutor(count, "asrmap")), count)
            stack.enter_context(using_threads(workers.executor if count > 1 else None))
        stack.callback(_workers.reset, _workers.set(workers))
        yield


def _run_job(function: Work, shards: Iterable[Any]) -> list[Any]:
    token = _workers.set(Workers())  # a pass inside a shard stays on its thread
    try:
        with using_threads(None):
            return [function(shard) for shard in shards]
    finally:
        _workers.reset(token)
