"""The user's tables of two columns: phones to IPA, letters to phones, and phones to phones."""

from pathlib import Path

from asrmap.errors import InputError
from asrmap.formats.lexicons.layout import rows_of
from asrmap.formats.text import read_text
from asrmap.phonetics.ipa import normalise
from asrmap.phonetics.phone_sets import is_speech

NOTHING = ("-", "∅", "<eps>")
_ARROWS = ("->", "→", "=>")


def read_pairs(path: Path) -> dict[str, tuple[int, tuple[str, ...]]]:
    """For each symbol in the first column, its line and the symbols after it, of which there may be none."""
    pairs: dict[str, tuple[int, tuple[str, ...]]] = {}
    for number, key, rest in rows_of(read_text(path), path):
        values = tuple(value for value in rest.split() if value not in NOTHING + _ARROWS)
        line, earlier = pairs.setdefault(key, (number, values))
        if earlier != values:
            raise InputError(path, f"{key} has another value on line {line}; keep one of the two", number)
    if not pairs:
        raise InputError(path, "is empty; write a symbol and then what it stands for on each line")
    return pairs


def read_phone_table(path: str | Path) -> dict[str, str]:
    """The IPA of the user's own phones. Rows for pauses and noises are passed over."""
    table = {}
    for phone, (number, values) in read_pairs(Path(path)).items():
        letters = "".join(values).strip("/[]")
        if not is_speech(phone) and (not normalise(letters) or not is_speech(letters)):
            continue
        if not normalise(letters):
            problem = f"expected a phone and its IPA, such as `sh ʃ`; found `{' '.join([phone, *values])}`"
            raise InputError(path, problem, number)
        table[phone] = letters
    return table
