"""Files of passes and their results, with no pickles.

A file is an archive whose header is a list of nodes. A node is a kind followed by its parts, and a part is a JSON
scalar or `[n]` for an earlier node. Reading builds containers, arrays and asrmap's own records, and runs none of their
code. Only a job file may name functions.
"""

import json
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache, partial, reduce
from hashlib import sha256
from importlib import import_module
from itertools import chain
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any, Literal
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from asrmap import __version__
from asrmap.commands import COMMANDS
from asrmap.errors import InputError
from asrmap.formats.archive import read_archive

VERSION = 1

Kind = Literal["job", "result"]
Arrays = Mapping[str, NDArray[Any]]

_SCALARS = {type(None), bool, int, float, str}
_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_PLAIN_CLASSES = {"asrmap.gmm.likelihoods:StateScorer"}  # besides dataclasses and named tuples
_NO_PASSES = ("asrmap.formats", "asrmap.cli", "asrmap.commands.job")  # these write files or start programs


class Unwritable(TypeError):
    """A value that these files cannot hold."""


class Fingerprint:
    """A digest of a value's content, whichever of its parts are shared and in whatever order its dicts are.

    `state_of` gives what else a part depends on. `arrays` are the value's arrays, by their own digests.
    """

    def __init__(self, value: Any, state_of: Callable[[Any], object] = lambda _: None) -> None:
        self.arrays: dict[str, NDArray[Any]] = {}
        self._state_of, self._seen = state_of, dict[int, tuple[Any, str]]()
        self.digest = self._of((value,))

    def _of(self, value: Any) -> str:
        if id(value) in self._seen:
            return self._seen[id(value)][1]
        if isinstance(value, np.ndarray):
            digest = sha256(_bytes_of(value, "C"))
            digest.update(f"{value.dtype.str}{value.shape}".encode())
            self.arrays[digest.hexdigest()] = value
        else:
            kind, parts = _taken_apart(value)
            names = [repr(part) if type(part) in _SCALARS else self._of(part) for part in parts]
            if kind in ("dict", "Counter"):
                names = sorted(map("{} {}".format, names[::2], names[1::2]))
            elif kind in ("set", "frozenset"):
                names.sort()
            digest = sha256(ascii((kind, names, self._state_of(value))).encode())
        self._seen[id(value)] = value, digest.hexdigest()
        return self._seen[id(value)][1]


def write_record(path: Path, kind: Kind, value: Any, given: Arrays | None = None) -> None:
    """Write a file whole or not at all. Arrays that are `given`, which the reader must have too, are only named."""
    nodes: list[list[Any]] = []
    places: dict[int, tuple[Any, list[int]]] = {}  # holding each value keeps its id from being used again
    names, data = {id(array): name for name, array in (given or {}).items()}, bytearray()

    def place(part: Any) -> Any:
        if type(part) in _SCALARS:
            return part
        if id(part) not in places:
            if id(part) in names:
                node: list[Any] = ["given", names[id(part)]]
            elif isinstance(part, np.ndarray):
                order: Literal["C", "F"] = "F" if np.isfortran(part) else "C"
                node = ["array", part.dtype.str, order, len(data), *part.shape]
                data.extend(_bytes_of(part, order))
            else:
                name, parts = _taken_apart(part)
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


def read_record(path: Path, kind: Kind, given: Arrays | None = None) -> Any:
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
            elif name == "given":
                built.append((given or {})[parts[0]])
            else:
                built.append(_put_together(name, list(map(value_of, parts)), functions=kind == "job"))
        return value_of(header["value"])
    except (TypeError, ValueError, LookupError, AttributeError, ImportError, OverflowError) as error:
        raise InputError(path, f"is not a {kind} file that asrmap can read ({error}); delete it") from None


def _bytes_of(array: NDArray[Any], order: Literal["C", "F"]) -> memoryview:
    if array.dtype.hasobject or array.dtype.names:
        raise Unwritable("an array of objects")
    return array.ravel(order).view(np.uint8).data


def _taken_apart(value: Any) -> tuple[str, Iterable[Any]]:
    kind = type(value)
    if kind.__module__.startswith("asrmap.") and not isinstance(value, Mapping):
        name = f"{kind.__module__}:{kind.__qualname__}"
        _, attributes = _record_type(name)
        if name in _PLAIN_CLASSES:
            return name, [vars(value)]
        return name, value if isinstance(value, tuple) else [getattr(value, each) for each in attributes]
    if kind in _COLLECTIONS.values():
        return kind.__name__, value
    if isinstance(value, Mapping):
        return "Counter" if kind is Counter else "dict", chain.from_iterable(value.items())
    if isinstance(value, np.generic):
        return "scalar", [np.asarray(value)]
    if kind is bytes:
        return "bytes", [np.frombuffer(value, np.uint8)]
    if kind is partial:
        return "partial", [value.func, value.args, value.keywords]
    if kind is MethodType:
        return "partial", [value.__func__, (value.__self__,), {}]
    if kind is FunctionType and _pass_function(name := f"{value.__module__}:{value.__qualname__}") is value:
        return "function", [name]
    raise Unwritable(f"a {kind.__name__}")


def _put_together(name: str, parts: list[Any], *, functions: bool) -> Any:
    if name in _COLLECTIONS:
        return _COLLECTIONS[name](parts)
    if name in ("dict", "Counter"):
        items = dict(zip(parts[::2], parts[1::2], strict=True))
        return items if name == "dict" else Counter(items)
    if name in ("scalar", "bytes"):
        return parts[0][()] if name == "scalar" else parts[0].tobytes()
    if functions and name in ("function", "partial"):
        return _pass_function(*parts) if name == "function" else partial(parts[0], *parts[1], **parts[2])
    kind, attributes = _record_type(name)
    if issubclass(kind, tuple):
        return kind._make(parts)  # type: ignore[attr-defined]
    record: Any = object.__new__(kind)
    for attribute, part in parts[0].items() if name in _PLAIN_CLASSES else zip(attributes, parts, strict=True):
        object.__setattr__(record, attribute, part)
    return record


@cache
def _record_type(name: str) -> tuple[type, tuple[str, ...]]:
    kind = _own(name)
    if not isinstance(kind, type) or not (is_dataclass(kind) or hasattr(kind, "_fields") or name in _PLAIN_CLASSES):
        raise Unwritable(f"{name}, which is not a record")
    return kind, tuple(field.name for field in fields(kind)) if is_dataclass(kind) else ()


def _pass_function(name: str) -> FunctionType:
    function, commands = _own(name), (f"{command.module}:{command.function}" for command in COMMANDS)
    if not isinstance(function, FunctionType) or name.startswith(_NO_PASSES) or name in commands:
        raise Unwritable(f"{name}, which is not a pass")
    return function


def _own(name: str) -> Any:
    """What `module:name` stands for, if asrmap defines it there."""
    module, _, inner = name.partition(":")
    if module.startswith("asrmap.") and "__" not in name and "<" not in name:
        found = reduce(getattr, inner.split("."), import_module(module))
        if (getattr(found, "__module__", None), getattr(found, "__qualname__", None)) == (module, inner):
            return found
    raise Unwritable(f"{name}, which is not at the top level of one of asrmap's modules")
