"""`final.mdl` with its `tree`, `final.alimdl` and `final.occs`: the part that Kaldi and MFA have in common."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from asrmap.arrays import Floats
from asrmap.errors import AsrmapError, InputError, some
from asrmap.formats.kaldi.fitting import fit_for_kaldi, with_states
from asrmap.formats.kaldi.gaussians import pack_bank, read_bank
from asrmap.formats.kaldi.stream import BINARY, Reader, pack, pack_array
from asrmap.formats.kaldi.symbols import write_symbols
from asrmap.formats.kaldi.transitions import TransitionModel, read_transitions, transitions_of
from asrmap.formats.kaldi.tree import MONOPHONE, Window, pack_tree, reachable_states, read_tree
from asrmap.gmm.mixture import MixtureBank
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.topology import Topology
from asrmap.hmm.tree import CENTRE, CLASS, Node, Table
from asrmap.hmm.tying import StepTransitions, TreeTying
from asrmap.hmm.units import Units
from asrmap.signal.front_end import FrontEnd

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class KaldiSource:
    """`model.native["kaldi"]`: the files' own layout, which holds for as long as the model has this very tying."""

    tying: TreeTying
    transitions: TransitionModel
    window: Window = MONOPHONE


def read_mdl(file: Path) -> tuple[AcousticModel, TreeTying]:
    """A model with numbers for phone names and no front end, and its tying."""
    reader = Reader(file)
    transitions = read_transitions(reader)
    bank = read_bank(reader)
    if (highest := transitions.tuples[:, 2:].max()) >= len(bank):
        raise InputError(file, f"its transitions use state {highest}, and it has only {len(bank)}; the file is damaged")
    topologies, trained = transitions.topology.topologies(), transitions.step_transitions()
    if (tree_file := file.with_name("tree")).exists():
        tree, window = read_tree(tree_file)
        try:
            reached = reachable_states(tree, topologies)
        except AsrmapError as error:
            raise InputError(tree_file, str(error)) from None
        if not np.array_equal(reached, trained.keys):
            raise InputError(tree_file, f"does not belong to {file.name}: their states differ; copy both from one run")
    else:
        tree, window = _monophone_tree(topologies, trained, tree_file), MONOPHONE
    tying = TreeTying(topologies, tree, trained)
    return AcousticModel(
        Units(tuple(str(unit) if topology else "" for unit, topology in enumerate(topologies))),
        tying,
        (bank,),
        FrontEnd(),
        occupancies=_read_occupancies(file.with_suffix(".occs"), bank),
        unadapted=_read_unadapted(file.with_suffix(".alimdl"), bank) if file.suffix != ".alimdl" else None,
        native={"kaldi": KaldiSource(tying, transitions, window)},
    ), tying


def kaldi_form(model: AcousticModel) -> tuple[AcousticModel, KaldiSource]:
    """The model as its Kaldi files have it, and their layout."""
    source = model.native.get("kaldi")
    source = source if isinstance(source, KaldiSource) else None
    model, tying = fit_for_kaldi(model)
    if not source or source.tying is not tying:
        _refuse_incomplete(model, tying)
        transitions = transitions_of(tying, source.transitions.topology if source else None)
        source = KaldiSource(tying, transitions, source.window if source else MONOPHONE)
    if (used := source.transitions.tuples[:, 2:].max() + 1) < model.state_count:
        model = with_states(model, np.arange(used))  # Kaldi's decoders refuse states past the last one in use
    return replace(model, native={**model.native, "kaldi": source}), source


def write_mdl(model: AcousticModel, folder: Path) -> tuple[AcousticModel, KaldiSource]:
    """Write the model's own files and `phones.txt`. Returns what `kaldi_form` does."""
    model, source = kaldi_form(model)
    head = pack(BINARY, source.transitions.packed())
    (folder / "final.mdl").write_bytes(head + pack_bank(model.bank))
    if model.unadapted:
        (folder / "final.alimdl").write_bytes(head + pack_bank(model.unadapted))
    (folder / "tree").write_bytes(pack_tree(source.tying.tree, source.window))
    counts = np.ones(model.state_count) if model.occupancies is None else model.occupancies
    (folder / "final.occs").write_bytes(pack(BINARY, pack_array(counts)))
    write_symbols(model.units.symbols, folder / "phones.txt")
    return model, source


def _refuse_incomplete(model: AcousticModel, tying: TreeTying) -> None:
    have = set(map(tuple, reachable_states(tying.tree, tying.topologies)[:, :2].tolist()))
    lacking = [
        model.units.symbols[unit]
        for unit, topology in enumerate(tying.topologies)
        if topology
        and not (
            all((unit, step) in have for step in range(len(topology)))
            and topology.transitions[:-1].any(axis=1).all()
            and topology.transitions[:, -1].any()
        )
    ]
    if lacking:
        raise AsrmapError(f"Kaldi cannot hold phones that lack a state or have no way out of one: {some(lacking)}")


def _monophone_tree(topologies: tuple[Topology | None, ...], trained: StepTransitions, missing: Path) -> Node:
    states: dict[int, dict[int, int]] = {}
    for unit, step, state in trained.keys.tolist():
        topology = topologies[unit]
        if topology and states.setdefault(unit, {}).setdefault(topology.classes[step], state) != state:
            raise InputError(missing, "is missing, and the model's states depend on context; copy it beside the model")
    tables = {unit: Table(CLASS, tuple(map(found.get, range(max(found) + 1)))) for unit, found in states.items()}
    return Table(CENTRE, tuple(map(tables.get, range(len(topologies)))))


def _read_occupancies(file: Path, bank: MixtureBank) -> Floats | None:
    if not file.exists():
        return None
    counts = Reader(file).vector()
    if len(counts) != len(bank) or not (np.isfinite(counts) & (counts >= 0)).all():
        logger.warning("%s: ignored, since it does not hold a count for each of the model's %d states", file, len(bank))
        return None
    return None if (counts == 1).all() else counts.astype(np.float64)  # ones are written where counts are unknown


def _read_unadapted(file: Path, adapted: MixtureBank) -> MixtureBank | None:
    if not file.exists():
        return None
    reader = Reader(file)
    read_transitions(reader)
    bank = read_bank(reader)
    if (len(bank), bank.dimension) != (len(adapted), adapted.dimension):
        raise InputError(file, "does not have the states of the model beside it; copy both from one run")
    return bank
