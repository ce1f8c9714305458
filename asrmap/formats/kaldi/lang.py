"""A Kaldi `lang/` directory: phones, their topology and the lexicon."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from asrmap.errors import AsrmapError, InputError, some
from asrmap.formats.kaldi.lexicon_fst import disambiguation_marks, lexicon_fst
from asrmap.formats.kaldi.stream import Reader
from asrmap.formats.kaldi.symbols import EPSILON, named_units, read_symbols, with_lang_roles, write_lines, write_symbols
from asrmap.formats.kaldi.topology import TopologyTable, read_topology
from asrmap.formats.text import numbered_lines, read_text
from asrmap.hmm.topology import Topology
from asrmap.hmm.units import WORD_POSITIONS, Units
from asrmap.phonetics.lexicon import Lexicon, Pronunciation

logger = logging.getLogger(__name__)

_UNKNOWN_WORD = "<unk>"
_RESERVED_WORDS = (EPSILON, "#0", "<s>", "</s>")
_BOUNDARIES = {"": "nonword", "_B": "begin", "_E": "end", "_I": "internal", "_S": "singleton"}


@dataclass(frozen=True, eq=False)
class Lang:
    """`topologies` is by unit, with None for numbers that are not in use. The lexicon is in phones, not units."""

    units: Units
    topologies: tuple[Topology | None, ...]
    lexicon: Lexicon


def is_lang(path: str | Path) -> bool:
    return (Path(path) / "phones.txt").is_file() and (Path(path) / "phones").is_dir()


def read_lang(path: str | Path) -> Lang:
    folder = Path(path)
    if missing := [name for name in ("phones.txt", "topo", "phones/align_lexicon.txt") if not (folder / name).exists()]:
        problem = f"lacks {some(missing)}; give a lexicon file, or a lang directory made by utils/prepare_lang.sh"
        raise InputError(folder, problem)
    topologies = read_topology(Reader(folder / "topo")).topologies()
    units = with_lang_roles(named_units(read_symbols(folder / "phones.txt"), topologies, folder / "phones.txt"), folder)
    phone = {symbol: units.phone_of[number] for symbol, number in units.numbers.items()}
    entries, pairs = folder / "phones/align_lexicon.txt", []
    for line, text in numbered_lines(entries):
        fields = text.split()
        if len(fields) < 3:
            raise InputError(entries, f"expected a word, the word again, and its phones; found {text[:40]!r}", line)
        try:
            pairs.append((fields[0], Pronunciation(tuple([phone[symbol] for symbol in fields[2:]]))))
        except KeyError as error:
            raise InputError(entries, f"the phone {error} is not in both phones.txt and topo", line) from None
    lexicon = Lexicon.of(pair for pair in pairs if pair[0] != EPSILON)
    if not lexicon.entries:
        raise InputError(entries, "has no words; run utils/prepare_lang.sh again")
    oov = read_text(folder / "oov.txt").strip() if (folder / "oov.txt").exists() else None
    return Lang(units, topologies, replace(lexicon, unknown_word=oov if oov in lexicon.entries else None))


def without_short_pauses(lexicon: Lexicon, pauses: Collection[str]) -> Lexicon:
    """HTK's pronunciations end in a pause that may take no time. Kaldi's optional silence does that work."""
    if not set(pauses).intersection(lexicon.phones):
        return lexicon

    def spoken(way: Pronunciation) -> Pronunciation:
        return replace(way, phones=tuple(phone for phone in way.phones if phone not in pauses) or way.phones)

    return Lexicon.of(((word, spoken(way)) for word, way in lexicon.pairs()), unknown_word=lexicon.unknown_word)


def write_lang(folder: Path, units: Units, topology: TopologyTable, lexicon: Lexicon) -> None:
    """Write what utils/prepare_lang.sh would, so that only `G.fst` is needed to make a decoding graph."""
    oov, entries = _entries(lexicon, units)
    words = [EPSILON, *sorted({word for word, _ in entries}), *_RESERVED_WORDS[1:]]
    word_ids = {word: number for number, word in enumerate(words)}
    spellings = _spellings([way for _, way in entries], units)
    marks = disambiguation_marks(spellings)
    disambiguation = [f"#{number}" for number in range(max(marks) + 2)]  # the last one follows the optional silence
    if clashes := [symbol for symbol in disambiguation if symbol in units.numbers]:
        raise AsrmapError(f"Kaldi reserves the symbols {some(clashes)}; rename those phones")
    symbols, backoff = [*units.symbols, *disambiguation], len(units)
    ids = {symbol: number for number, symbol in enumerate(symbols)}

    (folder / "phones").mkdir(parents=True, exist_ok=True)
    write_symbols(symbols, folder / "phones.txt")
    write_symbols(words, folder / "words.txt")
    (folder / "topo").write_bytes(topology.text().encode())
    for name, value in {
        "oov.txt": oov,
        "oov.int": word_ids[oov],
        "phones/wdisambig.txt": "#0",
        "phones/wdisambig_words.int": word_ids["#0"],
        "phones/wdisambig_phones.int": backoff,
    }.items():
        write_lines(folder / name, [value])
    pause = [units.find(units.silence)] if units.silence else []
    _write_phone_lists(folder / "phones", units, ids, [symbols[unit] for unit in pause], disambiguation)

    rows = [(0, tuple(pause))] * len(pause)
    rows += [(word_ids[word], spelling) for (word, _), spelling in zip(entries, spellings, strict=True)]
    for suffix, word_name, unit_name in ("txt", words, symbols), ("int", _numerals(words), _numerals(symbols)):
        lines = (" ".join([word_name[word]] * 2 + [unit_name[unit] for unit in spelling]) for word, spelling in rows)
        write_lines(folder / f"phones/align_lexicon.{suffix}", lines)

    outputs = np.array([word_ids[word] for word, _ in entries])
    costs = -np.log(np.maximum([way.probability for _, way in entries], 1e-30))
    marked = [
        (*spelling, backoff + mark) if mark else spelling for spelling, mark in zip(spellings, marks, strict=True)
    ]
    (folder / "L.fst").write_bytes(lexicon_fst(spellings, outputs, costs, pause))
    (folder / "L_disambig.fst").write_bytes(
        lexicon_fst(marked, outputs, costs, pause and [*pause, len(symbols) - 1], (backoff, word_ids["#0"]))
    )


def _entries(lexicon: Lexicon, units: Units) -> tuple[str, list[tuple[str, Pronunciation]]]:
    """The word that stands for missing ones, and every entry that Kaldi can have."""
    if reserved := [word for word in _RESERVED_WORDS if word in lexicon.entries]:
        logger.warning("lang/ has no pronunciation for %s, which Kaldi reserves", some(reserved))
    entries = [(word, way) for word, way in lexicon.pairs() if word not in _RESERVED_WORDS]
    if silent := [word for word, way in entries if not way.phones]:
        raise AsrmapError(f"Kaldi cannot hold words with no phones: {some(silent)}; give them the silence phone")
    usual = (word for word in (lexicon.unknown_word, _UNKNOWN_WORD, "<UNK>") if word and word in lexicon.entries)
    oov = next(usual, _UNKNOWN_WORD)
    if oov not in lexicon.entries:
        entries.append((oov, Pronunciation((units.unknown or units.silence or units.phones[0],))))
    return oov, entries


def _spellings(ways: Sequence[Pronunciation], units: Units) -> list[tuple[int, ...]]:
    """`Units.of_word`, by table, as a lexicon may have a million phones."""
    begin, end, inside, single = ({phone: units.find(phone, at) for phone in units.phones} for at in WORD_POSITIONS)
    return [
        (begin[way.phones[0]], *map(inside.__getitem__, way.phones[1:-1]), end[way.phones[-1]])
        if len(way.phones) > 1
        else (single[way.phones[0]],)
        for way in ways
    ]


def _numerals(items: Sequence[str]) -> list[str]:
    return list(map(str, range(len(items))))


def _write_phone_lists(
    folder: Path, units: Units, ids: Mapping[str, int], pause: list[str], disambiguation: list[str]
) -> None:
    def write(name: str, rows: list[list[str]], before: str = "", after: Sequence[str] = ()) -> None:
        for suffix, show in ("txt", str), ("int", lambda symbol: str(ids[symbol])):
            lines = (" ".join([*map(show, row), *after[n : n + 1]]) for n, row in enumerate(rows))
            write_lines(folder / f"{name}.{suffix}", (before + line for line in lines))

    position = {symbol: symbol.removeprefix(units.phone_of[number]) for symbol, number in units.numbers.items()}
    quiet = [symbol for symbol, number in units.numbers.items() if units.phone_of[number] in units.non_speech]
    speech = [symbol for symbol in units.numbers if symbol not in quiet]
    lists = {
        "silence": quiet,
        "context_indep": quiet,
        "nonsilence": speech,
        "optional_silence": pause,
        "disambig": disambiguation,
    }
    for name, symbols in lists.items():
        write(name, [[symbol] for symbol in symbols])
        write_lines(folder / f"{name}.csl", [":".join(str(ids[symbol]) for symbol in symbols)])
    sets = [[units.symbols[unit] for unit in found] for found in units.of_phone.values()]
    write("sets", sets)
    write("roots", sets, "shared split ")
    questions = [[name for name in group if position[name] == at] for group in (speech, quiet) for at in _BOUNDARIES]
    write("extra_questions", list(filter(None, questions)))
    if units.positional:
        write("word_boundary", [[symbol] for symbol in position], after=[_BOUNDARIES[at] for at in position.values()])
