"""Mappings from phones to phones: a table of two columns, MFA's YAML, or bootstrap's mapping.tsv."""

import re
from collections.abc import Mapping
from pathlib import Path

import yaml

from asrmap.errors import InputError
from asrmap.formats.lexicons.tables import read_pairs
from asrmap.formats.spreadsheet import read_table
from asrmap.formats.text import read_text
from asrmap.phonetics.remapping import Choices, Vote, choices_from_votes


def read_choices(path: Path, *, source: str | None = None) -> Choices:
    """What each phone becomes. `source` picks one of the source models of a mapping.tsv."""
    text = read_text(path)
    if re.search(r"(?i)target\W?_?phone", text[:5000]):
        rows = read_table(path, ("target_phone", "source_phone"), optional=("source", "target_state", "weight"))
        votes = [
            Vote(row["target_phone"], row["target_state"], row["source"], row["source_phone"], row.number("weight", 1))
            for row in rows
        ]
        if not votes:
            raise InputError(path, "has a header and no rows")
        return choices_from_votes(votes, source)
    if path.suffix.lower() in (".yaml", ".yml"):
        return _from_yaml(text, path)
    return {phone: [values] for phone, (_, values) in read_pairs(path).items()}


def _from_yaml(text: str, path: Path) -> Choices:
    try:
        table = yaml.load(text, yaml.BaseLoader)  # all values stay text: `n`, `no` and `2` are phones
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = "is not valid YAML; put quotes around phones such as `@` and `{`"
        raise InputError(path, problem, mark.line + 1 if mark else None) from None
    if not isinstance(table, dict) or not table:
        raise InputError(path, "expected `phone: phones` on each line")
    choices = {}
    for phone, value in table.items():
        options = value if isinstance(value, list) else [value]
        if len(phone.split()) != 1 or not options or not all(isinstance(option, str) for option in options):
            raise InputError(path, f"{phone}: expected one phone, and then its phones or a list of choices")
        choices[phone] = [tuple(option.split()) for option in options]
    return choices


def write_mfa_mapping(choices: Mapping[str, list[tuple[str, ...]]], path: Path) -> None:
    """The file that `mfa remap dictionary` takes."""
    texts = {phone: [" ".join(option) for option in options] for phone, options in choices.items()}
    table = {phone: options if len(options) > 1 else options[0] for phone, options in texts.items()}
    path.write_text(yaml.safe_dump(table, allow_unicode=True), "utf-8")
