"""Forked workers, for passes that hold the interpreter's lock, as STRAIGHT does for much of its time."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

from asrmap.corpus.workers import current_workers, job_count, parallel


@contextmanager
def processes(nj: int | None, jobs: int) -> Iterator[None]:
    """Like `parallel`, on no more processes than there are `jobs`."""
    count = min(jobs, job_count(nj))
    # Other systems' ways to start a process would run the caller's script again.
    if count < 2 or sys.platform != "linux" or not current_workers().local:
        with parallel(nj):
            yield
        return
    with (
        ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _end_with_parent) as pool,
        parallel(count, pool),
    ):
        yield


def _end_with_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
