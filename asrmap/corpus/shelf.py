"""Room for arrays that are needed again later: a little memory, and then a temporary file that has no name."""

import os
import tempfile
import weakref
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from asrmap.errors import AsrmapError

HELD_BYTES = 24 << 20  # the cepstra of an hour and a quarter


class Shelf:
    """One thread puts arrays on it. Any thread, or a process that is forked afterwards, may take them.

    Its file goes when nothing refers to it, or when the program ends in any way.
    """

    def __init__(self) -> None:
        self._room = HELD_BYTES
        self._file: IO[bytes] | None = None

    def put(self, *arrays: NDArray[Any]) -> "Shelved":
        self._room -= sum(array.nbytes for array in arrays)
        if self._room >= 0:
            return _Held(arrays)
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(prefix="asrmap-", buffering=0)  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            start, data = self._file.tell(), memoryview(b"".join(array.tobytes() for array in arrays))
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            problem = f"{tempfile.gettempdir()}: {error.strerror}"
            raise AsrmapError(f"{problem}; a long corpus needs 40 MB an hour there. Make room, or set TMPDIR") from None
        return _Written(self, start, tuple((array.dtype, array.shape) for array in arrays))

    def fill(self, arrays: list[NDArray[Any]], start: int) -> None:
        assert self._file
        for array in arrays:
            start += os.preadv(self._file.fileno(), [array.reshape(-1).view(np.uint8).data], start)


class _Held(NamedTuple):
    arrays: tuple[NDArray[Any], ...]

    def take(self) -> list[NDArray[Any]]:
        return list(self.arrays)


class _Written(NamedTuple):
    shelf: Shelf
    start: int
    layouts: tuple[tuple[np.dtype, tuple[int, ...]], ...]

    def take(self) -> list[NDArray[Any]]:
        arrays = [np.empty(shape, dtype) for dtype, shape in self.layouts]
        self.shelf.fill(arrays, self.start)
        return arrays


Shelved = _Held | _Written
