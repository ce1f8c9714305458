"""Audio files. Samples are mono float32 on the scale of 16-bit integers, as Kaldi and HTK have them."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from asrmap.arrays import Floats
from asrmap.errors import InputError

# Where one name has several files, the earlier suffix is taken.
AUDIO_SUFFIXES = (".wav", ".flac", ".sph", ".nist", ".aiff", ".aif", ".au", ".w64", ".ogg", ".oga", ".opus", ".mp3")
FULL_SCALE = 32768.0
LOWEST_RATE, HIGHEST_RATE = 1000, 768_000
SEGMENT_OVERSHOOT = 0.5  # seconds by which a segment may end after its recording, as in extract-segments
_UNKNOWN_SIZE = 0x7FFF0000  # programs that stream a WAV declare about 2 or 4 GB
_BLOCK = 1 << 20  # values decoded at a time, so that neither a header nor the channel count sets the memory used


def read_audio(path: str | Path, sample_rate: int | None = None) -> tuple[Floats, int]:
    """The samples of a file, with its channels averaged, and their rate: `sample_rate`, or else the file's own."""
    return decode_audio(Path(path), str(path), sample_rate)


def write_audio(path: str | Path, samples: Floats, sample_rate: int) -> None:
    """Write 16-bit audio in the format that the suffix names. What exceeds the range is clipped."""
    path, encoded = Path(path), io.BytesIO()
    kind = path.suffix[1:].upper()
    if kind not in soundfile.available_formats():
        raise InputError(path, "is not the name of an audio file; end it with .wav, .flac or .ogg")
    whole = np.rint(samples).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)
    soundfile.write(encoded, whole, sample_rate, format=kind)
    path.write_bytes(encoded.getbuffer())


def decode_audio(
    source: Path | bytes,
    name: str,
    sample_rate: int | None = None,
    *,
    span: tuple[float, float | None] = (0.0, None),
    channel: int | None = None,
) -> tuple[Floats, int]:
    """Like `read_audio`, also for bytes, for one channel and for a span in seconds. `name` is for messages."""
    try:
        source = _checked(source, name)
        with soundfile.SoundFile(io.BytesIO(source) if isinstance(source, bytes) else bytes(source)) as file:
            rate = file.samplerate
            if not LOWEST_RATE <= rate <= HIGHEST_RATE:
                raise InputError(name, f"has a sample rate of {rate} Hz; {LOWEST_RATE} to {HIGHEST_RATE} can be read")
            if channel is not None and channel >= file.channels:
                raise InputError(name, f"has no channel {channel}; its {file.channels} are counted from 0")
            first, last = sample_span(span, rate, file.frames, name)
            if first:
                file.seek(first)
            samples = _resampled(_mono_blocks(file, last - first, channel), rate, sample_rate or rate)
    except soundfile.LibsndfileError as error:
        raise InputError(name, f"cannot be read as audio ({error.error_string}); convert it to WAV or FLAC") from None
    except OSError as error:
        raise InputError(name, f"cannot be read ({error.strerror}); check the path") from None
    if not len(samples):
        raise InputError(name, "holds no samples")
    if not np.isfinite([samples.min(), samples.max()]).all():
        raise InputError(name, "has samples that are not numbers (NaN or infinite); export it again")
    return samples, sample_rate or rate


def sample_span(span: tuple[float, float | None], rate: int, length: int, name: str) -> tuple[int, int]:
    """The first sample of a span in seconds, and the one after its last."""
    start, end = span
    first, last = int(start * rate + 1e-6), length if end is None else int(end * rate + 1e-6)
    if (first and first >= length) or last > length + SEGMENT_OVERSHOOT * rate:
        raise InputError(name, f"ends at {length / rate:.2f} s, and the segment reaches {max(start, end or 0):.2f} s")
    return first, min(last, length)


def _checked(source: Path | bytes, name: str) -> Path | bytes:
    """Look for what libsndfile passes over in silence, or has no helpful message for."""
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
        head, size = file.read(1024), file.seek(0, io.SEEK_END)
    if not head:
        raise InputError(name, "is empty")
    if head.startswith(b"NIST_1A") and b"shorten" in head:
        raise InputError(name, "is SPHERE compressed with shorten; read it through `sph2pipe -f wav FILE |` in wav.scp")
    if head.startswith(b"RIFF") and (start := head.find(b"data", 36) + 8) > 8:
        declared = int.from_bytes(head[start - 4 : start], "little")
        if not declared and int.from_bytes(head[4:8], "little") != size - 8:  # streamed, with the sizes left at zero
            data = source if isinstance(source, bytes) else source.read_bytes()
            return data[: start - 4] + b"\xff" * 4 + data[start:]
        if isinstance(source, Path) and 1.01 * size < declared < _UNKNOWN_SIZE:
            raise InputError(name, f"is cut off: it has {size - start} of {declared} bytes of audio; copy it again")
    return source


def _mono_blocks(file: soundfile.SoundFile, count: int, channel: int | None) -> Iterator[Floats]:
    # 16-bit samples are read as they are, which is quicker than libsndfile's scaling.
    kind, scale = ("int16", 1.0) if file.subtype == "PCM_16" else ("float32", FULL_SCALE)
    while count > 0 and len(block := file.read(min(count, _BLOCK // file.channels), kind, always_2d=True)):
        count -= len(block)
        chosen = block.T if channel is None else block.T[channel : channel + 1]
        mono = chosen[0].astype(np.float32)
        for other in chosen[1:]:
            mono += other
        if scale != len(chosen):
            mono *= scale / len(chosen)
        yield mono


def _resampled(blocks: Iterator[Floats], rate: int, wanted: int) -> Floats:
    nothing = np.empty(0, np.float32)
    if rate == wanted:
        parts = list(blocks)
    else:
        import soxr

        stream = soxr.ResampleStream(rate, wanted, 1)
        parts = [*map(stream.resample_chunk, blocks), stream.resample_chunk(nothing, last=True)]
    return parts[0] if len(parts) == 1 else np.concatenate([nothing, *parts])
