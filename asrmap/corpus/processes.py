"""Forked workers for one pass. They inherit its model and shards, and only results travel."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from asrmap.errors import AsrmapError

_job: Callable[[int], Any]  # in a worker


def can_fork() -> bool:
    """Not where a thread of the caller's may hold a lock, which a worker would then wait on for ever."""
    others = [thread for thread in threading.enumerate() if thread is not threading.current_thread()]
    alone = all(thread.name.startswith("asrmap") for thread in others)
    return alone and sys.platform == "linux" and not multiprocessing.current_process().daemon


@contextmanager
def forked(job: Callable[[int], Any], count: int) -> Iterator[Callable[[int], Future[Any]]]:
    """Yield a function that starts the job with a given number on one of `count` processes."""
    with suppress(AttributeError):  # glibc keeps what was freed, and each worker would come to own a copy of that
        ctypes.CDLL(None).malloc_trim(0)
    try:
        with ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _begin, (job,)) as pool:
            yield lambda number: pool.submit(_run, number)
    except BrokenProcessPool:
        raise AsrmapError("a worker process was killed, as happens when memory runs out; lower --nj") from None


def _begin(job: Callable[[int], Any]) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the parent reports it
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _run(number: int) -> Any:
    return _job(number)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
