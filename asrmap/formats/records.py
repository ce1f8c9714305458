"""Files of passes and their results, with no pickles.

A file is an archive whose header is a list of nodes. A node is a kind followed by its parts, and a part is a JSON
scalar or `[n]` for an earlier node. Reading builds containers, arrays and asrmap's own records, and runs none of their
code. Only a job file may name functions.
"""

import json
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from asrmap import __version__
from asrmap.errors import InputError
from asrmap.formats.archive import read_archive
from asrmap.formats.record_parts import Unwritable, put_together, taken_apart
from asrmap.hmm.tree import Node
from asrmap.hmm.tying import TreeTying

VERSION = 1

Kind = Literal["job", "result"]

_SCALARS = {type(None), bool, int, float, str}


def fingerprint(value: Any, state_of: Callable[[Any], object] = lambda _: None) -> str:
    """A digest of a value's content, whichever of its parts are shared and in whatever order its dicts are.

    `state_of` gives what else a part depends on.
    """
    return _digest((value,), state_of, {})


def _digest(value: Any, state_of: Callable[[Any], object], seen: dict[int, tuple[Any, str]]) -> str:
    if id(value) in seen:
        return seen[id(value)][1]
    if isinstance(value, np.ndarray):
        digest = sha256(_bytes_of(value, "C"))
        digest.update(f"{value.dtype.str}{value.shape}".encode())
    elif plain := _as_json(value):
        digest = sha256(f"{type(value).__name__}{plain}".encode())
    elif isinstance(value, TreeTying) and value.tree is not None:
        digest = sha256(f"{_tree_digest(value.tree)}{fingerprint(replace(value, tree=None))}".encode())
    else:
        kind, parts = taken_apart(value)
        names = [repr(part) if type(part) in _SCALARS else _digest(part, state_of, seen) for part in parts]
        if kind in ("dict", "Counter"):
            names = sorted(map("{} {}".format, names[::2], names[1::2]))
        elif kind in ("set", "frozenset"):
            names.sort()
        digest = sha256(ascii((kind, names, state_of(value))).encode())
    seen[id(value)] = value, digest.hexdigest()
    return seen[id(value)][1]


@lru_cache(2)  # a tree has many nodes, and lasts through many passes
def _tree_digest(tree: Node) -> str:
    return fingerprint(tree)


def _as_json(value: Any) -> str | None:
    """Words and pronunciations are many small containers, which the JSON encoder walks far faster."""
    try:
        return json.dumps(value, sort_keys=True) if isinstance(value, list | dict) else None
    except TypeError:
        return None


def write_record(path: Path, kind: Kind, value: Any) -> None:
    """Write a file whole or not at all."""
    nodes: list[list[Any]] = []
    places: dict[int, tuple[Any, list[int]]] = {}  # holding each value keeps its id from being used again
    data = bytearray()

    def place(part: Any) -> Any:
        if type(part) in _SCALARS:
            return part
        if id(part) not in places:
            if isinstance(part, np.ndarray):
                order: Literal["C", "F"] = "F" if np.isfortran(part) else "C"
                node: list[Any] = ["array", part.dtype.str, order, len(data), *part.shape]
                data.extend(_bytes_of(part, order))
            else:
                name, parts = taken_apart(part)
                node = [name, *map(place, parts)]
            places[id(part)] = part, [len(nodes)]
            nodes.append(node)
        return places[id(part)][1]

    header = {"asrmap": __version__, "value": place(value), "nodes": nodes}
    staged = path.with_name(f".{uuid4().hex}")
    try:
        with zipfile.ZipFile(staged, "w") as archive:  # deflating statistics takes longer than gathering them
            archive.writestr("header.json", json.dumps({"kind": kind, "version": VERSION, "header": header}))
            with archive.open("data.npy", "w", force_zip64=True) as stream:
                np.lib.format.write_array(stream, np.frombuffer(data, np.uint8))
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)
        places.clear()  # `place` refers to itself, so these would stay until garbage is next collected
        data = bytearray()


def read_record(path: Path, kind: Kind) -> Any:
    header, arrays = read_archive(path, kind, VERSION)
    built: list[Any] = []

    def value_of(part: Any) -> Any:
        return built[part[0]] if isinstance(part, list) else part

    try:
        if header["asrmap"] != __version__:
            raise InputError(path, f"was written by asrmap {header['asrmap']}, and this is {__version__}; use one")
        for name, *parts in header["nodes"]:
            if name == "array":
                dtype, order, start, *shape = parts
                if np.dtype(dtype).hasobject:
                    raise Unwritable("an array of objects")
                built.append(np.ndarray(shape, dtype, arrays["data"], start, order=order).copy(order))
            else:
                built.append(put_together(name, list(map(value_of, parts)), functions=kind == "job"))
        return value_of(header["value"])
    except (TypeError, ValueError, LookupError, AttributeError, ImportError, OverflowError) as error:
        raise InputError(path, f"is not a {kind} file that asrmap can read ({error}); delete it") from None


def _bytes_of(array: NDArray[Any], order: Literal["C", "F"]) -> memoryview:
    if array.dtype.hasobject or array.dtype.names:
        raise Unwritable("an array of objects")
    return array.ravel(order).view(np.uint8).data
