"""Between HTK's lists of logical HMMs (`left-phone+right`) and a model's tying."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Ints
from asrmap.errors import AsrmapError, some
from asrmap.formats.htk.names import escape
from asrmap.formats.htk.pauses import units_with_pauses
from asrmap.hmm.topology import Hmm
from asrmap.hmm.tying import ListTying, TreeTying
from asrmap.hmm.units import NO_UNIT, Units

CONTEXT_NAME = re.compile(r"(?:([^-+]+)-)?([^-+]+)(?:\+([^-+]+))?")
COMFORTABLE_LIST = 500_000  # a longer list is cut down to what a lexicon needs, where there is one
MAX_LIST = 6_000_000

Contexts = dict[int, Ints]  # for each unit, (N, 2) left and right neighbours


class HmmList(NamedTuple):
    """Physical HMMs with their names, and the lines of the list that gives each logical HMM one of them."""

    hmms: Sequence[Hmm]
    names: Sequence[str]
    text: str


def tying_from_names(
    hmms: tuple[Hmm, ...], logical: Mapping[str, int], settings: Mapping[str, bool]
) -> tuple[Units, ListTying]:
    """`logical` gives each name its place in `hmms`. `settings` are those of HTK's network expansion."""
    parts = [match.groups("") if (match := CONTEXT_NAME.fullmatch(name)) else ("", name, "") for name in logical]
    known = {"", *(centre for _, centre, _ in parts)} if settings.get("ALLOWCXTEXP", True) else {""}
    # A hyphen that does not join the names of two phones is part of a name.
    parts = [p if p[0] in known and p[2] in known else ("", name, "") for p, name in zip(parts, logical, strict=True)]
    units = units_with_pauses(list(dict.fromkeys(centre for _, centre, _ in parts)))
    number = {"": NO_UNIT, **units.numbers}
    keys = ((number[left], number[centre], number[right]) for left, centre, right in parts)
    listed = dict(zip(keys, logical.values(), strict=True))
    neighbours = {key[0] for key in listed} | {key[2] for key in listed}
    if neighbours == {NO_UNIT}:
        return units, ListTying(hmms, listed)

    # Only a set that was trained across words has silence for a neighbour.
    crosses = any(units.phone_of[unit] == units.silence for unit in neighbours)
    if "ALLOWXWRDEXP" in settings:
        crosses = settings["ALLOWXWRDEXP"] and (crosses or settings.get("FORCECXTEXP", False))
    free = set(units.numbers.values()) - neighbours - {centre for left, centre, right in listed if left or right}
    if not crosses and settings.get("CFWORDBOUNDARY", True):
        free = {unit for unit in free if hmms[listed[NO_UNIT, unit, NO_UNIT]].topology.is_tee}
    return units, ListTying(hmms, listed, not crosses, frozenset(free))


def list_of(units: Units, tying: ListTying, native_names: Sequence[str]) -> HmmList:
    keys = sorted(tying.listed, key=lambda key: key[1])
    used = sorted(set(tying.listed.values()))
    names = {tying.listed[key]: _name(units.symbols, *key) for key in reversed(keys)}
    if len(native_names) == len(tying.hmms):
        # A name that is now another HMM's logical name would mislead, so then none is kept.
        logical = {_name(units.symbols, *key): index for key, index in tying.listed.items()}
        if all(logical.get(native_names[index], index) == index for index in used) and tying.context_dependent:
            names = dict(enumerate(native_names))
    escaped, physical = list(map(escape, units.symbols)), {index: escape(names[index]) for index in used}
    text = _lines((_name(escaped, *key), physical[tying.listed[key]]) for key in keys)
    return HmmList([tying.hmms[index] for index in used], [names[index] for index in used], text)


