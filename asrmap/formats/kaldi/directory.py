"""A Kaldi `exp` directory."""

import logging
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from asrmap.formats.kaldi.model import KaldiSource, read_mdl, write_mdl
from asrmap.formats.kaldi.notes import with_notes, write_notes
from asrmap.formats.kaldi.options import read_front_end, write_front_end
from asrmap.formats.kaldi.symbols import guess_roles, named_units, read_symbols, with_lang_roles
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.topology import Topology
from asrmap.hmm.units import Units
from asrmap.signal.front_end import FrontEnd

logger = logging.getLogger(__name__)

_NOT_A_PHONE = re.compile(r"#\d+|#nonterm.*")
_LANG_PLACES = ("lang", "graph", "../lang", "../data/lang", "../../data/lang", "../../lang", "../../../data/lang")


def read_kaldi_model(file: Path) -> AcousticModel:
    """The model in an `.mdl` file, with what lies beside it."""
    model, tying = read_mdl(file)
    units = read_units(file.parent, tying.topologies)
    if not units:
        logger.warning("%s: no phones.txt beside the model, so its phones are known by number", file.parent)
        units = guess_roles(model.units, tying.topologies)
    front_end = read_front_end(file.parent, model.dimension)
    if front_end.analysis and not _gives(front_end, front_end.analysis.dimension, model.dimension):
        logger.warning(
            "%s: its feature options do not give the model's %d dimensions, so they are ignored; "
            "check mfcc.conf, delta_opts, splice_opts and final.mat",
            file.parent,
            model.dimension,
        )
        front_end = replace(front_end, analysis=None)
    return with_notes(replace(model, units=units, front_end=front_end), file.parent)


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
    for lang in (Path(os.path.normpath(folder.absolute() / place)) for place in _LANG_PLACES):
        if (table := lang / "phones.txt").is_file():
            symbols = read_symbols(table)
            if used == {unit for unit, name in symbols.items() if unit and not _NOT_A_PHONE.fullmatch(name)}:
                if units is None:
                    return with_lang_roles(named_units(symbols, topologies, table), lang)
                if all(symbols[unit] == units.symbols[unit] for unit in used):
                    return with_lang_roles(units, lang)
    return units


def _gives(front_end: FrontEnd, analysed: int, dimension: int) -> bool:
    width = analysed * (1 + front_end.delta_order) * (1 + sum(front_end.splice))
    if front_end.transform is None:
        return width == dimension
    return front_end.transform.shape in ((dimension, width), (dimension, width + 1))
