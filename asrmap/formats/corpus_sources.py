"""Where an utterance's audio or features are, in plain fields that can be sent to another process."""

from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

import numpy as np

from asrmap.arrays import Floats
from asrmap.errors import InputError, UtteranceError
from asrmap.formats.audio import decode_audio, sample_span
from asrmap.formats.kaldi.origin import Origin
from asrmap.formats.kaldi.pipes import open_input, read_exactly
from asrmap.formats.kaldi.tables import read_entry

_SLOW_TO_SEEK = (".ogg", ".oga", ".opus", ".mp3")
_CACHE_BYTES = 256 << 20


@dataclass(frozen=True)
class Recording:
    """An audio file, a WAV at `offset` in an archive, or a shell `command` that prints audio when run in `path`."""

    path: str
    offset: int | None = None
    command: str | None = None
    channel: int | None = None

    def read(self, sample_rate: int, span: tuple[float, float | None] = (0.0, None)) -> Floats:
        try:
            if span == (0.0, None) or self._seekable:
                return self._decode(sample_rate, span)[0]
            with _lock:
                whole = _decoded.pop((self, sample_rate), None)
                _decoded[self, sample_rate] = whole = self._decode(sample_rate)[0] if whole is None else whole
                while len(_decoded) > 1 and sum(samples.nbytes for samples in _decoded.values()) > _CACHE_BYTES:
                    _decoded.popitem(last=False)
            return whole[slice(*sample_span(span, sample_rate, len(whole), self._name))].copy()
        except InputError as error:
            raise UtteranceError(str(error)) from None

    def stored_rate(self) -> int | None:
        try:
            return self._decode(None, (0.0, 0.01))[1]
        except InputError:
            return None

    @property
    def _name(self) -> str:
        return f"the output of `{self.command}`" if self.command else self.path

    @property
    def _seekable(self) -> bool:
        return self.command is None and self.offset is None and not self.path.lower().endswith(_SLOW_TO_SEEK)

    def _decode(self, sample_rate: int | None, span: tuple[float, float | None] = (0.0, None)) -> tuple[Floats, int]:
        source: Path | bytes = Path(self.path)
        if self.command is not None:
            with open_input(f"{self.command} |", self.path) as pipe:
                source = pipe.read()
        elif self.offset is not None:
            with open_input(f"{self.path}:{self.offset}") as file:
                header = read_exactly(file, 8, self.path)
                source = header + read_exactly(file, int.from_bytes(header[4:], "little"), self.path)
        return decode_audio(source, self._name, sample_rate, span=span, channel=self.channel)


@dataclass(frozen=True)
class Segment:
    """Part of a recording, in seconds. With no `end` it lasts as long as the recording."""

    recording: Recording
    start: float
    end: float | None

    def read(self, sample_rate: int) -> Floats:
        return self.recording.read(sample_rate, (self.start, self.end))

    def stored_rate(self) -> int | None:
        return self.recording.stored_rate()


@dataclass(frozen=True)
class StoredFeatures:
    """A line of feats.scp, after its key. A command runs in `folder`."""

    location: str
    folder: str | None = None
    origin: Origin | None = None

    def read(self) -> Floats:
        try:
            return read_entry(self.location, self.folder)
        except InputError as error:
            raise UtteranceError(str(error)) from None


@dataclass(frozen=True)
class StoredStatistics:
    """A line of cmvn.scp. Its matrix has the sums and the count of frames, and below them the sums of squares."""

    matrix: StoredFeatures

    def read(self, dimension: int) -> Floats:
        remedy = "run steps/compute_cmvn_stats.sh again, or remove cmvn.scp"
        try:
            matrix = self.matrix.read().astype(np.float64)
        except UtteranceError as error:
            raise UtteranceError(f"its line of cmvn.scp fails ({error}); {remedy}") from None
        if matrix.shape != (2, dimension + 1) or not np.isfinite(matrix).all() or matrix[0, -1] < 1:
            raise UtteranceError(f"its line of cmvn.scp has no statistics of {dimension} values a frame; {remedy}")
        return np.vstack([np.full(dimension, matrix[0, -1]), matrix[:, :-1]])

    def is_fake(self) -> bool:
        """`compute_cmvn_stats.sh --fake` turns normalisation off, with the statistics of one frame of zeros."""
        try:
            matrix = self.matrix.read()
        except UtteranceError:
            return False
        return bool(matrix.size and not matrix[0, :-1].any() and matrix[0, -1] == 1)


@dataclass(frozen=True, eq=False)
class HeldFeatures:
    """Features from a stream, which cannot be read a second time."""

    frames: Floats

    def read(self) -> Floats:
        return self.frames


# The last recordings that had to be decoded whole, kept for their other segments.
_decoded: OrderedDict[tuple[Recording, int], Floats] = OrderedDict()
_lock = Lock()


def forget_recordings() -> None:
    """Drop what was decoded, because the files may have changed since."""
    with _lock:
        _decoded.clear()
