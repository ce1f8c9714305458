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

_HEADING = re.compile(
    r"(?i)[^\w#]*(words?|headword|entry|spelling|orthography|graphemes?|letters?|phones?|phonemes?|symbol|old|source)"
    r"\W+(\w+\W+)?(phones?|phonemes?|pron|pronunciations?|transcriptions?|ipa|x?-?sampa|arpabet|new|target)\W*|from\W+to"
)
_SEPARATED = {mark: re.compile(rf'("[^"]+"|[^\s{mark}]+) ?{mark}') for mark in ",;"}
_REMARK = re.compile(r"(?:^|\s)#(?!\d)")
_SAMPLE = 1000  # lines, spread over the file, that show its separator


def rows_of(text: str, path: Path) -> list[Row]:
    """The entries, without comments or a row of headings."""
    lines = [(number, line) for number, raw in enumerate(text.split("\n"), 1) if (line := raw.strip(" \t\xa0\ufeff"))]
    if ";;" in text:
        lines = [(number, line) for number, line in lines if not line.startswith(";;")]
    for place, (_, line) in enumerate(lines[:5]):
        if _HEADING.fullmatch(line):
            lines = lines[place + 1 :]  # what stands above the headings is a title
            break
    if re.match(r'\s*(<\?xml|[\[{]\s*[{"].*"\s*:)', text[:200], re.DOTALL):
        raise InputError(path, "is XML or JSON; a lexicon has a word and then its phones on each line")
    sample = [line for _, line in lines[:: len(lines) // _SAMPLE + 1] if line[0] != "#"]
    for mark, pattern in _SEPARATED.items():
        if 2 * sum(bool(pattern.match(line)) for line in sample) > len(sample):
            rows = _split_cells(lines, mark, path)
            break
    else:
        rows = _split_cells(lines, "\t", path) if _has_phrases(lines, sample, path) else _split_spaces(lines)
    return _without_comments(rows) if "#" in text else rows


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
    return not any(re.search(r" ([\d.]+|\[.*\])$", head) for head in heads)


def _split_cells(lines: list[tuple[int, str]], mark: str, path: Path) -> list[Row]:
    rows, phrases = [], []
    for number, line in lines:
        cells = line.split(mark)
        if '"' in line and all(cell.count('"') % 2 == 0 for cell in (cells if mark == "\t" else [line])):
            with suppress(csv.Error):  # then the quotes are X-SAMPA's stress marks, or part of the word
                cells = next(csv.reader([line], delimiter=mark, skipinitialspace=True, strict=True))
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
    certain = " ".join([rest.partition("#")[0] for _, word, rest in rows if word[0] != "#"])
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
