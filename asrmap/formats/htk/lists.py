"""Lists of HMMs: a line is `physical`, or `logical physical`."""

import logging
import re
import sys
from collections.abc import Iterator, Sequence

from asrmap.errors import InputError, some
from asrmap.formats.htk.files import ModelFiles, Part
from asrmap.formats.htk.names import split_names

log = logging.getLogger(__name__)

_OWN_LISTS = ("tiedlist", "hmmlist")
_LIST_NAME = r"(?!.*\.(repl|mlf|led|hed|scp)$).*(tied|list|phones).*"


def logical_names(files: ModelFiles, physical: Sequence[str]) -> dict[str, int]:
    """Every name by which an HMM can be asked for, with that HMM's place in `physical`."""
    numbers = {name: number for number, name in enumerate(physical)}
    part, names = _fitting_list(files, set(physical))
    listed = set(names.values())
    logical = dict(zip(names, map(numbers.__getitem__, names.values()), strict=True))
    unlisted = {name: number for name, number in numbers.items() if name not in listed}
    if part and unlisted:
        problem = f"leaves out {some(unlisted)}, which the model defines: it is cut off, or of another model"
        if files.whole and part.name in _OWN_LISTS:
            raise InputError(part.path, problem)
        log.warning("%s %s", part.path, problem)
    logical |= {name: number for name, number in unlisted.items() if name not in logical}
    return logical


def _fitting_list(files: ModelFiles, defined: set[str]) -> tuple[Part | None, dict[str, str]]:
    """The list that ties logical names to these HMMs. A list of plain names only shows whether all are there."""
    complete, shortfall = False, None
    for part in sorted(files.named(_LIST_NAME), key=lambda part: (*_OWN_LISTS, part.name).index(part.name)):
        own = files.whole and part.name in _OWN_LISTS
        try:
            names = _read_list(part)
        except InputError:
            if own:
                raise
            continue
        wanted = set(names.values())
        if wanted <= defined:
            if (own and part.name == "tiedlist") or any(name != target for name, target in names.items()):
                return part, names
            complete = complete or wanted == defined
        elif own or (files.whole and defined < wanted):
            problem = f"lists {some(sorted(wanted - defined))}, which the model does not define"
            shortfall = InputError(part.path, f"{problem}: one of the files is cut off, or they are not of one model")
            if own:
                raise shortfall
        elif part.name == "tiedlist":
            log.warning("%s is not used: %s lacks %s", part.path, files.path.name, some(sorted(wanted - defined)))
    if shortfall and not complete:
        raise shortfall
    return None, {}


def _lines(text: str) -> Iterator[str]:
    """One at a time, as a list of triphones can have millions."""
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def _read_list(part: Part) -> dict[str, str]:
    names = {}
    for number, line in enumerate(_lines(part.text()), 1):
        words = split_names(line, part.path)
        if len(words) > 2 or "" in words:
            raise InputError(part.path, f"expected one or two names of HMMs, found {line.strip()[:40]!r}", number)
        if words:
            names[words[0]] = sys.intern(words[-1])
    return names
