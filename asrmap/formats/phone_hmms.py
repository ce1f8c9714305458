"""One phone's HMM with its own mixtures: the form in which HMM libraries hold a model."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats, offsets_of
from asrmap.errors import UsageError, some
from asrmap.formats.htk.pauses import units_with_pauses
from asrmap.gmm.mixture import Mixture, MixtureBank
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.topology import Hmm, Topology
from asrmap.hmm.tying import TreeTying
from asrmap.hmm.units import NO_UNIT
from asrmap.signal.front_end import FrontEnd


class PhoneHmm(NamedTuple):
    """`transitions` is laid out as in `Topology`, and there is a mixture for each step."""

    transitions: Floats
    mixtures: list[Mixture]


def phone_hmm(model: AcousticModel, phone: str, left: str | None, right: str | None) -> PhoneHmm:
    """Each name is a phone, or a unit such as `a_B`."""
    units = model.units
    try:
        numbers = [NO_UNIT if name is None else units.find(name) for name in (phone, left, right)]
    except KeyError as error:
        raise UsageError(f"the model has no phone {error}; it has {some(units.phones)}") from None
    topology, states = model.hmm(*numbers)
    return PhoneHmm(topology.transitions, [model.bank[state] for state in states])


def transition_matrix(starts: Floats, moves: Floats, ends: Floats) -> Floats:
    matrix = np.pad(moves.astype(np.float64), 1)
    matrix[0, 1:-1], matrix[1:-1, -1] = starts, ends
    return matrix


def model_of(hmms: Mapping[str, PhoneHmm], front_end: FrontEnd | None) -> AcousticModel:
    mixtures = [mixture for hmm in hmms.values() for mixture in hmm.mixtures]
    if len(dimensions := {mixture.dimension for mixture in mixtures}) != 1:
        raise UsageError(f"expected one or more HMMs of one dimension, got dimensions {sorted(dimensions)}")
    firsts = offsets_of([len(hmm.mixtures) for hmm in hmms.values()]).tolist()
    own = [Hmm(Topology.of(hmm.transitions), tuple(range(*firsts[n : n + 2]))) for n, hmm in enumerate(hmms.values())]
    tying, bank = TreeTying.monophone([None, *own]), MixtureBank.of(mixtures)
    return AcousticModel(units_with_pauses(list(hmms)), tying, (bank,), front_end or FrontEnd(), grammar_scale=1.0)
