"""Counting and re-estimating transition probabilities."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from asrmap.arrays import Floats
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.path import Path
from asrmap.hmm.topology import Hmm, Topology, padded_transitions
from asrmap.hmm.tying import ListTying, StepTransitions, TreeTying, Tying

FLOOR = 0.01  # of an arc that exists, as in Kaldi


def count_transitions(model: AcousticModel, paths: Sequence[Path]) -> Floats:
    """(states, S, S + 2): how often each state, at each step, went to each place in the layout of `HmmBatch`."""
    tying = model.tying
    topologies = tying.topologies if isinstance(tying, TreeTying) else [hmm.topology for hmm in tying.hmms]
    steps = max(len(topology) for topology in topologies if topology)
    shape = model.state_count, steps, steps + 2
    states, taken = np.concatenate([path.states for path in paths]), np.concatenate([path.steps for path in paths])
    following = np.append(taken[1:] + 1, 0)
    following[np.concatenate([np.diff(path.edges) for path in paths]).cumsum() - 1] = steps + 1
    cells = np.ravel_multi_index((states, taken, following), shape)
    return np.bincount(cells, minlength=np.prod(shape)).reshape(shape).astype(float)


def step_transitions(tying: TreeTying) -> StepTransitions:
    """A row for every unit, step and state that the tree can give."""
    if tying.trained:
        return tying.trained
    units = range(len(tying.topologies))
    rows = [
        (unit, step, state) for unit in units for step, found in enumerate(tying.step_states(unit)) for state in found
    ]
    keys = np.array(rows)
    return StepTransitions(keys, padded_transitions(tying.topologies)[keys[:, 0], keys[:, 1] + 1])


def update_transitions(tying: Tying, counts: Floats, prior_count: float) -> Tying:
    """New probabilities, for which the present ones are worth `prior_count` frames. No arc comes or goes."""
    if isinstance(tying, TreeTying):
        keys, rows = step_transitions(tying)
        return replace(
            tying, trained=StepTransitions(keys, _estimate(rows, counts[keys[:, 2], keys[:, 1]], prior_count))
        )
    return _update_listed(tying, counts, prior_count)


def _update_listed(tying: ListTying, counts: Floats, prior_count: float) -> ListTying:
    users: dict[Topology, set[tuple[int, int]]] = {}
    for topology, states in tying.hmms:
        users.setdefault(topology, set()).update(enumerate(states))
    updated = {}
    for topology, places in users.items():
        seen = np.zeros((len(topology), counts.shape[2]))
        for step, state in places:
            seen[step] += counts[state, step]
        matrix = topology.transitions.copy()
        matrix[1:-1] = _estimate(matrix[1:-1], seen[:, [*range(len(topology) + 1), -1]], prior_count)
        updated[topology] = replace(topology, transitions=matrix)
    return replace(tying, hmms=tuple(Hmm(updated[topology], states) for topology, states in tying.hmms))


def _estimate(rows: Floats, counts: Floats, prior_count: float) -> Floats:
    counts = counts * (rows > 0)
    mixed = counts + prior_count * rows
    mixed = np.maximum(mixed / np.maximum(mixed.sum(axis=1, keepdims=True), 1e-10), FLOOR * (rows > 0))
    return np.where(counts.any(axis=1, keepdims=True), mixed / mixed.sum(axis=1, keepdims=True), rows)
