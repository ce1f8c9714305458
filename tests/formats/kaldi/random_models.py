"""Seeded random models, and a comparison of two models by what they answer."""

from itertools import product

import numpy as np

from asrmap.gmm.mixture import Mixture, MixtureBank
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.topology import Topology, padded_transitions
from asrmap.hmm.tree import CENTRE, CLASS, LEFT, RIGHT, Split, Table
from asrmap.hmm.tying import StepTransitions, TreeTying
from asrmap.hmm.units import Units
from asrmap.signal.front_end import FrontEnd
from asrmap.signal.kaldi_features import KaldiAnalysis


def random_bank(rng, states, dimension=9):
    sizes = rng.integers(1, 4, states)
    shapes = [(size, dimension) for size in sizes]
    return MixtureBank.of(
        [Mixture(rng.dirichlet(np.ones(s[0])), rng.normal(size=s), rng.uniform(0.5, 2, s)) for s in shapes]
    )


def random_topology(rng, steps):
    """Left to right, with random skips, backward arcs and further entries."""
    matrix = Topology.left_to_right(steps).transitions
    matrix[:-1, 1:] += rng.random((steps + 1, steps + 1)) * (rng.random((steps + 1, steps + 1)) < 0.25)
    matrix[0, -1] = 0
    matrix[:-1] /= matrix[:-1].sum(axis=1, keepdims=True)
    return Topology.of(matrix)


def random_model(seed):
    """Positional phones share their subtrees. Trained rows have zeros, and arcs that the topology lacks."""
    rng = np.random.default_rng(seed)
    units = Units.for_phones(["a", "ʃ", "t"], positional=bool(seed % 2))
    sides = [[], [LEFT], [LEFT, RIGHT]][seed % 3]
    numbers = iter(range(10_000))

    def subtree(depth):
        if not sides or not depth:
            return next(numbers)
        members = frozenset(np.flatnonzero(rng.random(len(units)) < 0.5).tolist())
        return Split(int(rng.choice(sides)), members, subtree(depth - 1), subtree(rng.integers(depth)))

    shapes = {phone: random_topology(rng, rng.integers(1, 5)) for phone in units.phones}
    trees = {phone: Table(CLASS, tuple(subtree(2) for _ in shape.classes)) for phone, shape in shapes.items()}
    tying = TreeTying(tuple(map(shapes.get, units.phone_of)), Table(CENTRE, tuple(map(trees.get, units.phone_of))))
    if seed % 4 > 1:
        places = [(unit, *each) for unit in units.numbers.values() for each in enumerate(tying.step_states(unit))]
        keys = np.array([(unit, step, state) for unit, step, states in places for state in states])[::2]
        rows = padded_transitions(tying.topologies)[keys[:, 0], keys[:, 1] + 1]
        rows *= rng.uniform(0.1, 1, rows.shape)
        rows[np.arange(len(rows)), keys[:, 1] + 1] *= rng.random(len(rows)) < 0.7
        rows[::3, -1] += 0.1
        rows /= rows.sum(axis=1, keepdims=True)
        tying = TreeTying(tying.topologies, tying.tree, StepTransitions(keys, rows))
    count = next(numbers)
    return AcousticModel(
        units,
        tying,
        (random_bank(rng, count),),
        FrontEnd(KaldiAnalysis(num_ceps=3), "mean", delta_order=2),
        occupancies=rng.integers(2, 99, count).astype(float) if seed % 2 else None,
        unadapted=random_bank(rng, count) if seed % 5 == 0 else None,
        ipa={"t": "t̪"} if seed % 3 else {},
    )


def assert_same_bank(first, second):
    np.testing.assert_array_equal(first.offsets, second.offsets)
    for name in "weights", "means", "covariances":
        np.testing.assert_allclose(getattr(first.components, name), getattr(second.components, name), 1e-5, 1e-6)


def assert_same_model(first, second):
    assert first.units == second.units
    assert not first.front_end.differences(second.front_end)
    assert first.ipa == second.ipa
    assert_same_bank(first.bank, second.bank)
    assert bool(first.unadapted) == bool(second.unadapted)
    if first.unadapted:
        assert_same_bank(first.unadapted, second.unadapted)
    np.testing.assert_array_equal(first.occupancies, second.occupancies)
    centres = list(first.units.numbers.values())
    neighbours = [0, *centres][:: 1 + len(centres) // 12]
    contexts = np.array(list(product(neighbours, centres, neighbours))).T
    ours, theirs = first.tying.lookup(*contexts), second.tying.lookup(*contexts)
    np.testing.assert_array_equal(ours.states, theirs.states)
    assert np.array_equal(ours.transitions > 0, theirs.transitions > 0)
    assert np.allclose(ours.transitions, theirs.transitions, atol=1e-5)
