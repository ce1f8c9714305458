"""A Kaldi `exp` directory."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from asrmap.formats.kaldi.model import KaldiSource, read_mdl, write_mdl
from asrmap.formats.kaldi.notes import with_notes, write_notes
from asrmap.formats.kaldi.options import read_front_end, write_front_end
from asrmap.formats.kaldi.symbols import guess_roles, named_units, read_symbols, with_roles
from asrmap.formats.text import read_text
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.topology import Topology
from asrmap.hmm.units import Units

logger = logging.getLogger(__name__)

_LANG_PLACES = ("lang", "graph", "../lang", "../data/lang", "../../data/lang", "../../lang", "../../../data/lang")


def read_kaldi_model(file: Path) -> AcousticModel:
    """The model in an `.mdl` file, with what lies beside it."""
    model, tying = read_mdl(file)
    units = read_units(file.parent, tying.topologies)
    if not units:
        logger.warning("%s: no phones.txt beside the model, so its phones are known by number", file.parent)
        units = guess_roles(model.units, tying.topologies)
    return with_notes(replace(model, units=units, front_end=read_front_end(file.parent)), file.parent)


def write_kaldi_model(model: AcousticModel, folder: Path) -> tuple[AcousticModel, KaldiSource]:
    """Returns the model as it was written, and the files' layout."""
    model, source = write_mdl(model, folder)
    (folder / "topo").write_bytes(source.transitions.topology.text().encode())
    write_front_end(model.front_end, folder)
    write_notes(model, source.tying, folder)
    return model, source


def read_units(folder: Path, topologies: Sequence[Topology | None]) -> Units | None:
    """Names from `phones.txt`, and roles from a `lang/` nearby that has the same phones."""
    own = folder / "phones.txt"
    units = named_units(read_symbols(own), topologies, own) if own.exists() else None
    used = {unit for unit, topology in enumerate(topologies) if topology}
    for lang in (Path(os.path.normpath(folder / place)) for place in _LANG_PLACES):
        if (table := lang / "phones.txt").is_file():
            symbols = read_symbols(table)
            if used == {unit for unit, name in symbols.items() if unit and not name.startswith("#")}:
                theirs = named_units(symbols, topologies, table)
                if units is None or theirs.symbols == units.symbols:
                    return with_lang_roles(theirs, lang)
    return units


def with_lang_roles(units: Units, lang: Path) -> Units:
    """The silence lists of a `lang/`, and the phone of its out-of-vocabulary word."""

    def listed(name: str) -> list[str]:
        return read_text(lang / name).split() if (lang / name).exists() else []

    quiet = listed("phones/silence.txt") or units.non_speech
    silence = next(iter(listed("phones/optional_silence.txt")), units.silence)
    unknown, entries = units.unknown, lang / "phones/align_lexicon.txt"
    if (word := listed("oov.txt")) and entries.exists():
        lines = (line.split() for line in read_text(entries).split("\n") if word[0] in line)
        unknown = next((row[2] for row in lines if len(row) == 3 and row[0] == word[0] and row[2] in quiet), unknown)
    return with_roles(units, silence, unknown, quiet)
