"""STRAIGHT analyses kept between runs, under the hash of the samples."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from asrmap.arrays import Floats
from asrmap.errors import InputError
from asrmap.formats.archive import read_archive, write_archive
from asrmap.signal.vocoder import Speech, analyse

KIND, VERSION = "STRAIGHT analysis", 1
MAX_BYTES = 1 << 30


def cache_file(samples: Floats, rate: int) -> Path:
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return root / "asrmap" / "straight" / f"{hashlib.sha256(samples.tobytes()).hexdigest()}-{rate}-v{VERSION}"


def cached_analysis(samples: Floats, rate: int) -> Speech:
    """A cache that is damaged, half written or cannot be written only costs time."""
    file = cache_file(samples, rate)
    with suppress(InputError, TypeError):
        speech = Speech(**read_archive(file, KIND, VERSION)[1])
        with suppress(OSError):
            os.utime(file)
        return speech
    speech = analyse(samples, rate)
    with suppress(OSError):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_archive(file, KIND, VERSION, {}, {"f0": speech.f0, "cepstra": speech.cepstra})
        _trim(file.parent)
    return speech


def _trim(folder: Path) -> None:
    """Delete the analyses that were used longest ago, down to the limit."""
    total = 0
    for entry in sorted(os.scandir(folder), key=lambda entry: -entry.stat().st_mtime_ns):
        total += entry.stat().st_size
        if total > MAX_BYTES:
            Path(entry).unlink(missing_ok=True)
