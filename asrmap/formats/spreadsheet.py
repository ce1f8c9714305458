"""Tables that people open, edit and save again in a spreadsheet."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from asrmap.errors import InputError
from asrmap.formats.text import read_text

# Text that a spreadsheet would run as a formula, unquote, or respell as a number, date or truth value.
_FRAGILE = re.compile(r"""[=+\-@'"\s]|(0\d+|\d{12,}|\d+(e[+-]?\d+|([-/:.,]\d+)+|%)|true|false)$""", re.IGNORECASE)
_SPREADSHEET_ERRORS = frozenset({"#NAME?", "#VALUE!", "#REF!", "#ERROR!"})
_MOST_TITLE_ROWS = 50
_TOTALS = ("total", "totals", "grandtotal", "sum")
# The separators of thousands, where they cannot be a decimal mark: 1 250, 1,250.5, 1.250,5 and 1,250,000.
_GROUPED = re.compile(r"-?\d{1,3}(?:( )\d{3}.*|([.,])\d{3}[.,]\d.*)")


@dataclass(frozen=True)
class Row:
    """One row's cells by column name: `row["phone"]`, `row.number("weight")`."""

    path: Path
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells[column]

    def number(self, column: str, default: float | None = None) -> float:
        """The cell as a number, with a decimal point or comma. `default` is for an empty cell."""
        text = self[column]
        if not text and default is not None:
            return default
        digits = unicodedata.normalize("NFKC", text).removesuffix("%").replace("−", "-")
        if grouped := _GROUPED.fullmatch(digits):
            digits = digits.replace(grouped[1] or grouped[2], "")
        try:
            value = float(digits.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} is {text!r}; write a number, such as 3 or 0.25")
        return value / 100 if text.endswith("%") else value

    def error(self, problem: str) -> InputError:
        return InputError(self.path, problem, self.line)


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write UTF-8 with tabs. Text that a spreadsheet would change gets an apostrophe in front; numbers do not."""
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        for row in chain([header], rows):
            writer.writerow([f"'{cell}" if isinstance(cell, str) and _FRAGILE.match(cell) else cell for cell in row])


def read_table(path: Path, columns: Sequence[str], *, optional: Sequence[str] = ()) -> list[Row]:
    """The rows under the header that names `columns`, in any order and letter case.

    Tabs, semicolons or commas may part the cells. Cells of an `optional` column that is not there are empty.
    A column `source` may be headed `source name`. A last row of totals is passed over.
    """
    lines = read_text(path).split("\n")
    wanted, known = set(map(_plain, columns)), set(map(_plain, (*columns, *optional)))
    for delimiter in "\t;,|":
        records = _records(lines, delimiter)
        for line, cells in islice(records, _MOST_TITLE_ROWS):
            if wanted <= set(header := _header(cells, known)):
                if twice := [name for name in (*columns, *optional) if header.count(_plain(name)) > 1]:
                    raise InputError(path, f"two columns are called {twice[0]!r}; rename one", line)
                rows = list(_rows(path, records, header, (*columns, *optional)))
                return rows[:-1] if rows and _is_total(rows[-1], columns) else rows
    raise InputError(path, f"has no header row with the columns {', '.join(columns)}, parted by tabs; add one")


def _header(cells: list[str], known: set[str]) -> list[str]:
    names = [_plain(cell) for cell in cells]
    longer = {f"{name}name": name for name in known.difference(names)}
    return [name if name in known else longer.get(name, name) for name in names]


def _is_total(row: Row, needed: Sequence[str]) -> bool:
    """A row that has all the cells that are needed is data, whatever they say."""
    return any(_plain(cell) in _TOTALS for cell in row.cells.values()) and not all(row[name] for name in needed)


def _rows(
    path: Path, records: Iterator[tuple[int, list[str]]], header: list[str], columns: Sequence[str]
) -> Iterator[Row]:
    for line, cells in records:
        if any(cells[len(header) :]):
            raise InputError(path, f"has {len(cells)} cells, and the header {len(header)}; remove the others", line)
        if lost := _SPREADSHEET_ERRORS.intersection(cells):
            raise InputError(path, f"a spreadsheet took a cell for a formula ({min(lost)}); type ' before it", line)
        if any(cells) and _header(cells, set(header)) != header:
            named = dict(zip(header, cells, strict=False))
            yield Row(path, line, {column: _unprotected(named.get(_plain(column), "")) for column in columns})


def _records(lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(lines, 1):
        try:
            cells = next(csv.reader([line], delimiter=delimiter, strict=True), [])
        except csv.Error:  # a quotation mark that was typed as a symbol, such as X-SAMPA's stress
            cells = line.split(delimiter)
        yield number, [cell.strip() for cell in cells]


def _unprotected(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FRAGILE.match(cell[1:]) else cell


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()
