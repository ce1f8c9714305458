"""EMA files: EST tracks, MVIEW, Carstens, NDI Wave and plain tables. The format is recognised from the content."""

from pathlib import Path

import numpy as np

from asrmap.errors import InputError
from asrmap.formats.ema import carstens, est, mview, tables
from asrmap.formats.ema.channels import EmaOptions, to_track
from asrmap.formats.text import decode, read_bytes
from asrmap.signal.articulation import Track

EMA_SUFFIXES = (".ema", ".est", ".pos", ".mat", ".tsv", ".csv", ".txt")  # in order of preference


@np.errstate(all="ignore")  # positions that are not finite are dropouts, and such times are refused
def read_track(path: Path, options: EmaOptions | None = None) -> Track:
    data = read_bytes(path)
    if not data:
        raise InputError(path, "is empty")
    if data.startswith(b"MATLAB"):
        channels = mview.read_channels(path)
    elif data.startswith(b"AG50") or path.suffix.lower() == ".pos":
        channels = carstens.read_channels(data, path)
    elif est.is_binary(data):
        channels = est.read_binary(data, path)
    else:
        text = decode(data, path)
        channels = (est.read_ascii if est.is_ascii(text) else tables.read_channels)(text, path)
    return to_track(channels, path, options or EmaOptions())
