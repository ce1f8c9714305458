"""EMA as text: tables with a header (NDI Wave's among them), and the text forms of MOCHA and Carstens files."""

import csv
import re
from pathlib import Path

import numpy as np

from asrmap.errors import InputError
from asrmap.formats.ema.carstens import VALUES, channel_names
from asrmap.formats.ema.channels import MILLIMETRES, Channels, position_columns
from asrmap.formats.spreadsheet import write_table
from asrmap.signal.articulation import Track

_MOCHA = "time flag ui_x li_x ul_x ll_x tt_x ui_y li_y ul_y ll_y tt_y tb_x td_x v_x - bn_x tb_y td_y v_y - bn_y"
_TIME = re.compile(r"(?:audio|wav)?[\s_]*t(?:ime(?:stamp)?)?[\s_]*[\[(]?(s|sec|secs|seconds|ms)?[\])]?")
_MATRIX_TITLE = re.compile(r"\d+\s+(\d{1,3})\s+real")
_MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-"}
_MOST_TITLE_ROWS = 50
MAX_COLUMNS = 2000
MAX_CELLS = 100_000_000


def read_channels(text: str, path: Path) -> Channels:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip(' \t,;"')]
    names, delimiter, start = _find_header([line for _, line in lines[:_MOST_TITLE_ROWS]], path)
    if len(names) > MAX_COLUMNS or len(names) * len(lines) > MAX_CELLS:
        raise InputError(path, f"passes the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells; cut it into takes")
    used = [column[0] for column in position_columns(names)]
    clocks = [(place, found[1]) for place, name in enumerate(names) if (found := _TIME.fullmatch(name.casefold()))]
    used += [place for place, _ in clocks[:1]]
    values = np.full((len(lines) - start, len(names)), np.nan)
    for row, (number, line) in zip(values, lines[start:], strict=True):
        cells = _cells(line, delimiter)
        if any(cells[len(names) :]) or (len(cells) < len(names) and delimiter == " "):
            raise InputError(path, f"has {len(cells)} cells where {len(names)} are expected", number)
        row[used] = numbers([cells[place] if place < len(cells) else "" for place in used], path, number)
    times = values[:, clocks[0][0]] / (1000 if clocks[0][1] == "ms" else 1) if clocks else None
    return Channels(names, values, times)


def numbers(cells: list[str], path: Path, line: int) -> list[float]:
    """Cells with a decimal point or comma. An empty one is NaN."""
    values = []
    for cell in cells:
        try:
            values.append(np.nan if cell.casefold() in _MISSING else float(cell.replace(",", ".").replace("−", "-")))
        except ValueError:
            raise InputError(path, f"{cell[:40]!r} is not a number; leave a lost value empty", line) from None
    return values


def write_tsv(path: Path, track: Track) -> None:
    rows = np.column_stack([track.times, track.positions.reshape(len(track.times), -1)]).astype(np.float64)
    write_table(path, ["time[s]", *(f"{name}[mm]" for name in track.channels)], rows.round(4).tolist())


def _find_header(lines: list[str], path: Path) -> tuple[list[str], str, int]:
    """The columns' names, what parts them, and the first line of values."""
    for start, line in enumerate(lines):
        for delimiter in "\t;,| ":
            names = _cells(line.lstrip("#% "), delimiter)
            if len({column[2] for column in position_columns(names)}) > 1:
                units = [cell.strip("[]()") for cell in _cells("".join(lines[start + 1 : start + 2]), delimiter)]
                if len(units) == len(names) and {*MILLIMETRES, "s", "ms"} >= set(units) - {""}:
                    names = [
                        f"{name}[{unit}]" if unit and not name.endswith(("]", ")")) else name
                        for name, unit in zip(names, units, strict=True)
                    ]
                    start += 1
                return names, delimiter, start + 1
        if (title := _MATRIX_TITLE.fullmatch(line.strip())) and int(title[1]) % len(VALUES) == 0:
            return channel_names(int(title[1]) // len(VALUES)), " ", start + 1
        if len(cells := line.split()) == len(_MOCHA.split()) and cells[1] == "1":
            return _MOCHA.split(), " ", start
    raise InputError(path, "is not EMA in a known format; a table needs a header such as: time tt_x tt_y ul_x ul_y")


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " " or '"' not in line:
        return [cell.strip().strip('"') for cell in line.split(delimiter.strip(" ") or None)]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:
        return [line]
