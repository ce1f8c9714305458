"""From the lines of a lexicon to its words and what follows each. Every choice is made from the whole file."""

import csv
import logging
import re
from contextlib import suppress
from pathlib import Path

from asrmap.errors import InputError, some
from asrmap.phonetics.phone_sets import is_speech

log = logging.getLogger(__name__)

Row = tuple[int, str, str]  # line number, word, the rest of the line

# The names that people give to the two columns. Of several in one row, the first pattern's is taken.
_KEY_HEADINGS = (
    "words?|headword|entry|spelling|orthography",
    "graphemes?|letters?",
    "old|from",
    "phone|phoneme|symbol|source",
)
_VALUE_HEADING = re.compile(
    r"(new |target )?(phones?|phonemes?)|pron|pronunciations?|transcriptions?|ipa|x?-?sampa|arpabet|new|to|target"
)
_SEPARATED = {mark: re.compile(rf'("[^"]+"|[^\s{mark}]+) ?{mark}') for mark in ",;"} | {"\t": re.compile('"[^"]+"\t')}
_REMARK = re.compile(r"(?:^|\s)#(?!\d)")
_SAMPLE = 1000  # lines, spread over the file, that show its separator
_PHONE_SAMPLE = 20_000  # and lines that show its phones


def rows_of(text: str, path: Path) -> list[Row]:
    """The entries, without comments or a row of headings."""
    if "\0" in text or re.match(r'\s*(<\?xml|[\[{]\s*[{"].*"\s*:)', text[:200], re.DOTALL):
        raise InputError(path, "is binary, XML or JSON; expected text with one entry on each line")
    lines = [
        (number, line) for number, raw in enumerate(text.split("\n"), 1) if (line := raw.rstrip().lstrip(" \ufeff"))
    ]
    if ";;" in text or text.startswith("sep="):
        lines = [(number, line) for number, line in lines if not line.startswith((";;", "sep="))]
    rows = _under_headings(lines, path)
    if rows is None:
        rows = _without_headings(lines, path)
    rows = _without_comments(rows) if "#" in text else rows
    _refuse_title(rows, path)
    return rows


def _refuse_title(rows: list[Row], path: Path) -> None:
    if len(rows) > 3 and rows[0][1].istitle() and rows[0][1].isalpha():
        number, word, rest = rows[0]
        words = {token for token in rest.split() if len(token) > 3 and token.isalpha() and is_speech(token)}
        if words and not any(words.intersection(other.split()) for _, _, other in rows[1:]):
            raise InputError(path, f"`{word} {rest}` looks like a title; remove it or start it with #", number)


def _under_headings(lines: list[tuple[int, str]], path: Path) -> list[Row] | None:
    """The entries of a table whose columns have names, in any order. What stands above the names is a title."""
    for place, (_, line) in enumerate(lines[:5]):
        mark = next((mark for mark in "\t;," if mark in line), None)
        names = [name.lower() for name in (_cells(line, mark) if mark else line.split())]
        keys = [column for pattern in _KEY_HEADINGS for column, name in enumerate(names) if re.fullmatch(pattern, name)]
        values = [
            column for column, name in enumerate(names) if column not in keys[:1] and _VALUE_HEADING.fullmatch(name)
        ]
        if not keys or not values or line[0] == "#" or (not mark and len(names) > 2):
            continue
        numbers = [column for column, name in enumerate(names) if re.search("prob|correction", name)]
        if not mark or (keys[0] == 0 and 1 + len(numbers) == values[0] == len(names) - 1):
            return _without_headings(lines[place + 1 :], path)
        return _split_cells(lines[place + 1 :], mark, path, [keys[0], *numbers, values[0]])
    return None


