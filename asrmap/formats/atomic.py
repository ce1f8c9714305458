"""What the operating system offers for changing files without being caught halfway."""

import ctypes
import errno
import fcntl
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from asrmap.errors import InputError

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def exchange(first: Path, second: Path) -> bool:
    """Swap two paths in one step. False where the system or the file system cannot."""
    library = ctypes.CDLL(None)
    if hasattr(library, "renameat2"):  # Linux
        return library.renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE) == 0
    return hasattr(library, "renamex_np") and library.renamex_np(bytes(first), bytes(second), _RENAME_EXCHANGE) == 0


@contextmanager
def exclusive(lock: Path, guarded: Path) -> Iterator[None]:
    """Keep other processes from writing `guarded`. The system lifts the lock when its process dies."""
    with lock.open("wb") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno in (errno.EACCES, errno.EAGAIN):  # any other error is a file system without locks
                raise InputError(guarded, "is being written by another asrmap; wait for it to end") from None
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C, a hang-up and a polite kill until the block has ended."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def files_under(folder: Path) -> list[str]:
    """Relative names of the files at any depth. A symbolic link counts as a file, whatever it points to."""
    names = []
    for entry in os.scandir(folder):
        if entry.is_dir(follow_symlinks=False):
            names += [f"{entry.name}/{name}" for name in files_under(Path(entry.path))]
        else:
            names.append(entry.name)
    return names
