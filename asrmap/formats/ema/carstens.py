"""Position files of Carstens' AG500, which have no header, and AG501."""

import re
from pathlib import Path

import numpy as np

from asrmap.errors import InputError
from asrmap.formats.ema.channels import Channels

VALUES = ("x", "y", "z", "phi", "theta", "rms", "extra")
AG500_SENSORS, AG500_RATE = 12, 200.0
_HEADER = re.compile(
    rb"AG50xDATA_V\d+\s+(\d{1,9})\s.*?NumberOfChannels=([1-9]\d?)\s.*?SamplingFrequencyHz=([1-9]\d{0,8})", re.DOTALL
)


def channel_names(sensors: int) -> list[str]:
    return [f"ch{sensor}_{value}" for sensor in range(1, sensors + 1) for value in VALUES]


def read_channels(data: bytes, path: Path) -> Channels:
    start, sensors, rate = 0, AG500_SENSORS, None
    if data.startswith(b"AG50"):
        if not (header := _HEADER.match(data[:1024])):
            raise InputError(path, "its AG501 header lacks its length, NumberOfChannels or SamplingFrequencyHz")
        start, sensors, rate = map(int, header.groups())
    names = channel_names(sensors)
    if start >= len(data) or (len(data) - start) % (4 * len(names)):
        raise InputError(path, f"does not hold whole frames of {sensors} sensors; is it cut short?")
    values = np.frombuffer(data, "<f4", offset=start).reshape(-1, len(names))
    return Channels(names, values, np.arange(len(values)) / rate if rate else None, AG500_RATE)
