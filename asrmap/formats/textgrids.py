"""Praat's TextGrids. The long and the short text form are read, and the long one is written."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

from asrmap.corpus.labels import Interval, Labels
from asrmap.errors import InputError
from asrmap.formats.text import read_bytes, read_text

# As for Praat, only quoted text and numbers that stand alone are data. The rest explains them, and ! starts a comment.
_DATUM = re.compile(r'("[^"]*+(?:""[^"]*+)*+")|![^\n]*|\[[^\]\n]{0,20}\]|(?<![^\s=])([-+.\d][^\s"]*)')
_LEVEL = re.compile(r"(?:(.*?) - )?(?:(phone(?:me)?s?|phonalign|mau)|(words?|tokensalign|ort(?:-mau)?))", re.IGNORECASE)
PAUSE_LABELS = frozenset({"", "sil", "sp", "<sil>", "<eps>", "!sil", "<p:>", "#"})


class Tier(NamedTuple):
    """An interval tier. Its pauses are intervals with an empty label."""

    name: str
    intervals: list[Interval]

    @property
    def level(self) -> str | None:
        """`phones` or `words`, if the tier has a name that aligners give those."""
        found = _LEVEL.fullmatch(self.name)
        return found and ("phones" if found[2] else "words")

    @property
    def speaker(self) -> str:
        found = _LEVEL.fullmatch(self.name)
        return (found[1] or "") if found else self.name


def write_textgrid(path: Path, labels: Labels) -> None:
    path.write_bytes(textgrid_bytes(labels))


def textgrid_bytes(labels: Labels) -> bytes:
    """The tiers `words`, if there are any, and `phones`. Both end where the audio does."""
    tiers = [("words", labels.words)] * bool(labels.words) + [("phones", labels.phones)]
    end = math.floor(labels.duration * 1e9 + 1e-3) / 1e9
    parts = [
        f'File type = "ooTextFile"\nObject class = "TextGrid"\n\nxmin = 0\nxmax = {end}\ntiers? <exists>\n'
        f"size = {len(tiers)}\nitem []:\n"
    ]
    for place, (name, labelled) in enumerate(tiers, 1):
        intervals = list(_without_gaps(labelled, end))
        parts.append(
            f'    item [{place}]:\n        class = "IntervalTier"\n        name = "{name}"\n        xmin = 0\n'
            f"        xmax = {end}\n        intervals: size = {len(intervals)}\n"
        )
        parts += [
            f"        intervals [{n}]:\n            xmin = {start}\n            xmax = {stop}\n"
            f'            text = "{label}"\n'
            for n, (label, start, stop) in enumerate(intervals, 1)
        ]
    return "".join(parts).encode()


def read_tiers(path: Path) -> list[Tier]:
    """The interval tiers. Point tiers are passed over."""
    if read_bytes(path).startswith(b"ooBinaryFile"):
        raise InputError(path, "is a binary TextGrid; save it from Praat as a text file")
    data = _Data(path)
    if not data.text.lstrip().startswith(("File type", '"ooTextFile')) or (data.label(), data.label())[1] != "TextGrid":
        raise InputError(path, "is not a TextGrid; save it from Praat as a text file")
    data.number(), data.number()
    tiers = []
    for _ in range(int(data.number()) if "<absent>" not in data.text[:300] else 0):
        kind, name, _, _, size = data.label(), data.label(), data.number(), data.number(), int(data.number())
        if kind == "IntervalTier":
            tiers.append(Tier(name, [data.interval() for _ in range(size)]))
        else:
            for _ in range(size):
                data.number(), data.label()
    data.end()
    return tiers


def read_turns(path: Path) -> list[tuple[str | None, Interval]]:
    """A TextGrid as a transcript: each utterance with its speaker's tier, in order of time.

    An alignment, which has a tier of words, is one utterance as long as the file, and its speaker is None.
    """
    tiers = [tier for tier in read_tiers(path) if tier.name.lower() != "notes" and tier.level != "phones"]
    words = [tier for tier in tiers if tier.level == "words"]
    said = [
        (tier, item) for tier in words or tiers for item in tier.intervals if item.label.lower() not in PAUSE_LABELS
    ]
    said.sort(key=lambda pair: pair[1].start)
    if words and said:
        return [(None, Interval(" ".join(item.label for _, item in said), 0.0, math.inf))]
    return [(tier.name, item._replace(start=max(item.start, 0.0))) for tier, item in said]


def _without_gaps(intervals: Sequence[Interval], duration: float) -> Iterator[tuple[str, float, float]]:
    """Praat wants a tier covered from end to end, by intervals of some length."""
    reached = 0.0
    for label, start, end in intervals:
        start, end = round(float(start), 6), round(float(end), 6)
        start, end = max(start, reached), duration if end > duration - 1e-6 else end
        if end > start:
            if start > reached:
                yield "", reached, start
            yield label.replace('"', '""'), start, end
            reached = end
    if reached < duration:
        yield "", reached, duration


class _Data:
    def __init__(self, path: Path) -> None:
        self.path, self.text, self.position = path, read_text(path), 0
        self.found = (match for match in _DATUM.finditer(self.text) if match.lastindex)

    def label(self) -> str:
        return " ".join(self._next(1, "text in quotation marks")[1:-1].replace('""', '"').split())

    def number(self) -> float:
        text = self._next(2, "a number")
        try:
            if math.isfinite(number := float(text.replace(",", "."))):
                return number
        except ValueError:
            pass
        self._fail(f"expected a number, found {text[:30]}")

    def interval(self) -> Interval:
        start, end = self.number(), self.number()
        if end < start:
            self._fail(f"an interval ends at {end:g} s, before its start at {start:g} s")
        return Interval(self.label(), start, end)

    def end(self) -> None:
        if match := next(self.found, None):
            self.position = match.start()
            self._fail("has more tiers or intervals than its sizes say")

    def _next(self, group: int, wanted: str) -> str:
        if not (match := next(self.found, None)):
            self._fail(f"is cut off: it ends where {wanted} should be")
        self.position = match.start()
        return match[group] or self._fail(f"expected {wanted}, found {match[0][:30]}")

    def _fail(self, problem: str) -> NoReturn:
        line = self.text.count("\n", 0, self.position) + 1
        raise InputError(self.path, f"{problem}; save it from Praat again", line)
