"""Tracks of the Edinburgh Speech Tools, as MOCHA-TIMIT and mngu0 have them."""

import re
from pathlib import Path

import numpy as np

from asrmap.arrays import Floats
from asrmap.errors import InputError
from asrmap.formats.ema.channels import MILLIMETRES, Channels
from asrmap.formats.ema.tables import numbers
from asrmap.formats.text import decode
from asrmap.signal.articulation import Track

HEADER_END = "EST_Header_End"


def is_binary(data: bytes) -> bool:
    return data.startswith(b"EST_File") and bool(re.search(rb"DataType\s+binary", data[:4096]))


def is_ascii(text: str) -> bool:
    return "EST_File" in text[:4096]


def read_binary(data: bytes, path: Path) -> Channels:
    head, _, body = data.partition(f"{HEADER_END}\n".encode())
    header = _header(decode(head, path))
    kind = ">f4" if header.get("ByteOrder") == "10" else "<f4"
    return _channels(header, np.frombuffer(body, kind, len(body) // 4), path)


def read_ascii(text: str, path: Path) -> Channels:
    head, _, body = text.partition(HEADER_END)
    lines = enumerate(body.split("\n"), head.count("\n") + 1)
    values = [value for number, line in lines for value in numbers(line.split(), path, number)]
    return _channels(_header(head), np.array(values), path)


def write_est(path: Path, track: Track) -> None:
    """Write a binary track. `Units` is a field of our own, which the Speech Tools keep as a feature."""
    names = track.channels
    header = ["EST_File Track", "DataType binary", "ByteOrder 01", f"NumFrames {len(track.times)}"]
    header += [f"NumChannels {len(names)}", "EqualSpace 1", "BreaksPresent true", "Units mm"]
    header += [*(f"Channel_{number} {name}" for number, name in enumerate(names)), HEADER_END, ""]
    frames = np.column_stack([track.times, np.ones(len(track.times)), track.positions.reshape(-1, len(names))])
    path.write_bytes("\n".join(header).encode() + frames.astype("<f4").tobytes())


def _header(text: str) -> dict[str, str]:
    return {fields[0]: fields[1].strip() for line in text.split("\n") if len(fields := line.split(None, 1)) == 2}


def _channels(header: dict[str, str], values: Floats, path: Path) -> Channels:
    """A frame is its time, a flag that is 0 at a break (if the track has breaks), and the channels."""
    try:
        frames, count = int(header["NumFrames"]), int(header["NumChannels"])
    except (KeyError, ValueError):
        raise InputError(path, "its EST header lacks NumFrames or NumChannels") from None
    flagged = header.get("BreaksPresent", "false") != "false" or len(values) == frames * (count + 2)
    if min(frames, count) < 1 or len(values) != frames * (count + 1 + flagged):
        raise InputError(
            path, f"declares {frames} frames of {count} channels but holds {len(values)} values; cut short?"
        )
    table = values.reshape(frames, -1)
    channels = np.where(table[:, 1:2] == 0, np.nan, table[:, 2:]) if flagged else table[:, 1:]
    names = [header.get(f"Channel_{number}", "") for number in range(count)]
    return Channels(names, channels, table[:, 0], unit=header["Units"] if header.get("Units") in MILLIMETRES else None)
