"""panphon's phonological features (Mortensen et al., 2016), read from its tables: importing it takes seconds."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from asrmap.arrays import Floats
from asrmap.errors import AsrmapError
from asrmap.phonetics.ipa import normalise, split

FEATURE_NAMES = (
    "syl", "son", "cons", "cont", "delrel", "lat", "nas", "strid", "voi", "sg", "cg", "ant",
    "cor", "distr", "lab", "hi", "lo", "back", "round", "velaric", "tense", "long", "hitone", "hireg",
)  # fmt: skip
_VALUES = {"+": 1.0, "0": 0.0, "-": -1.0}
_STAND_INS = {"ȵ": "ɲ", "ⱱ": "ʋ", "ʡ": "ʔ", "ʜ": "ħ", "ʢ": "ʕ", "ᶑ": "ɗ", "ꞎ": "ɬ"}  # letters that panphon lacks


@cache
def _table() -> tuple[list[int], dict[str, str]]:
    """The column of each feature, and each segment's row."""
    package = find_spec("panphon")
    if package is None or package.origin is None:
        raise AsrmapError("panphon is not installed; run `pip install panphon`")
    header, *lines = (Path(package.origin).parent / "data" / "ipa_all.csv").read_text(encoding="utf-8").splitlines()
    rows = dict(line.replace("c\u0327", "ç").split(",", 1) for line in lines)
    return [header.split(",")[1:].index(name) for name in FEATURE_NAMES], rows


def features(segment: str) -> Floats:
    """The values (1, 0 or -1) of `FEATURE_NAMES`. Diacritics that panphon has no row for are passed over.

    An affricate has its own features; any other phone of several segments has those of its first.
    """
    parts = split(normalise(segment) or "")
    if not parts:
        raise AsrmapError(f"{segment} is not an IPA phone")
    columns, rows = _table()
    name, marks = _STAND_INS.get(parts[0][0], parts[0][0]), parts[0][1:]
    if len(parts) == 2 and (tied := f"{name}\u0361{parts[1][0]}") in rows:
        name, marks = tied, parts[1][1:]

    def row(key: str) -> Floats:
        return np.array([_VALUES[value] for value in rows[key].split(",")])[columns]

    base = values = row(name)
    for mark in marks:
        if name + mark in rows:
            values = np.where(row(name + mark) != base, row(name + mark), values)
    return values
