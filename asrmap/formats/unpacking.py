"""Reading gzip and zip files within limits, whatever sizes they declare."""

import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from asrmap.errors import InputError

MAX_FILES = 10_000  # in one zip
MAX_RATIO, ANY_RATIO_BYTES = 250, 64 << 20  # a gzip file may pass one of these, and not both
_GZIP = b"\x1f\x8b"
_CHUNK = 1 << 20


def read_unpacked(path: Path, most: int) -> bytes:
    """The content of a file or pipe that may be gzipped, and holds at most `most` bytes."""
    with unpacking(path), path.open("rb") as file:
        check_size(size := os.fstat(file.fileno()).st_size, most, path)
        data = file.read() if size else read_within(file, most, path)
        if not data.startswith(_GZIP):
            return data
        most = min(most, max(ANY_RATIO_BYTES, MAX_RATIO * len(data)))
        if int.from_bytes(data[-4:], "little") > most:  # the size of the last member, modulo 4 GiB
            raise InputError(path, f"is cut off, or unpacks to over the limit of {most >> 20} MiB; copy it again")
        return read_within(gzip.GzipFile(fileobj=io.BytesIO(data)), most, path)


def read_start(path: Path, size: int) -> bytes:
    """The first bytes of a file that may be gzipped."""
    with unpacking(path), path.open("rb") as file:
        return (gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file).read(size)


def read_within(file: io.BufferedIOBase, most: int, path: Path) -> bytes:
    """Read in pieces, as one `read(most)` would reserve that much memory."""
    content = io.BytesIO()
    while piece := file.read(_CHUNK):
        content.write(piece)
        check_size(content.tell(), most, path)
    return content.getvalue()


def check_size(size: int, most: int, path: Path) -> None:
    if size > most:
        raise InputError(path, f"holds more than the limit of {most >> 20} MiB; check that it is the right file")


def check_zip(archive: zipfile.ZipFile, most: int, path: Path) -> None:
    """After this, reading a stated number of bytes from a member unpacks no more than that."""
    members = archive.infolist()
    if sum(member.file_size for member in members) > most or len(members) > MAX_FILES:
        raise InputError(path, f"unpacks to over the limit of {most >> 30} GiB or {MAX_FILES:,} files")
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise InputError(path, "is compressed by a method other than Deflate; unpack it, and name its folder")


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    return archive.open(name).read(archive.getinfo(name).file_size + 1)


@contextmanager
def unpacking(path: Path) -> Iterator[None]:
    """Turn the errors of reading a file, packed or not, into messages."""
    try:
        yield
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(path, f"cannot be unpacked ({error}): it is cut off or damaged; copy it again") from None
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror}); check the path") from None
