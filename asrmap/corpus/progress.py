"""How far a pass has got: a bar on a terminal, and plain lines in a log. Quick passes show nothing."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FunctionType, MethodType
from typing import Any, TypeVar

logger = logging.getLogger(__name__)

Item = TypeVar("Item")

BAR_DELAY, LINE_INTERVAL = 1.0, 10.0  # seconds


def name_of(function: Callable[..., Any]) -> str:
    """What a pass is called in messages: `align` for `partial(_align_shard, model)`."""
    while isinstance(function, partial):
        inner = function.args[0] if function.args else None  # as in `partial(_paths_from, align_shard)`
        function = inner if isinstance(inner, partial | FunctionType | MethodType) else function.func
    words = getattr(function, "__name__", "").split("_")
    return "_".join(word for word in words if word.isalnum() and word != "shard") or "pass"


def with_progress(results: Iterable[Item], title: str, total: int) -> Iterator[Item]:
    """Pass the results on. Like other messages, progress is shown if the `asrmap` logger takes INFO."""
    display = _bar if logger.isEnabledFor(logging.INFO) and sys.stderr.isatty() else _lines
    with display(title, total) as show:
        for done, result in enumerate(results, 1):
            show(done)
            yield result


@contextmanager
def _lines(title: str, total: int) -> Iterator[Callable[[int], None]]:
    started = last = time.monotonic()

    def show(done: int) -> None:
        nonlocal last
        now = time.monotonic()
        if now - last >= LINE_INTERVAL or (done == total and last > started):
            last = now
            logger.info("%s: %d of %d shards in %.0f s", title, done, total, now - started)

    yield show


@contextmanager
def _bar(title: str, total: int) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)  # stdout may be an archive
    task, timer = bar.add_task(title, total=total), threading.Timer(BAR_DELAY, bar.start)
    timer.name, timer.daemon = "asrmap-progress", True
    timer.start()
    try:
        yield lambda done: bar.update(task, completed=done)
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
