"""The tokens of a model file. Each tag says whether the numbers after it are text or binary."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import numpy as np

from asrmap.arrays import Floats
from asrmap.errors import InputError
from asrmap.formats.htk.names import NAME, unquote
from asrmap.formats.text import decode

# In a binary file a tag is a colon and one of these numbers.
TAG_CODES = {
    tag: code
    for first, tags in {
        0: "BEGINHMM USE ENDHMM NUMMIXES NUMSTATES STREAMINFO VECSIZE NULLD POISSOND GAMMAD RELD GEND DIAGC FULLC",
        14: "XFORMC STATE TMIX MIXTURE STREAM SWEIGHTS MEAN VARIANCE INVCOVAR XFORM GCONST DURATION INVDIAGC",
        27: "TRANSP DPROB LLTC LLTCOVAR PROJSIZE",
        91: "PARENTXFORM",
        109: "INPUTXFORM RCLASS REGTREE NODE TNODE",
        119: "HMMSETID",
    }.items()
    for code, tag in enumerate(tags.split(), first)
}
END = "the end of the file"

_TAGS = {code: tag for tag, code in TAG_CODES.items()}
_TOKEN = re.compile(rb"\s*(?:<([\w ]{1,40})>|(~[A-Za-z])|:(.)|\Z)", re.DOTALL)
_NAME = re.compile(rb"\s*(" + NAME.pattern.encode() + rb")")
_INTEGER = re.compile(rb"\s*(\d{1,9})(?![\d.])")
_NUMBERS = re.compile(rb"[^<~:]*")
_MODEL_MACRO = re.compile(rb'~[ohsmuvtiwdcx][\s"<:]|\Z')


class Scanner:
    """`token` is the current tag (`MEAN`), macro type (`~s`) or END. Its arguments are read before `advance`."""

    def __init__(self, data: bytes, path: Path) -> None:
        self.data, self.path = data, path
        self.position = 0
        self.token = ""
        self.binary = self._any_binary = False
        self.advance()

    def advance(self) -> None:
        match = _TOKEN.match(self.data, self.position)
        if not match:
            self._unreadable("a <TAG> or a ~macro")
        self.position = match.end()
        self.binary = match.lastindex == 3
        if self.binary:
            self._any_binary = True
            self.token = _TAGS.get(match[3][0], f"binary tag {match[3][0]}")
        elif match.lastindex == 1:
            self.token = match[1].decode().upper()
        else:
            self.token = match[2].decode().lower() if match.lastindex else END

    def expect(self, *tokens: str) -> None:
        if self.token not in tokens:
            self.unexpected(" or ".join(map(_shown, tokens)))

    def unexpected(self, wanted: str) -> NoReturn:
        if self.token == END:
            self._cut_off(wanted)
        self.fail(f"expected {wanted}, found {_shown(self.token)}")

    def fail(self, problem: str) -> NoReturn:
        if self._any_binary:
            raise InputError(self.path, f"at byte {self.position}: {problem}")
        raise InputError(self.path, problem, self.data.count(b"\n", 0, self.position) + 1)

    def name(self) -> str:
        match = _NAME.match(self.data, self.position)
        if not match or match.end() == len(self.data):
            self._unreadable("a name and what follows it")
        self.position = match.end()
        return unquote(match[1].decode() if match[1].isascii() else decode(match[1], self.path), self.path)

    def integer(self, most: int = 32767, *, least: int = 1) -> int:
        if self.binary:
            value = int.from_bytes(self._take(2), signed=True)
        elif match := _INTEGER.match(self.data, self.position):
            self.position, value = match.end(), int(match[1])
        else:
            self._unreadable("a whole number")
        if not least <= value <= most:
            self._check_more("more digits")
            self.fail(f"expected a number from {least} to {most} after {_shown(self.token)}, found {value}")
        return value

    def floats(self, count: int) -> Floats:
        if self.binary:
            with np.errstate(invalid="ignore"):
                return np.frombuffer(self._take(4 * count), ">f4").astype(np.float64)
        return self._convert(self._words(), count)

    def tied_weights(self, count: int) -> Floats:
        """Weights with repeats: `w*N` in text, and in binary `w - 2` followed by a byte."""
        if self.binary:
            weights: list[float] = []
            while len(weights) < count:
                weight = self.floats(1)[0]
                weights += [weight + 2] * self._take(1)[0] if weight < 0 else [weight]
            return np.array(weights[:count])
        runs = [word.partition(b"*") for word in self._words()]
        repeats = [int(times) if times.isdigit() and len(times) < 6 else int(not star) for _, star, times in runs]
        if sum(repeats) != count:
            self._check_more(f"{count} weights")
            self.fail(f"expected {count} tied-mixture weights, found {sum(repeats)}")
        return self._convert([weight for weight, _, _ in runs], len(runs)).repeat(repeats)

    def skip_macro(self) -> None:
        """Go to the next macro that is part of the model."""
        match = _MODEL_MACRO.search(self.data, self.position)
        self.position = match.start() if match else len(self.data)
        self.advance()

    def _words(self) -> list[bytes]:
        match = _NUMBERS.match(self.data, self.position)
        assert match
        if match.end() == len(self.data) and not match[0][-1:].isspace():
            self._cut_off("the rest of a line of numbers")
        self.position = match.end()
        return match[0].split()

    def _convert(self, words: list[bytes], count: int) -> Floats:
        if len(words) == count:
            with suppress(ValueError):
                return np.fromiter(map(float, words), np.float64, count)
        self._check_more(f"{count} numbers")
        self.position = self.data.rfind(b"<", 0, self.position)
        found = len(words) if len(words) != count else "something else among them"
        self.fail(f"expected {count} numbers after {_shown(self.token)}, found {found}")

    def _take(self, size: int) -> bytes:
        if self.position + size > len(self.data):
            self._cut_off(f"the numbers of {_shown(self.token)}")
        self.position += size
        return self.data[self.position - size : self.position]

    def _check_more(self, wanted: str) -> None:
        if self.position == len(self.data):
            self._cut_off(wanted)

    def _unreadable(self, wanted: str) -> NoReturn:
        rest = self.data[self.position :].lstrip()
        if b"\n" not in rest:
            self._cut_off(wanted)
        self.position = len(self.data) - len(rest)
        self.fail(f"expected {wanted}, found {rest[:24].splitlines()[0].decode(errors='replace')!r}")

    def _cut_off(self, wanted: str) -> NoReturn:
        self.position = len(self.data)
        self.fail(f"the file is cut off: it ends where {wanted} should come; copy it again")


def _shown(token: str) -> str:
    return f"<{token}>" if token.isupper() else token
