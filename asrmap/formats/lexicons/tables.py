"""The user's own small tables."""

from pathlib import Path

from asrmap.errors import InputError
from asrmap.formats.text import numbered_lines
from asrmap.phonetics.ipa import normalise


def read_phone_table(path: str | Path) -> dict[str, str]:
    """Phones and their IPA, a pair on each line."""
    table = {}
    for number, line in numbered_lines(Path(path)):
        phone, *rest = line.split()
        if not normalise("".join(rest)):
            raise InputError(path, f"expected a phone and its IPA, found {line}", number)
        table[phone] = "".join(rest)
    return table
