"""The values that job and result files may hold, each as the name of its kind and a list of parts."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache, partial, reduce
from importlib import import_module
from itertools import chain
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any

import numpy as np

_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_PLAIN_CLASSES = {"asrmap.gmm.likelihoods:StateScorer"}  # besides dataclasses and named tuples
# These write files or start programs, as do the commands themselves. A command's own passes are private to it.
_NO_PASSES = re.compile(r"asrmap\.(formats|cli|job|commands\.job|commands\.\w+:[a-z])")


class Unwritable(TypeError):
    """A value that these files cannot hold."""


def taken_apart(value: Any) -> tuple[str, Iterable[Any]]:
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
    if isinstance(value, Path):
        return "path", [str(value)]
    if kind is partial:
        return "partial", [value.func, value.args, value.keywords]
    if kind is MethodType:
        return "partial", [value.__func__, (value.__self__,), {}]
    if kind is FunctionType and _pass_function(name := f"{value.__module__}:{value.__qualname__}") is value:
        return "function", [name]
    raise Unwritable(f"a {kind.__name__}")


def put_together(name: str, parts: list[Any], *, functions: bool) -> Any:
    if name in _COLLECTIONS:
        return _COLLECTIONS[name](parts)
    if name in ("dict", "Counter"):
        items = dict(zip(parts[::2], parts[1::2], strict=True))
        return items if name == "dict" else Counter(items)
    if name in ("scalar", "bytes"):
        return parts[0][()] if name == "scalar" else parts[0].tobytes()
    if name == "path":
        return Path(*parts)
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
    function = _own(name)
    if not isinstance(function, FunctionType) or _NO_PASSES.match(name):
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