def list_of_tree(units: Units, tying: TreeTying, words: Sequence[Sequence[int]] | None) -> HmmList:
    """Ask the tree about every context. `words` are pronunciations, to which a very long list is cut down."""
    escaped = list(map(escape, units.symbols))
    hmms, names, lines = [], [], []
    for unit, pairs in _contexts(units, tying, words).items():
        batch = tying.lookup(pairs[:, 0], np.full(len(pairs), unit), pairs[:, 1])
        answered = np.flatnonzero(batch.states[:, 0] >= 0)
        if not len(answered):
            raise AsrmapError(f"the model's tree has no states for the phone {units.symbols[unit]}")
        rows = np.ascontiguousarray(batch.states[answered])
        _, first, which = np.unique(rows.view(f"V{rows.strides[0]}").ravel(), return_index=True, return_inverse=True)
        keys = [(left, unit, right) for left, right in pairs[answered].tolist()]
        logical = [_name(escaped, *key) for key in keys]
        hmms += [batch.hmm(row) for row in answered[first]]
        names += [_name(units.symbols, *keys[row]) for row in first]
        lines.append(_lines(zip(logical, (logical[row] for row in first[which].tolist()), strict=True)))
    return HmmList(hmms, names, "".join(lines))


def check_context_names(units: Units) -> None:
    """Refuse phones that HTK would misread within the name of a triphone."""
    if unfit := [symbol for symbol in units.numbers if "-" in symbol or "+" in symbol or len(symbol.encode()) > 25]:
        raise AsrmapError(f"HTK's triphones cannot hold phones with - or +, or of over 25 bytes: rename {some(unfit)}")


def _name(symbols: Sequence[str], left: int, unit: int, right: int) -> str:
    return f"{symbols[left]}{'-' if left else ''}{symbols[unit]}{'+' if right else ''}{symbols[right]}"


def _lines(pairs: Iterable[tuple[str, str]]) -> str:
    return "".join(f"{logical}\n" if logical == physical else f"{logical} {physical}\n" for logical, physical in pairs)


def _contexts(units: Units, tying: TreeTying, words: Sequence[Sequence[int]] | None) -> Contexts:
    """The contexts to list. The first of each unit is no context at all."""
    present = [unit for unit in units.numbers.values() if unit < len(tying.topologies) and tying.topologies[unit]]
    varying = {unit for unit in present if any(len(states) > 1 for states in tying.step_states(unit))}
    blocks = [block for block in _possible(units, present) if block[1] in varying]
    if words is not None and _size(blocks) > COMFORTABLE_LIST:
        pauses = [[unit] for unit in present if units.symbols[unit] in units.non_speech]
        blocks = [block for block in _needed([*words, *pauses]) if block[1] in varying]
    if _size(blocks) > MAX_LIST:
        raise AsrmapError(
            f"HTK needs every triphone listed, and this model has {_size(blocks):,}, over the limit of {MAX_LIST:,}"
            + ("" if words else "; with a lexicon, only those that its words can produce are listed")
        )
    # HTK lets contexts pass through a phone that is nobody's neighbour, so each is made one.
    unseen = sorted(set(present).difference(*(lefts for lefts, _, _ in blocks), *(rights for _, _, rights in blocks)))
    blocks += [(unseen, min(varying), [NO_UNIT])] if varying else []
    codes: dict[int, list[Ints]] = {unit: [np.zeros(1, np.int64)] for unit in present}
    for lefts, unit, rights in blocks:
        codes[unit].append(np.add.outer(np.array(lefts, np.int64) * len(units), rights).ravel())
    return {unit: np.stack(np.divmod(np.unique(np.concatenate(codes[unit])), len(units)), axis=1) for unit in present}


_Block = tuple[list[int], int, list[int]]  # any of these lefts, a unit, any of these rights


def _size(blocks: list[_Block]) -> int:
    return sum(len(lefts) * len(rights) for lefts, _, rights in blocks)


def _possible(units: Units, present: list[int]) -> Iterator[_Block]:
    """Every context that word positions allow."""
    marks = {unit: units.symbols[unit].removeprefix(units.phone_of[unit]) for unit in present}
    continues = [unit for unit in present if marks[unit] in ("_B", "_I")]
    continued = [unit for unit in present if marks[unit] in ("_I", "_E")]
    finals, initials = ([NO_UNIT, *sorted(set(present) - set(inner))] for inner in (continues, continued))
    for unit in present:
        yield continues if unit in continued else finals, unit, continued if unit in continues else initials


def _needed(words: list[Sequence[int]]) -> Iterator[_Block]:
    """The contexts of these pronunciations, in any order."""
    finals, initials = ([NO_UNIT, *sorted({word[end] for word in words})] for end in (-1, 0))
    triples = {triple for word in words for triple in zip([NO_UNIT, *word], word, [*word[1:], NO_UNIT], strict=False)}
    for left, unit, right in triples:
        yield [left] if left else finals, unit, [right] if right else initials
