"""Between HTK's lists of logical HMMs (`left-phone+right`) and a model's tying."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Ints
from asrmap.errors import AsrmapError, some
from asrmap.formats.htk.names import escape
from asrmap.formats.htk.pauses import units_with_pauses
from asrmap.hmm.topology import Hmm
from asrmap.hmm.tying import ListTying, TreeTying
from asrmap.hmm.units import NO_UNIT, Units

log = logging.getLogger(__name__)

COMFORTABLE_LIST = 500_000  # a longer list is cut down to what a lexicon needs, where there is one
MAX_LIST = 6_000_000
_MOST_ROUNDS = 10  # of finding that a name is whole, which can leave another without its neighbour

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
    whole = set() if settings.get("ALLOWCXTEXP", True) else set(logical)
    for _ in range(_MOST_ROUNDS):
        units, listed, unfit = _numbered(logical, whole)
        if not unfit:
            break
        whole |= unfit  # a hyphen that does not join the names of two phones is part of a name
    else:
        raise AsrmapError(f"HMMs such as {min(unfit)} name neighbours that the model lacks; set ALLOWCXTEXP = F")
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


def _numbered(logical: Mapping[str, int], whole: set[str]) -> tuple[Units, dict[tuple[int, int, int], int], set[str]]:
    """The units, the HMM of each context, and the names that do not come apart into units."""
    centres = dict.fromkeys(name if name in whole else name.rpartition("-")[2].partition("+")[0] for name in logical)
    units = units_with_pauses([centre for centre in centres if centre])
    listed, unfit, number = {}, set(), units.numbers
    for name, index in logical.items():
        left, before, rest = ("", "", name) if name in whole else name.rpartition("-")
        centre, after, right = (name, "", "") if name in whole else rest.partition("+")
        try:
            listed[number[left] if before else NO_UNIT, number[centre], number[right] if after else NO_UNIT] = index
        except KeyError:
            unfit.add(name)
    return units, listed, unfit


def list_of(units: Units, tying: ListTying, native_names: Sequence[str]) -> HmmList:
    keys = sorted(tying.listed, key=lambda key: key[1])
    used = sorted(set(tying.listed.values()))
    names = {tying.listed[key]: _name(units.symbols, *key) for key in reversed(keys)}
    if len(native_names) == len(tying.hmms):
        # A name that is now another HMM's logical name would mislead, so then none is kept.
        logical = {_name(units.symbols, *key): index for key, index in tying.listed.items()}
        if all(logical.get(native_names[index], index) == index for index in used) and tying.context_dependent:
            names = dict(enumerate(native_names))
    escaped, physical = _escaped(units), {index: escape(names[index], octal=False) for index in used}
    pairs = ((_name(escaped, *key), physical[tying.listed[key]]) for key in keys)
    text = "".join(f"{name}\n" if name == target else f"{name} {target}\n" for name, target in pairs)
    return HmmList([tying.hmms[index] for index in used], [names[index] for index in used], text)


def list_of_tree(units: Units, tying: TreeTying, words: Sequence[Sequence[int]] | None) -> HmmList:
    """Ask the tree about every context. `words` are pronunciations, to which a very long list is cut down."""
    escaped = _escaped(units)
    befores, afters = (np.array(["", *map(form.format, escaped[1:])], object) for form in ("{}-", "+{}"))
    hmms, names, lines = [], [], []
    for unit, pairs in _contexts(units, tying, words).items():
        batch = tying.lookup(pairs[:, 0], np.full(len(pairs), unit), pairs[:, 1])
        answered = np.flatnonzero(batch.states[:, 0] >= 0)
        if not len(answered):
            raise AsrmapError(f"the model's tree has no states for the phone {units.symbols[unit]}")
        rows = np.ascontiguousarray(batch.states[answered])
        _, first, which = np.unique(rows.view(f"V{rows.strides[0]}").ravel(), return_index=True, return_inverse=True)
        pairs = pairs[answered]
        logical = (befores + escaped[unit])[pairs[:, 0]] + afters[pairs[:, 1]]
        endings = np.array([f" {name}\n" for name in logical[first]], object)[which]
        endings[first] = "\n"
        hmms += [batch.hmm(row) for row in answered[first]]
        names += [_name(units.symbols, left, unit, right) for left, right in pairs[first]]
        lines.append("".join(np.stack([logical, endings], axis=1).ravel().tolist()))
    return HmmList(hmms, names, "".join(lines))


def check_context_names(units: Units) -> None:
    """Refuse phones that HTK would misread within the name of a triphone."""
    if unfit := [symbol for symbol in units.numbers if "-" in symbol or "+" in symbol or len(symbol.encode()) > 25]:
        raise AsrmapError(f"HTK's triphones cannot hold phones with - or +, or of over 25 bytes: rename {some(unfit)}")


def _name(symbols: Sequence[str], left: int, unit: int, right: int) -> str:
    return f"{symbols[left]}{'-' if left else ''}{symbols[unit]}{'+' if right else ''}{symbols[right]}"


def _escaped(units: Units) -> list[str]:
    """HTK reads UTF-8 as well as the octal that it writes, which would make a long list several times as large."""
    return [escape(symbol, octal=False) for symbol in units.symbols]


def _contexts(units: Units, tying: TreeTying, words: Sequence[Sequence[int]] | None) -> Contexts:
    """The contexts to list. The first of each unit is no context at all."""
    present = [unit for unit in units.numbers.values() if unit < len(tying.topologies) and tying.topologies[unit]]
    varying = {unit for unit in present if any(len(states) > 1 for states in tying.step_states(unit))}
    blocks = [block for block in _possible(units, present) if block[1] in varying]
    if words is not None and _size(blocks) > COMFORTABLE_LIST:
        pauses = [[unit] for unit in present if units.symbols[unit] in units.non_speech]
        blocks = [block for block in _needed([*words, *pauses]) if block[1] in varying]
        log.warning("the HTK model lists only the triphones that this lexicon can produce; convert again for another")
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
