"""Kaldi's serialisation: tokens, numbers and arrays. Both forms are read, and the binary one is written."""

import re
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

import numpy as np

from asrmap.arrays import Floats, Ints
from asrmap.errors import InputError
from asrmap.formats.text import decode, read_bytes

BINARY = b"\0B"
_TOKEN = re.compile(rb"\s*(\S{1,200})")
_INTEGER, _REAL, _SHAPE = struct.Struct("<bi"), struct.Struct("<bf"), struct.Struct("<bibi")
_ARRAY_TYPES: dict[bytes, np.dtype] = {b"F": np.dtype("<f4"), b"D": np.dtype("<f8")}
_SIZED_INTEGER = np.dtype([("size", "i1"), ("value", "<i4")])


class Reader:
    """A cursor in one file. Sizes are checked against what is left of it before anything is allocated."""

    def __init__(self, path: Path, data: bytes | None = None) -> None:
        data = read_bytes(path) if data is None else data
        self.path, self.binary = path, data.startswith(BINARY)
        self.data = data if self.binary else decode(data, path).encode()
        self.position = len(BINARY) if self.binary else 0

    def fail(self, problem: str) -> NoReturn:
        if self.binary:
            raise InputError(self.path, f"{problem} (at byte {self.position}); copy or make the file again")
        raise InputError(self.path, problem, self.data.count(b"\n", 0, self.position) + 1)

    def cut_off(self, wanted: str) -> NoReturn:
        self.position = len(self.data)
        self.fail(f"the file is cut off: it ends where {wanted} should be")

    def token(self, wanted: str = "a token") -> str:
        match = _TOKEN.match(self.data, self.position)
        if not match:
            self.cut_off(wanted)
        self.position = match.end() + self.binary
        return match[1].decode(errors="replace")

    def expect(self, *tokens: str) -> str:
        """Read one of the tokens, and say which."""
        found = self.token(tokens[0])
        if found not in tokens:
            if self.position >= len(self.data):
                self.cut_off(tokens[0])
            self.fail(f"expected {' or '.join(tokens)}, found {found[:30]!a}")
        return found

    def integer(self) -> int:
        if not self.binary:
            return int(self._parse(self.token("a number").encode(), np.int32)[0])
        size, value = self._unpack(_INTEGER)
        if abs(size) != 4:  # negative marks an unsigned type
            self.fail("expected a 32-bit integer")
        return value

    def count(self, what: str, most: int | None = None) -> int:
        """The number of things that follow, each of which takes at least a byte."""
        value = self.integer()
        if value < 0 or (most is not None and value > most):
            self.fail(f"{value} {what} is out of range" + (f"; the limit is {most}" if most else ""))
        if value > len(self.data) - self.position:
            self.cut_off(f"{value} {what}")
        return value

    def real(self) -> float:
        if not self.binary:
            return float(self._parse(self.token("a number").encode(), np.float32)[0])
        return float(self._array(_ARRAY_TYPES[b"D" if self._take(1) == b"\x08" else b"F"], 1)[0])

    def integers(self, count: int) -> Ints:
        """Several integers, one after the other."""
        if self.binary:
            return self._array(_SIZED_INTEGER, count)["value"].astype(np.int64)
        return self._parse(" ".join(self.token("a number") for _ in range(count)).encode(), np.int32).astype(np.int64)

    def integer_list(self) -> Ints:
        if self.binary:
            return self._array(np.dtype("<i4"), self.integer())
        return self._parse(self._bracketed(), np.int32)

    def vector(self) -> Floats:
        if self.binary:
            return self._array(self._array_type(b"V"), self.integer())
        return self._parse(self._bracketed(), np.float32)

    def matrix(self) -> Floats:
        if self.binary:
            dtype = self._array_type(b"M")
            _, rows, _, columns = self._unpack(_SHAPE)
            return self._array(dtype, rows * columns if min(rows, columns) >= 0 else -1).reshape(rows, columns)
        text = self._bracketed().strip()
        values, columns = self._parse(text, np.float32), len(text.partition(b"\n")[0].split())
        if not columns or len(values) % columns:
            self.fail("a matrix is empty, or its rows differ in length")
        return values.reshape(-1, columns)

    def _take(self, size: int) -> bytes:
        self.position += size
        if self.position > len(self.data):
            self.cut_off("a number")
        return self.data[self.position - size : self.position]

    def _unpack(self, layout: struct.Struct) -> tuple[int, ...]:
        return layout.unpack(self._take(layout.size))

    def _array_type(self, kind: bytes) -> np.dtype:
        tag = self._take(3)
        if tag[:1] not in _ARRAY_TYPES or tag[1:2] != kind:
            self.fail(f"expected an uncompressed {'matrix' if kind == b'M' else 'vector'}, found {tag!r}")
        return _ARRAY_TYPES[tag[:1]]

    def _array(self, dtype: np.dtype, count: int) -> np.ndarray:
        start, end = self.position, self.position + count * dtype.itemsize
        if count < 0:
            self.fail("an array has a negative size")
        if end > len(self.data):
            self.cut_off(f"{count} numbers")
        self.position = end
        return np.frombuffer(self.data, dtype, count, start)

    def _bracketed(self) -> bytes:
        self.expect("[")
        start, end = self.position, self.data.find(b"]", self.position)
        if end < 0:
            self.cut_off("]")
        self.position = end + 1
        return self.data[start:end]

    def _parse(self, text: bytes, dtype: type) -> np.ndarray:
        try:
            with np.errstate(over="raise"):
                return np.array(text.split(), dtype)
        except (ValueError, ArithmeticError) as error:
            self.fail(f"expected a number ({error})")


def read_matrix(path: Path) -> Floats:
    return Reader(path).matrix()


def pack(*items: str | int | float | bytes) -> bytes:
    """Tokens, integers, reals and ready-made bytes, end to end."""
    return b"".join(map(_packed, items))


def _packed(item: str | int | float | bytes) -> bytes:
    if isinstance(item, str):
        return item.encode() + b" "
    if isinstance(item, bytes):
        return item
    return (_REAL if isinstance(item, float) else _INTEGER).pack(4, item)


def pack_integers(values: Ints) -> bytes:
    sized = np.empty(values.size, _SIZED_INTEGER)
    sized["size"], sized["value"] = 4, values.ravel()
    return sized.tobytes()


def pack_integer_list(values: Iterable[int]) -> bytes:
    array = np.fromiter(values, "<i4")
    return pack(len(array), array.tobytes())


def pack_array(array: Floats) -> bytes:
    """A vector or a matrix, in single precision."""
    return pack("FV" if array.ndim == 1 else "FM", *array.shape, array.astype("<f4", copy=False).tobytes())
