"""HTK's strings: bare or in quotes, with backslash escapes and bytes in octal."""

import re
from functools import lru_cache
from pathlib import Path

from asrmap.formats.text import decode

NAME = re.compile(r"""(?a:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|(?:[^\s"'\\]|\\.)(?:[^\s\\]|\\.)*)""")
_ESCAPE = re.compile(r"((?:\\[0-3][0-7][0-7])+)|\\(.)")


def escape(name: str, *, octal: bool = True) -> str:
    """A name that HTK reads back, with or without quotes around it. With `octal` it is plain ASCII."""
    return "".join(_escaped(letter, octal) for letter in name)


def _escaped(letter: str, octal: bool) -> str:
    if letter.isspace() or not letter.isprintable() or (octal and not letter.isascii()):
        return "".join(f"\\{byte:03o}" for byte in letter.encode())
    return f"\\{letter}" if letter in "\\\"'" else letter


def unquote(word: str, path: Path) -> str:
    """The name that a match of NAME stands for."""
    if word.startswith(('"', "'")):
        word = word[1:-1]
    return _ESCAPE.sub(lambda match: match[2] or _from_octal(match[1], path), word) if "\\" in word else word


def split_names(line: str, path: Path) -> list[str]:
    if "\\" in line or '"' in line or "'" in line:
        return [unquote(word, path) for word in NAME.findall(line)]
    return line.split()


@lru_cache(4096)
def _from_octal(escapes: str, path: Path) -> str:
    return decode(bytes(int(digits, 8) for digits in escapes.split("\\")[1:]), path)
