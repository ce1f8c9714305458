"""How kernels are compiled: once, cached on disk, and free of the interpreter lock so that threads can share work."""

import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

logger = logging.getLogger(__name__)


def kernel(function: Callable[..., Any]) -> Any:
    return numba.njit(cache=True, nogil=True, error_model="numpy")(function)


def summing_kernel(function: Callable[..., Any]) -> Any:
    """A kernel whose sums may be taken in any order, so that they use vector instructions."""
    return numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})(function)


class _CompilationNotice(event.Listener):
    said = False

    def on_start(self, happening: Any) -> None:
        if not self.said and happening.data["dispatcher"].py_func.__module__.startswith("asrmap"):
            self.said = True
            logger.info("Compiling numerical kernels. This takes some seconds, and only the first time.")

    def on_end(self, happening: Any) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
