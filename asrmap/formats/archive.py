"""The container of asrmap's own files: a zip of `header.json` and NumPy arrays, with no pickles."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from asrmap.errors import InputError
from asrmap.formats.unpacking import check_zip, read_member

MAX_BYTES = 8 << 30  # unpacked
_UNPACKING_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
_DAMAGE = (*_UNPACKING_ERRORS, KeyError, TypeError, ValueError, OverflowError, MemoryError, SyntaxError, TokenError)


def write_archive(
    path: Path, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    """Write a file whose bytes depend on its content alone."""

    def member(name: str) -> zipfile.ZipInfo:
        entry = zipfile.ZipInfo(name)
        entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
        return entry

    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(member("header.json"), json.dumps({"kind": kind, "version": version, "header": header}))
        for name, array in arrays.items():
            with archive.open(member(f"{name}.npy"), "w", force_zip64=True) as stream:
                np.lib.format.write_array(stream, np.asarray(array), allow_pickle=False)


def read_archive(path: Path, kind: str, version: int) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The header and arrays of a file of the given kind and version."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_zip(archive, MAX_BYTES, path)
            label = json.loads(read_member(archive, "header.json"))
            if label["kind"] != kind:
                raise InputError(path, f"is of the kind {label['kind']!r}, and {kind!r} is needed here")
            if label["version"] != version:
                raise InputError(path, f"has format version {label['version']}, not {version}; upgrade asrmap")
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            arrays = {name[:-4]: np.lib.format.read_array(archive.open(name), allow_pickle=False) for name in names}
            return label["header"], arrays
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror}); check the path") from None
    except _DAMAGE:
        raise InputError(path, f"is not a whole file of the kind {kind!r}; make or copy it again") from None
