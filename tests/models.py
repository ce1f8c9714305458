"""Small random models, and speech sampled from them."""

import numpy as np

from asrmap.gmm.mixture import Mixture, MixtureBank
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.topology import Topology
from asrmap.hmm.tree import CENTRE, CLASS, LEFT, RIGHT, Split, Table
from asrmap.hmm.tying import TreeTying
from asrmap.hmm.units import Units
from asrmap.signal.front_end import FrontEnd


def random_mixture(rng, size, dimension, full=False, spread=2.0):
    covariances = rng.uniform(0.5, 2, (size, dimension))
    if full:
        factors = rng.normal(size=(size, dimension, dimension))
        covariances = factors @ factors.transpose(0, 2, 1) / dimension + np.eye(dimension)
    return Mixture(rng.dirichlet(np.full(size, 3.0)), rng.normal(0, spread, (size, dimension)), covariances)


def random_model(rng, phones="abc", *, steps=2, triphone=True, dimension=4, positional=False):
    units = Units.for_phones(phones, positional=positional)
    states = iter(range(10**6))

    def subtree(keys):
        if not keys:
            return next(states)
        members = frozenset(np.flatnonzero(rng.random(len(units)) < 0.5).tolist())
        return Split(keys[0], members, subtree(keys[1:]), subtree(keys[1:]))

    keys = [LEFT, RIGHT] if triphone else []
    of_phone = {phone: Table(CLASS, tuple(subtree(keys) for _ in range(steps))) for phone in units.phones}
    tree = Table(CENTRE, tuple(of_phone.get(phone) for phone in units.phone_of))
    topologies = (None, *(Topology.left_to_right(steps, rng.uniform(0.3, 0.8)) for _ in units.symbols[1:]))
    bank = MixtureBank.of([random_mixture(rng, rng.integers(1, 7), dimension) for _ in range(next(states))])
    return AcousticModel(units, TreeTying(topologies, tree), (bank,), FrontEnd())
