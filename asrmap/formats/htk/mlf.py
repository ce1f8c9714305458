"""Master label files: the labels of many utterances, each `[start [end]] name [score] [name [score]]...`."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from asrmap.corpus.labels import Interval, Labels
from asrmap.errors import InputError
from asrmap.formats.htk.names import NAME, escape, unquote
from asrmap.formats.htk.pauses import SILENCE_WORD, SILENCES
from asrmap.formats.text import numbered_lines
from asrmap.signal.htk_kinds import TICKS

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")
_CONTEXT_NAME = re.compile(r"(?:([^-+]+)-)?([^-+]+)(?:\+([^-+]+))?")
_STATE = re.compile(r"s\d+|.+\[\d+\]")


class _Line(NamedTuple):
    times: list[float]
    names: list[str]  # from the lowest level up


def read_mlf(path: Path) -> dict[str, Labels]:
    """The labels by utterance id: the name in the pattern, without folder and extension.

    With times, the lowest level above states is the phones, without their contexts, and the next is the words.
    Labels without times are words at time 0. Of several alternatives the first is taken.
    """
    entries = _entries(path)
    names = {name for lines in entries.values() for line in lines for name in line.names[:2]}
    matches = [match for name in names if (match := _CONTEXT_NAME.fullmatch(name))]
    in_context = any(match[1] and match[3] for match in matches)
    centres = {match[0]: match[2] for match in matches if in_context}
    return {name: _labels(name, lines, centres) for name, lines in entries.items()}


def write_mlf(path: Path, entries: Iterable[bytes]) -> None:
    """Write what `mlf_entry` gives for each utterance."""
    with path.open("wb") as file:
        file.write(b"#!MLF!#\n")
        file.writelines(entries)


def mlf_entry(utterance: Labels) -> bytes:
    """Phones, with each word beside its first phone, as `HVite -m` has them. A pause is the word `!SIL`."""
    lines = [f'"*/{escape(utterance.id)}.lab"']
    middles = [(phone.start + phone.end) / 2 for phone in utterance.phones]
    words = {}
    if middles and utterance.words:
        words = dict.fromkeys([0, *(bisect_left(middles, word.end) for word in utterance.words)], SILENCE_WORD)
        words |= {bisect_left(middles, word.start): word.label for word in utterance.words}
    for place, (label, start, end) in enumerate(utterance.phones or utterance.words):
        times = [str(round(start * TICKS)), str(round(end * TICKS))] if middles or end else []
        names = [label or SILENCES[0], *([words[place]] if place in words else [])]
        lines.append(" ".join([*times, *map(_written, names)]))
    return "\n".join([*lines, ".\n"]).encode("ascii")


def _written(name: str) -> str:
    """HTK takes a bare label that starts like a number for a time or a score."""
    return f'"{escape(name)}"' if name[0] in "0123456789+-./" else escape(name)


def _entries(path: Path) -> dict[str, list[_Line]]:
    entries: dict[str, list[_Line]] = {}
    current: list[_Line] | None = None
    started = False
    for number, line in numbered_lines(path):
        if line.upper() == "#!MLF!#":  # again, where files were joined
            started = True
        elif not started:
            raise InputError(path, "a master label file starts with #!MLF!#", number)
        elif current is None:
            name = _utterance_id(line, path, number)
            if name in entries:
                raise InputError(path, f"{name} has labels twice; give each utterance a name of its own", number)
            current = entries[name] = []
        elif line == ".":
            current = None
        elif line == "///":
            current = []
        else:
            current.append(_line(line, path, number))
    if current is not None or not started:
        raise InputError(path, "the file is cut off: the last labels do not end with a line holding `.`")
    return entries


def _utterance_id(line: str, path: Path, number: int) -> str:
    words = NAME.findall(line)
    if words[1:2] in (["->"], ["=>"]):
        raise InputError(path, "labels in other folders (-> and =>) are not followed; gather them with HLEd -i", number)
    if words != [line]:
        raise InputError(path, f'expected a name in quotes, such as "*/utterance.lab", found {line!r}', number)
    name = unquote(line, path).rpartition("/")[2]
    return (name.rpartition(".")[0] or name).removesuffix(".*").removeprefix("*")


def _line(line: str, path: Path, number: int) -> _Line:
    words = NAME.findall(line)
    if "".join(words).replace(" ", "") != "".join(line.split()):  # an open quote, as in 'em: it is part of the word
        words = [escape(word) if word[0] in "\"'" else word for word in line.split()]
    times: list[float] = []
    while len(times) < 2 and len(words) > 1 and _NUMBER.fullmatch(words[0]):
        times.append(float(words.pop(0)) / TICKS)
    if words[0].startswith('"*/') or times != sorted(times):
        problem = "the label ends before it starts" if times else "the labels above do not end with a line holding `.`"
        raise InputError(path, problem, number)
    names, scored = [], True
    for word in words:
        scored = not scored and bool(_NUMBER.fullmatch(word))
        if not scored:
            names.append(unquote(word, path))
    return _Line(times, names)


def _labels(name: str, lines: list[_Line], centres: dict[str, str]) -> Labels:
    if not all(line.times for line in lines):
        return Labels(name, 0.0, (), tuple(Interval(line.names[0], 0.0, 0.0) for line in lines))
    has_states = all(_STATE.fullmatch(line.names[0]) for line in lines) and any(line.names[1:] for line in lines)
    phones: list[Interval] = []
    word_starts: list[tuple[int, str]] = []
    for line, following in zip(lines, lines[1:] + lines[-1:], strict=True):
        start, end = line.times if line.times[1:] else (line.times[0], following.times[0])
        names = line.names[has_states:]
        word_starts += [(len(phones), word) for word in names[1:2]]
        if names:
            phones.append(Interval(centres.get(names[0], names[0]), start, end))
        elif phones:
            phones[-1] = phones[-1]._replace(end=end)
    words = []
    for (first, word), (last, _) in zip(word_starts, [*word_starts[1:], (len(phones), "")], strict=False):
        spoken = [phone for phone in phones[first:last] if phone.label.lower() not in SILENCES]
        if spoken and word != SILENCE_WORD:
            words.append(Interval(word, spoken[0].start, spoken[-1].end))
    duration = max((phone.end for phone in phones), default=0.0)
    return Labels(name, duration, tuple(phone for phone in phones if phone.end > phone.start), tuple(words))
