"""MATLAB's level 5 files (-v6 and -v7). SciPy's reader trusts their types and sizes, and crashes on damaged ones."""

import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from asrmap.errors import InputError
from asrmap.formats.unpacking import check_size

MAX_BYTES = 256 << 20  # unpacked
MAX_ARRAYS = 50_000  # each field of each struct is one
MAX_DEPTH = 20

_HEADER, _MATRIX, _COMPRESSED, _UTF8 = 128, 14, 15, 16
_NUMBERS = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_CHARACTERS = {17: "u2", 18: "u4"}
_CELL, _STRUCT, _CHAR, _NUMERIC = 1, 2, 4, range(6, 16)


def read_variables(data: bytes, path: Path) -> list[Any]:
    """Structs are dicts, arrays of structs or cells are lists, and axes of length 1 are dropped. Objects are None."""
    if data.startswith(b"MATLAB 7.3"):
        raise InputError(path, "is a MATLAB 7.3 file; save it again with -v7")
    try:
        reader = _Reader(path, {b"IM": "<", b"MI": ">"}[data[_HEADER - 2 : _HEADER]])
        return [reader.variable(*element) for element in reader.elements(memoryview(data)[_HEADER:])]
    except (struct.error, zlib.error, LookupError, ValueError, StopIteration):
        raise InputError(path, "is a MATLAB file that is cut off or damaged; copy it again") from None


class _Reader:
    def __init__(self, path: Path, order: str) -> None:
        self.path, self.order = path, order
        self.unpacked = self.arrays = 0

    def elements(self, data: memoryview) -> Iterator[tuple[int, memoryview]]:
        """The type and content of each."""
        position = 0
        while position < len(data):
            kind, size = struct.unpack_from(f"{self.order}II", data, position)
            start, end = position + 8, position + 8 + size + (0 if kind == _COMPRESSED else -size % 8)
            if kind >> 16:  # up to four bytes of content lie within the tag
                kind, size, start, end = kind & 0xFFFF, kind >> 16, position + 4, position + 8
            if start + size > min(end, len(data)):
                raise ValueError
            yield kind, data[start : start + size]
            position = end

    def variable(self, kind: int, content: memoryview) -> Any:
        if kind == _COMPRESSED:
            stream = zlib.decompressobj()
            unpacked = stream.decompress(content, MAX_BYTES + 1 - self.unpacked)
            self.unpacked += len(unpacked)
            check_size(self.unpacked, MAX_BYTES, self.path)
            if not stream.eof:
                raise ValueError
            kind, content = next(self.elements(memoryview(unpacked)))
        return self.array(kind, content, 0)

    def array(self, kind: int, content: memoryview, depth: int) -> Any:
        self.arrays += 1
        if self.arrays > MAX_ARRAYS or depth > MAX_DEPTH:
            raise InputError(self.path, f"passes the limit of {MAX_ARRAYS:,} arrays, or of {MAX_DEPTH} levels of them")
        if kind != _MATRIX:
            raise ValueError
        if not content:
            return np.empty(0)
        parts = self.elements(content)
        array_class = int(self.numbers(*next(parts), "u4")[0]) & 0xFF
        if array_class not in (_CELL, _STRUCT, _CHAR, *_NUMERIC):
            return None
        shape = self.numbers(*next(parts), "u4")[:64].tolist()
        next(parts)  # the name
        if array_class == _CHAR:
            kind, text = next(parts)
            if kind == _UTF8:
                return str(text, "utf-8", "replace")
            return str(self.numbers(kind, text).astype("<u2").data, "utf-16-le", "replace")
        if array_class in _NUMERIC:
            values = self.numbers(*next(parts)).reshape(shape, order="F")
            return values.squeeze() if values.size else np.empty(0)
        fields = self.field_names(parts) if array_class == _STRUCT else [""]
        items: list[Any] = [self.array(*part, depth + 1) for part in parts]
        if len(items) != math.prod(shape) * len(fields):
            raise ValueError
        if array_class == _STRUCT:
            items = [dict(zip(fields, row, strict=True)) for row in zip(*[iter(items)] * len(fields), strict=True)]
        return items[0] if len(items) == 1 else items

    def field_names(self, parts: Iterator[tuple[int, memoryview]]) -> list[str]:
        width, names = int(self.numbers(*next(parts), "u4")[0]), bytes(next(parts)[1])
        starts = range(0, len(names), width or 1)[:MAX_ARRAYS]
        return [names[start : start + width].partition(b"\0")[0].decode("latin-1") for start in starts]

    def numbers(self, kind: int, content: memoryview, dtype: str | None = None) -> np.ndarray:
        return np.frombuffer(content, self.order + (dtype or _CHARACTERS.get(kind) or _NUMBERS[kind]))
