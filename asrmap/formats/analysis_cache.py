"""STRAIGHT analyses kept between runs, under the hash of the samples."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from asrmap.arrays import Floats
from asrmap.errors import InputError
from asrmap.formats.archive import read_archive, write_archive
from asrmap.signal.vocoder import Speech, analyse

KIND, VERSION = "STRAIGHT analysis", 1


def cache_file(samples: Floats, rate: int) -> Path:
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return root / "asrmap" / "straight" / f"{hashlib.sha256(samples.tobytes()).hexdigest()}-{rate}-v{VERSION}"


def cached_analysis(samples: Floats, rate: int) -> Speech:
    """A cache that is damaged or cannot be written only costs time."""
    file = cache_file(samples, rate)
    with suppress(InputError, TypeError):
        return Speech(**read_archive(file, KIND, VERSION)[1])
    speech, staged = analyse(samples, rate), file.with_name(f".{uuid4().hex}")
    with suppress(OSError):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            write_archive(staged, KIND, VERSION, {}, {"f0": speech.f0, "cepstra": speech.cepstra})
            staged.replace(file)
        finally:
            staged.unlink(missing_ok=True)
    return speech