def _without_headings(lines: list[tuple[int, str]], path: Path) -> list[Row]:
    sample = [line for _, line in lines[:: len(lines) // _SAMPLE + 1] if line[0] != "#"]
    for mark, pattern in _SEPARATED.items():
        if 2 * sum(bool(pattern.match(line)) for line in sample) > len(sample):
            return _split_cells(lines, mark, path)
    return _split_cells(lines, "\t", path) if _has_phrases(lines, sample, path) else _split_spaces(lines)


def _split_spaces(lines: list[tuple[int, str]]) -> list[Row]:
    return [
        (number, parts[0], parts[1] if len(parts) > 1 else "")
        for number, line in lines
        if (parts := line.split(None, 1))
    ]


def _has_phrases(lines: list[tuple[int, str]], sample: list[str], path: Path) -> bool:
    """Whether one tab ends each word, so that a word may hold spaces or be in a spreadsheet's quotes."""
    if (
        not sample
        or any(line.count("\t") > 1 for line in sample)
        or sum("\t" in line for line in sample) < 0.9 * len(sample)
    ):
        return False
    heads = [line.partition("\t")[0].strip() for line in sample]
    if 2 * sum(bool(re.search(r" (?![\d.]+$|\[)", head)) for head in heads) > len(heads):
        raise InputError(path, "seems to have the phones before the word; put the word first on each line", lines[0][0])
    return not any(re.search(r" [\d.]+$", head) or (" [" in head and head.endswith("]")) for head in heads)


def _cells(line: str, mark: str) -> list[str]:
    cells = line.split(mark)
    if '"' in line and all(cell.count('"') % 2 == 0 for cell in (cells if mark == "\t" else [line])):
        with suppress(csv.Error):  # then the quotes are X-SAMPA's stress marks, or part of the word
            cells = next(csv.reader([line], delimiter=mark, skipinitialspace=True, strict=True))
    return [cell.strip() for cell in cells]


def _split_cells(lines: list[tuple[int, str]], mark: str, path: Path, columns: list[int] | None = None) -> list[Row]:
    rows, phrases = [], []
    for number, line in lines:
        cells = _cells(line, mark)
        if columns and len(cells) > 1:
            cells = [cells[column] if column < len(cells) else "" for column in columns]
        if len(cells) == 1 or (line[0] == "#" and " " in cells[0]):
            rows += _split_spaces([(number, line)])
        elif any(cells):
            parts = cells[0].split()
            if not parts:
                raise InputError(path, "has phones but no word; add the word or remove the line", number)
            phrases += [cells[0]] * (len(parts) > 1)
            rows.append((number, "_".join(parts), " ".join(cells[1:]).strip()))
    if phrases:
        log.warning("%s: spaces inside words are read as underscores: %s", path, some(phrases, 3))
    return rows


def _without_comments(rows: list[Row]) -> list[Row]:
    """`#` starts a comment unless what follows it is phones: then it is a word, or a phone itself."""
    marked = [place for place, (_, word, rest) in enumerate(rows) if word[0] == "#" or "#" in rest]
    if not marked:
        return rows
    certain = " ".join(
        [rest.partition("#")[0] for _, word, rest in rows[:: len(rows) // _PHONE_SAMPLE + 1] if word[0] != "#"]
    )
    phones = set(certain.split()) | {"#"}

    def share_of_phones(text: str) -> float:
        tokens = [token for token in text.split() if not re.fullmatch(r"\d\.\d+", token)]
        return sum(token in phones or not is_speech(token) for token in tokens) / len(tokens) if tokens else 0.0

    tails = [
        parts[1] for place in marked if rows[place][1][0] != "#" and len(parts := _REMARK.split(rows[place][2], 1)) > 1
    ]
    remarks = 2 * sum(bool(tail.strip()) and share_of_phones(tail) < 1 for tail in tails) >= len(tails)
    for place in marked:
        number, word, rest = rows[place]
        if remarks:
            rest = _REMARK.split(rest, 1)[0]
        is_comment = word[0] == "#" and share_of_phones(rest) < (0.6 if word.strip("#") else 1)
        rows[place] = number, "" if is_comment else word, rest
    return [row for row in rows if row[1]]
