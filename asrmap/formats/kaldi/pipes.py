"""Kaldi's extended file names: a path, `-`, `path:offset`, `command |` and `| command`."""

import io
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, cast

from asrmap.errors import InputError

_OFFSET = re.compile(r"(.+):(\d{1,18})")
_CHUNK = 1 << 24


def split_offset(name: str) -> tuple[str, int | None]:
    found = _OFFSET.fullmatch(name)
    return (found[1], int(found[2])) if found else (name, None)


def split_range(location: str) -> tuple[str, str | None]:
    name, bracket, selection = location.rpartition("[")
    return (name, selection[:-1]) if bracket and location.endswith("]") else (location, None)


@contextmanager
def open_input(name: str, folder: str | None = None) -> Iterator[io.BufferedReader]:
    """Open an rxfilename. A command runs in `folder`, and its failure is an error."""
    if name.endswith("|"):
        with command_pipe(name[:-1].strip(), "r", folder) as pipe:
            yield cast(io.BufferedReader, pipe)
    elif name in ("", "-"):
        yield cast(io.BufferedReader, sys.stdin.buffer)
    else:
        path, offset = split_offset(name)
        try:
            file = Path(path).open("rb")  # noqa: SIM115
        except OSError as error:
            raise InputError(path, f"cannot be read ({error.strerror}); check the path") from None
        with file:
            if offset:
                file.seek(offset)
            yield file


@contextmanager
def command_pipe(command: str, mode: str, folder: str | None = None) -> Iterator[IO[bytes]]:
    """The output (`r`) or input (`w`) of a shell command that the user gave. It fails if any part of it does."""
    with tempfile.TemporaryFile() as messages:
        process = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", command],
            stdin=subprocess.PIPE if mode == "w" else None,
            stdout=subprocess.PIPE if mode == "r" else None,
            stderr=messages,
            cwd=folder,
        )
        pipe = cast(IO[bytes], process.stdin or process.stdout)
        fault: Exception | None = None
        try:
            yield pipe
            while mode == "r" and pipe.read(_CHUNK):
                pass
            pipe.flush()
        except (InputError, BrokenPipeError) as error:
            fault = error  # most often the sign of a command that failed, and that is the better message
        finally:
            with suppress(BrokenPipeError):
                pipe.close()
            status = process.wait()
        if status and not (fault and mode == "r" and status in (141, -13)):  # those are SIGPIPE, from our closing
            messages.seek(0)
            said = messages.read().decode(errors="replace").strip().splitlines()
            reason = next((line for line in said if line.startswith("ERROR")), said[-1] if said else "no message")
            raise InputError(f"`{command}`", f"failed with status {status} ({reason})")
        if isinstance(fault, BrokenPipeError):
            raise InputError(f"`{command}`", "ended before it had read everything")
        if fault:
            raise fault


def read_exactly(file: IO[bytes], count: int, name: str) -> bytes:
    """Read in pieces, so that a false size costs no more memory than the file has bytes."""
    pieces = []
    while count > 0:
        if not (piece := file.read(min(count, _CHUNK))):
            raise InputError(name, f"is cut off: {count} more bytes were expected; write it again")
        pieces.append(piece)
        count -= len(piece)
    return b"".join(pieces)
