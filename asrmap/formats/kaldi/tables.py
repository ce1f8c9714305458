"""Kaldi tables of matrices, named by rspecifiers and wspecifiers such as `ark,t:-` and `ark,scp:a.ark,a.scp`."""

import io
import logging
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from asrmap.arrays import Floats
from asrmap.errors import InputError, UsageError
from asrmap.formats.atomic import uninterrupted
from asrmap.formats.kaldi.matrices import matrix_bytes, next_matrix, select_range
from asrmap.formats.kaldi.pipes import command_pipe, open_input, split_offset, split_range
from asrmap.formats.output import result_file
from asrmap.formats.text import decode

logger = logging.getLogger(__name__)

SPECIFIER = re.compile(r"((?:\w+,)*(?:ark|scp)(?:,\w+)*):(.*)", re.DOTALL)
_READ_OPTIONS = {"b", "t", "o", "no", "p", "np", "s", "ns", "cs", "ncs", "bg"}
_WRITE_OPTIONS = {"b", "t", "f", "nf", "p"}
_LONGEST_KEY = 4096


class Specifier(NamedTuple):
    kinds: list[str]
    options: list[str]
    target: str


def read_matrices(rspecifier: str) -> Iterator[tuple[str, Floats]]:
    """Each key and matrix of a table. With the option `p`, an entry of a script that cannot be read is only named."""
    permissive = "p" in parse_specifier(rspecifier).options
    for key, found in locate_matrices(rspecifier):
        try:
            yield key, read_entry(found) if isinstance(found, str) else found
        except InputError as error:
            if not permissive:
                raise
            logger.warning("%s is left out: %s", key, error)


def locate_matrices(rspecifier: str) -> Iterator[tuple[str, str | Floats]]:
    """Each key with where `read_entry` finds its matrix or, for an archive that is a stream, with the matrix."""
    kinds, _, target = parse_specifier(rspecifier)
    if kinds == ["scp"]:
        yield from read_script(target)
        return
    with open_input(target) as file:
        path = Path(split_offset(target)[0]).absolute()
        while key := _next_key(file, target):
            location = f"{path}:{file.tell()}" if file.seekable() and path.is_file() else None
            matrix = next_matrix(file, f"{target} ({key})")
            yield key, location or matrix


def read_script(name: str) -> list[tuple[str, str]]:
    """Each key and location of a script file, which may itself come from a pipe."""
    with open_input(name) as file:
        lines = [line.strip().split(maxsplit=1) for line in decode(file.read(), Path(name)).split("\n")]
    for number, words in enumerate(lines, 1):
        if len(words) == 1:
            raise InputError(name, "expected a key, a space and where its matrix is", number)
    return [(words[0], words[1]) for words in lines if words]


def read_entry(location: str, folder: str | None = None) -> Floats:
    """The matrix that a line of a script points to, as in `feats.ark:17[0:99]`. A command runs in `folder`."""
    name, selection = split_range(location)
    with open_input(name, folder) as file:
        matrix = next_matrix(file, name)
    return matrix if selection is None else select_range(matrix, selection, name)


@contextmanager
def matrix_writer(wspecifier: str, *, force: bool = False) -> Iterator[Callable[[str, Floats], None]]:
    """Yield a function of a key and a matrix. Files appear, whole, when the block ends without an error."""
    kinds, options, target = parse_specifier(wspecifier, writing=True)
    text = [option for option in options if option in "bt"][-1:] == ["t"]
    if kinds == ["scp"]:
        yield _script_writer(target, text=text, force=force, permissive="p" in options)
        return
    name, _, script_name = target.partition(",") if "scp" in kinds else (target, "", "")
    if "scp" in kinds and (not script_name or is_stream(name) or name == script_name):
        raise UsageError(f"{wspecifier}: an archive with a script needs two files, as in ark,scp:feats.ark,feats.scp")
    with ExitStack() as stack:
        script = stack.enter_context(_open_output(script_name, force)) if script_name else None
        archive = stack.enter_context(_open_output(name, force))
        location = os.fsencode(Path(name).absolute())

        def write(key: str, matrix: Floats) -> None:
            label = f"{table_key(key)} ".encode()
            archive.write(label)
            if script:
                script.write(b"%b%b:%d\n" % (label, location, archive.tell()))
            archive.write(matrix_bytes(matrix, text=text))
            if "f" in options:
                archive.flush()

        yield write
        if script:
            script.flush()  # a disk that is full must show before either file is in place
        if script and not is_stream(script_name):
            archive.close()
            with uninterrupted():
                if (old := Path(script_name).resolve()).is_file():  # it must never point into the new archive
                    shutil.copymode(old, script.name)
                    old.unlink()
                stack.close()


def parse_specifier(specifier: str, *, writing: bool = False) -> Specifier:
    found = SPECIFIER.fullmatch(specifier)
    words = found[1].split(",") if found else []
    kinds = [word for word in words if word in ("ark", "scp")]
    if not found or not (len(kinds) == 1 or (writing and kinds == ["ark", "scp"])):
        examples = "ark:FILE, ark,t:- or ark,scp:ARK,SCP" if writing else "scp:FILE, ark:FILE or 'ark:COMMAND |'"
        raise UsageError(f"{specifier} does not name a Kaldi table; write {examples}")
    options, known = [word for word in words if word not in kinds], _WRITE_OPTIONS if writing else _READ_OPTIONS
    if unknown := [option for option in options if option not in known]:
        raise UsageError(f"{specifier}: no option {unknown[0]}; there are {', '.join(sorted(known))}")
    target = found[2].strip()
    if target.endswith("|") if writing else target.startswith("|"):
        raise UsageError(f"{specifier}: the | goes before a command that is written to, and after one that is read")
    return Specifier(kinds, options, target)


def is_stream(name: str) -> bool:
    """Whether what is written to this name goes to standard output or a command."""
    return name in ("", "-", "/dev/stdout") or name.startswith("|")


def table_key(name: str) -> str:
    """An id as a table or a CTM file can hold it: without spaces."""
    return "_".join(name.split())


@contextmanager
def _open_output(name: str, force: bool) -> Iterator[IO[bytes]]:
    if name.startswith("|"):
        with command_pipe(name[1:].strip(), "w") as pipe:
            yield pipe
    elif is_stream(name):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with result_file(name, force=force) as path, path.open("wb") as file:
            yield file


def _script_writer(script: str, *, text: bool, force: bool, permissive: bool) -> Callable[[str, Floats], None]:
    """For `scp:FILE`, the script is there already and says where each matrix goes."""
    places = dict(read_script(script))

    def write(key: str, matrix: Floats) -> None:
        if place := places.get(table_key(key)):
            with _open_output(place, force) as file:
                file.write(matrix_bytes(matrix, text=text))
        elif not permissive:
            raise InputError(script, f"does not say where {key} goes; add a line, or write ark,scp:ARK,SCP")

    return write


def _next_key(file: io.BufferedReader, name: str) -> str:
    """Empty at the end of the archive."""
    key = bytearray()
    while (byte := file.read(1)) and len(key) < _LONGEST_KEY and byte != b"\0":
        if not byte.isspace():
            key += byte
        elif key:
            return key.decode(errors="backslashreplace")
    if key or byte:
        raise InputError(name, f"is cut off or is no Kaldi archive: expected a key, found {bytes(key[:20] + byte)!r}")
    return ""
