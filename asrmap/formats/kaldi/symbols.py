"""Symbol tables such as `phones.txt`, and which phones are not speech."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from asrmap.errors import AsrmapError, InputError, some
from asrmap.formats.text import numbered_lines, read_text
from asrmap.hmm.topology import Topology
from asrmap.hmm.units import Units

EPSILON = "<eps>"
# The usual names, in any letter case.
_SILENCES = ("sil", "<sil>", "!sil", "silence", "pau", "sp")
_UNKNOWNS = ("spn", "<spn>", "<oov>", "oov", "<unk>", "unk", "gbg", "garbage")
_NOISES = ("nsn", "lau", "noise", "laughter", "<sss>", "<vns>", "<noise>", "brh", "cgh", "smk")


def read_symbols(path: Path) -> dict[int, str]:
    symbols: dict[int, str] = {}
    names = set()
    for line, text in numbered_lines(path):
        name, *rest = text.split()
        if len(rest) != 1 or not rest[0].isdecimal() or len(rest[0]) > 10:
            raise InputError(path, f"expected a symbol and its number, found {text[:40]!r}", line)
        if (number := int(rest[0])) in symbols or name in names:
            raise InputError(path, f"{text!r} repeats a symbol or a number; each may occur once", line)
        symbols[number] = name
        names.add(name)
    return symbols


def write_lines(path: Path, lines: Iterable[object]) -> None:
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())


def write_symbols(symbols: Sequence[str], path: Path) -> None:
    """`symbols[0]` is written as epsilon, and empty ones are left out."""
    if spaced := [repr(symbol) for symbol in symbols if symbol and symbol.split() != [symbol]]:
        raise AsrmapError(f"Kaldi's symbols cannot hold white space: {some(spaced)}; rename them")
    write_lines(
        path, [f"{EPSILON} 0", *(f"{symbol} {number}" for number, symbol in enumerate(symbols[1:], 1) if symbol)]
    )


def named_units(symbols: Mapping[int, str], topologies: Sequence[Topology | None], path: Path) -> Units:
    """The units that have a topology, with the roles that their names and topologies suggest."""
    if unnamed := [unit for unit, topology in enumerate(topologies) if topology and unit not in symbols]:
        problem = f"has no name for the model's phones {some(unnamed)}: it is cut off, or belongs to another model"
        raise InputError(path, problem)
    units = Units(tuple(symbols[unit] if topology else "" for unit, topology in enumerate(topologies)))
    return guess_roles(units, topologies)


def guess_roles(units: Units, topologies: Sequence[Topology | None]) -> Units:
    lowered = {phone.lower(): phone for phone in reversed(units.phones)}
    silences, unknowns, noises = (
        [lowered[name] for name in names if name in lowered] for names in (_SILENCES, _UNKNOWNS, _NOISES)
    )
    # prepare_lang.sh gives non-speech an HMM that can go back, and, with word positions, a unit with no position.
    goes_back = {id(each): bool(each and _goes_back(each)) for each in set(topologies)}
    shaped = [phone for phone, found in units.of_phone.items() if goes_back[id(topologies[found[0]])]]
    shaped = shaped if len(shaped) < len(units.phones) else []
    bare = [phone for phone in units.phones if units.positional and phone in units.numbers]
    silence = next(iter(silences + [phone for phone in bare + shaped if phone not in unknowns + noises]), None)
    unknown = next(iter(unknowns), None)
    named = [*filter(None, [silence, unknown]), *(phone for phone in silences if phone.lower() == "sp")]
    return replace(units, silence=silence, unknown=unknown, non_speech=frozenset(named + ((bare + shaped) or noises)))


def with_roles(units: Units, silence: str | None, unknown: str | None, non_speech: Iterable[str]) -> Units:
    """The roles that a file states, as far as they name phones that exist."""
    phone = {symbol: units.phone_of[number] for symbol, number in units.numbers.items()}
    phone |= {name: name for name in units.phones}
    silence, unknown = phone.get(silence or ""), phone.get(unknown or "")
    quiet = frozenset(phone[name] for name in (*non_speech, silence, unknown) if name and name in phone)
    return replace(units, silence=silence, unknown=unknown, non_speech=quiet)


def with_lang_roles(units: Units, lang: Path) -> Units:
    """The silence lists of a `lang/`, and the phone of its out-of-vocabulary word."""

    def listed(name: str) -> list[str]:
        return read_text(lang / name).split() if (lang / name).exists() else []

    quiet = listed("phones/silence.txt") or units.non_speech
    silence = next(iter(listed("phones/optional_silence.txt")), units.silence)
    unknown, entries = units.unknown, lang / "phones/align_lexicon.txt"
    if (word := listed("oov.txt")) and entries.exists():
        one_phone = re.compile(rf"\n[ \t]*{re.escape(word[0])}[ \t]+\S+[ \t]+(\S+)[ \t]*$", re.MULTILINE)
        unknown = next((phone for phone in one_phone.findall(f"\n{read_text(entries)}") if phone in quiet), unknown)
    return with_roles(units, silence, unknown, quiet)


def _goes_back(topology: Topology) -> bool:
    rows, columns = topology.transitions.nonzero()
    return bool((columns < rows).any())
