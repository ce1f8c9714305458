"""HTK's parameter files: a 12-byte header, then frames, perhaps compressed (_C) and with a checksum (_K)."""

import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats
from asrmap.errors import InputError, UsageError
from asrmap.formats.text import read_bytes
from asrmap.signal.htk_kinds import BASE_KINDS, TICKS, ParameterKind

_HEADER = "iihH"  # frames, ticks a frame, bytes a frame, kind
_CHECKSUM_MODULUS = 36897
_SCALE_ROWS = 4  # a compressed file counts its two vectors of floats as four frames


class Parameters(NamedTuple):
    """(T, D) float32 frames, the seconds from one to the next, and their kind without _C and _K."""

    frames: Floats
    frame_period: float
    kind: str


def read_parameters(path: Path) -> Parameters:
    data = read_bytes(path)
    order, count, ticks, size, kind = _header(data, path)
    body = data[12 : 12 + count * size]
    if kind.has("K") and _checksum(body, order) != struct.unpack(f"{order}H", data[-2:])[0]:
        raise InputError(path, "the checksum is wrong, so the file is damaged; compute its features again")
    if kind.base in ("WAVEFORM", "DISCRETE", "IREFC") or kind.has("V"):
        raise InputError(path, f"holds {kind} data, not feature vectors of real numbers")
    if kind.has("C"):
        scale, offset = np.frombuffer(body, f"{order}f4", size).reshape(2, -1)
        frames = (np.frombuffer(body, f"{order}i2").reshape(count, -1)[_SCALE_ROWS:] + offset) / scale
    else:
        frames = np.frombuffer(body, f"{order}f4").reshape(count, size // 4)
    return Parameters(frames.astype(np.float32), ticks / TICKS, str(kind.in_memory()))


def write_parameters(path: Path, frames: Floats, frame_period: float, kind: str = "USER") -> None:
    """Write (T, D) frames. `kind` may have _C to compress them and _K for a checksum."""
    try:
        parsed = ParameterKind.parse(kind)
    except ValueError as error:
        raise UsageError(str(error)) from None
    count, size = len(frames), frames.shape[1] * 4
    if size > 32767:
        raise UsageError(f"an HTK parameter file holds at most 8191 values a frame, and these have {frames.shape[1]}")
    if parsed.has("C"):
        body, count, size = _compressed(frames), count + _SCALE_ROWS, size // 2
    else:
        body = frames.astype(">f4").tobytes()
    header = struct.pack(f">{_HEADER}", count, round(frame_period * TICKS), size, parsed.code)
    path.write_bytes(header + body + (struct.pack(">H", _checksum(body, ">")) if parsed.has("K") else b""))


def _header(data: bytes, path: Path) -> tuple[str, int, int, int, ParameterKind]:
    """The byte order and the header. Files saved with NATURALWRITEORDER are little-endian."""
    problem = "is not an HTK parameter file, or is cut off within its header"
    for order in "><" if len(data) >= 12 else "":
        count, ticks, size, code = struct.unpack_from(order + _HEADER, data)
        if code & 63 >= len(BASE_KINDS):
            continue
        kind = ParameterKind.from_code(code)
        value_size = 2 if kind.has("CV") or kind.base in ("WAVEFORM", "DISCRETE", "IREFC") else 4
        if count < _SCALE_ROWS * kind.has("C") or size <= 0 or size % value_size:
            continue
        expected = 12 + count * size + 2 * kind.has("K")
        if expected == len(data):
            return order, count, ticks, size, kind
        if order == ">":
            problem = f"has {len(data)} bytes where its header promises {expected}: it is cut off, or not an HTK file"
    raise InputError(path, problem)


def _compressed(frames: Floats) -> bytes:
    low, high = (frames.min(axis=0), frames.max(axis=0)) if len(frames) else np.zeros((2, frames.shape[1]))
    scale = (2 * 32767 / np.where(high > low, high - low, 2 * 32767)).astype(np.float32)
    offset = ((high + low) / 2 * scale).astype(np.float32)
    shorts = np.rint(frames.astype(np.float64) * scale - offset).clip(-32767, 32767)
    return np.array([scale, offset], ">f4").tobytes() + shorts.astype(">i2").tobytes()


def _checksum(body: bytes, order: str) -> int:
    """The remainder of the 16-bit words, taken as the digits of one number."""
    return int.from_bytes(np.frombuffer(body, f"{order}u2").astype(">u2").tobytes()) % _CHECKSUM_MODULUS
