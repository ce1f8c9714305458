"""Text files as people save them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from asrmap.errors import InputError, UsageError

_encoding: ContextVar[str | None] = ContextVar("encoding", default=None)


@contextmanager
def text_encoding(name: str | None) -> Iterator[None]:
    """Inside this block, text that is neither UTF-8 nor UTF-16 is read in the named encoding (`--encoding`)."""
    try:
        "a".encode(name or "utf-8")
    except LookupError:
        raise UsageError(f"--encoding {name}: no such encoding; examples are latin-1, cp1250 and gbk") from None
    token = _encoding.set(name)
    try:
        yield
    finally:
        _encoding.reset(token)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror}); check the path") from None


def decode(data: bytes, path: Path, encoding: str | None = None) -> str:
    """Text with `\\n` line ends. `encoding` is for formats whose encoding is fixed."""
    from charset_normalizer import from_bytes

    # Unmarked UTF-16 is left out: nearly any bytes of even length are valid in it.
    match = None if encoding else from_bytes(data, cp_isolation=["utf_8", "utf_16"], threshold=float("inf")).best()
    try:
        text = str(match) if match else data.decode(encoding or _encoding.get() or "utf-8")
    except UnicodeDecodeError as error:
        problem = f"byte 0x{data[error.start]:02x} is not {error.encoding}; save the file as UTF-8, or give --encoding"
        raise InputError(path, problem, data.count(b"\n", 0, error.start) + 1) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if stripped := line.strip():
            yield number, stripped
