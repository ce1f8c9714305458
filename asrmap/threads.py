"""Sharing out arithmetic that is no pass over a corpus, among the threads that `--nj` allows on this machine."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from contextvars import Context, ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_threads: ContextVar[Executor | None] = ContextVar("threads", default=None)


@contextmanager
def using_threads(threads: Executor | None) -> Iterator[None]:
    token = _threads.set(threads)
    try:
        yield
    finally:
        _threads.reset(token)


def on_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The function should spend its time in kernels or NumPy. On a worker, or outside `parallel`, this is a loop."""
    if threads := _threads.get():
        return list(threads.map(lambda item: Context().run(function, item), items))
    return list(map(function, items))
