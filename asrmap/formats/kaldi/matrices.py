"""One matrix of a Kaldi table, read from a stream that may be a pipe: plain, compressed or text."""

import io
import re
import struct

import numpy as np

from asrmap.arrays import Floats
from asrmap.errors import InputError
from asrmap.formats.kaldi.pipes import read_exactly
from asrmap.formats.kaldi.stream import BINARY, pack_array

MOST_VALUES = 1 << 31
_ROW_TOLERANCE = 3  # Kaldi lets a range end this far past the last row
_RANGE = re.compile(r"(?:(\d{1,10}):(\d{1,10})|:)(?:,(?:(\d{1,10}):(\d{1,10})|:))?")
_TYPES = {b"FM": "<f4", b"DM": "<f8", b"CM": "u1", b"CM2": "<u2", b"CM3": "u1"}
# A byte of the usual compression lies on three straight lines through a column's 0th, 25th, 75th and 100th percentile.
_PERCENTILE_WEIGHTS = np.array([np.interp(range(256), [0, 64, 192, 255], row) for row in np.eye(4)], np.float32)


def next_matrix(file: io.BufferedReader, name: str) -> Floats:
    """The matrix at the stream's position, as float32. `name` is for messages."""
    if (first := read_exactly(file, 1, name)) != BINARY[:1]:
        return _text_matrix(first + file.readline(1 << 24), file, name)
    tag = read_exactly(file, 4, name)[1:].strip()
    if tag not in _TYPES:
        raise InputError(name, f"expected a matrix of features, found the type {tag!r}")
    if tag.startswith(b"C"):
        least, extent, rows, columns = struct.unpack("<ffii", read_exactly(file, 14 + len(tag), name)[-16:])
    else:
        rows, columns = struct.unpack("<xixi", read_exactly(file, 10, name))
    if min(rows, columns) < 0 or max(rows, 1) * max(columns, 1) > MOST_VALUES:
        raise InputError(name, f"is damaged: it declares a matrix of {rows} by {columns}; write it again")

    def values(count: int, kind: str) -> np.ndarray:
        return np.frombuffer(read_exactly(file, count * np.dtype(kind).itemsize, name), kind)

    def scaled(codes: np.ndarray) -> Floats:
        return codes * np.float32(extent / np.iinfo(codes.dtype).max) + np.float32(least)

    if tag == b"CM" and not columns:
        read_exactly(file, 4, name)  # Kaldi writes an empty one with a longer header
    if tag == b"CM":
        levels = scaled(values(4 * columns, "<u2")).reshape(columns, 4) @ _PERCENTILE_WEIGHTS
        codes = values(rows * columns, "u1").reshape(columns, rows)
        return levels.take(np.add(codes.T, 256 * np.arange(columns), order="C"))
    matrix = values(rows * columns, _TYPES[tag]).reshape(rows, columns)
    return scaled(matrix) if tag.startswith(b"C") else matrix.astype(np.float32)


def matrix_bytes(matrix: Floats, *, text: bool) -> bytes:
    if not text:
        return BINARY + pack_array(matrix if matrix.size else np.empty((0, 0)))
    row = "\n  " + "%.9g " * matrix.shape[1]
    return f" [{row * len(matrix) % tuple(matrix.ravel().tolist()) or ' '}]\n".encode()


def select_range(matrix: Floats, selection: str, name: str) -> Floats:
    """The part that `first:last` or `first:last,first:last` names. Both ends count, and `:` is everything."""
    rows, columns = matrix.shape
    if found := _RANGE.fullmatch(selection):
        whole = (0, rows - 1, 0, columns - 1)
        top, bottom, left, right = (int(given or end) for given, end in zip(found.groups(), whole, strict=True))
        if top < rows and top <= bottom < rows + _ROW_TOLERANCE and left <= right < columns:
            return matrix[top : bottom + 1, left : right + 1].copy()
    raise InputError(name, f"[{selection}] is no range of a matrix of {rows} by {columns}; rows count from 0")


def _text_matrix(line: bytes, file: io.BufferedReader, name: str) -> Floats:
    if not line.lstrip().startswith(b"["):
        raise InputError(name, f"expected a matrix of features, found {line[:20]!r}")
    lines = [line.lstrip()[1:]]
    while b"]" not in lines[-1]:
        lines.append(read_exactly(file, 1, name) + file.readline())
    lines[-1] = lines[-1].partition(b"]")[0]
    try:
        return np.array([row for line in lines if (row := line.split())] or np.empty((0, 0)), np.float32)
    except ValueError:
        raise InputError(name, "has a matrix whose rows are not numbers, or differ in length") from None
