"""How kernels are compiled: once, cached on disk, and free of the interpreter lock so that threads can share work."""

import logging
import mmap
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys

logger = logging.getLogger(__name__)


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    compiled: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # no folder can be written, so every run compiles
        compiled._cache = _QuickCache(function)
    return compiled


def summing_kernel(function: Callable[..., Any]) -> Any:
    """A kernel whose sums may be taken in any order, so that they use vector instructions."""
    return kernel(function, fastmath={"reassoc", "contract"})


class _QuickCache(caching.FunctionCache):
    """Numba's own readies its whole compiler before it loads anything, which takes a third of a short run.

    A kernel that is loaded needs only the runtime, as long as it keeps to loops over arrays of numbers.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        found = self._load_overload(sig, target_context)
        # Two jobs that compile at once can file a kernel under each other's argument types.
        return found if found and found.signature.args == tuple(sig) else None


class _CompilationNotice(event.Listener):
    said = mmap.mmap(-1, 1)  # shared with forked workers, so that only one of them speaks

    def on_start(self, happening: Any) -> None:
        if not self.said[0] and happening.data["dispatcher"].py_func.__module__.startswith("asrmap"):
            self.said[0] = 1
            logger.info("Compiling numerical kernels. This takes some seconds, and only the first time.")

    def on_end(self, happening: Any) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
