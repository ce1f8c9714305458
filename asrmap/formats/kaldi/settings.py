"""Files of Kaldi options: `--name=value`, with `#` comments."""

import difflib
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

from asrmap.errors import AsrmapError, InputError
from asrmap.formats.text import numbered_lines

_TRUTH = {"true": True, "t": True, "1": True, "": True, "false": False, "f": False, "0": False}
_EXPECTED = {bool: "true or false", int: "a whole number", float: "a number"}


def read_settings(path: Path, defaults: Mapping[str, Any], *, ignored: Collection[str] = ()) -> dict[str, Any]:
    """The defaults, with the values in the file, if there is one. Names have `_`, and values the defaults' types."""
    values = dict(defaults)
    for number, line in numbered_lines(path) if path.exists() else ():
        for word in re.sub(r" ?= ?(?!--)", "=", " ".join(line.partition("#")[0].split())).split():
            option, _, text = word.lower().partition("=")
            name = option[2:].replace("-", "_")
            if not option.startswith("--"):
                raise InputError(path, f"expected --name=value, found {word!r}", number)
            if name in defaults:
                try:
                    values[name] = _value(text.strip("\"'"), type(defaults[name]))
                except (KeyError, ValueError):
                    problem = f"{option} must be {_EXPECTED[type(defaults[name])]}, not {text!r}"
                    raise InputError(path, problem, number) from None
            elif name not in ignored:
                near = [
                    f"did you mean {_option(other)}?" for other in difflib.get_close_matches(name, defaults, 1, 0.8)
                ]
                raise InputError(path, f"asrmap has no option {option} here; {''.join(near) or 'remove it'}", number)
    return values


def write_settings(path: Path, values: Mapping[str, Any], separator: str = "\n") -> None:
    """Kaldi's scripts paste these files into shell commands, so only plain words are written."""
    words = [f"{_option(name)}={str(value).lower().removesuffix('.0')}" for name, value in values.items()]
    if unsafe := [word for word in words if not re.fullmatch(r"[\w=.:+-]+", word, re.ASCII)]:
        raise AsrmapError(f"{path.name} cannot hold {unsafe[0]!r}; an option's value is a number or a plain word")
    path.write_text(separator.join(words) + "\n", "ascii")


def defaults_of(options: Any) -> dict[str, Any]:
    """The default of each field of a dataclass."""
    return {field.name: field.default for field in fields(options) if field.default is not MISSING}


def _option(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _value(text: str, kind: type) -> Any:
    if kind is str:
        return text
    if kind is bool:
        return _TRUTH[text]
    if not math.isfinite(number := float(text)) or kind(number) != number:
        raise ValueError
    return kind(number)
