"""Bring any model into the shape that Kaldi can hold, with the same state likelihoods, or refuse it by name."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from asrmap.arrays import Floats, Ints
from asrmap.errors import AsrmapError, some
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.topology import Hmm, Topology, padded_transitions
from asrmap.hmm.tree import CENTRE, CLASS, LEFT, RIGHT, Node, Split, Table
from asrmap.hmm.tying import ListTying, StepTransitions, TreeTying
from asrmap.hmm.units import NO_UNIT, WORD_POSITIONS, Units


def fit_for_kaldi(model: AcousticModel) -> tuple[AcousticModel, TreeTying]:
    """The model with a tree and no tee, and that tree's tying. A model that fits already is returned as it is."""
    _refuse_what_kaldi_lacks(model)
    tying = model.tying
    if isinstance(tying, ListTying):
        model, tying = _with_tree(model, tying)
    tees = [unit for unit, topology in enumerate(tying.topologies) if topology and topology.is_tee]
    if spoken := [model.units.symbols[unit] for unit in tees if not _is_pause(model.units, unit)]:
        raise AsrmapError(
            f"Kaldi cannot hold a speech phone that takes no time (a tee model): {some(spoken)}; "
            "remove its arc from entry to exit, or use --format htk"
        )
    if tees:
        tying = replace(tying, topologies=tuple(each and _without_tee(each) for each in tying.topologies))
        units = replace(model.units, silence=model.units.silence or model.units.phone_of[tees[0]])
        model = replace(model, units=units, tying=tying)
    symbols = tuple(name if each else "" for name, each in zip(model.units.symbols, tying.topologies, strict=False))
    return (
        model if symbols == model.units.symbols else replace(model, units=replace(model.units, symbols=symbols))
    ), tying


def tee_phones(model: AcousticModel) -> set[str]:
    """The pauses that can take no time. In Kaldi the optional silence does their work."""
    pauses = [unit for unit in model.units.numbers.values() if _is_pause(model.units, unit)]
    return {model.units.phone_of[unit] for unit in pauses if model.hmm(unit).topology.is_tee}


def _is_pause(units: Units, unit: int) -> bool:
    return units.phone_of[unit] in units.non_speech


def _refuse_what_kaldi_lacks(model: AcousticModel) -> None:
    if len(model.streams) > 1:
        lacking = f"streams (this model has {len(model.streams)})"
    elif model.stream_weights is not None and (model.stream_weights != 1).any():
        lacking = "stream weights"
    elif model.bank.components.is_full:
        lacking = "full covariances"
    else:
        return
    raise AsrmapError(f"Kaldi and MFA models cannot hold {lacking}; use --format htk")


def _without_tee(topology: Topology) -> Topology:
    if not topology.is_tee:
        return topology
    matrix = topology.transitions.copy()
    matrix[0, -1] = 0
    matrix[0] /= matrix[0].sum()
    return replace(topology, transitions=matrix)


def _with_tree(model: AcousticModel, listed: ListTying) -> tuple[AcousticModel, TreeTying]:
    """A tree that answers as the list does in every context.

    Word-internal contexts become word-position units. Kaldi keys transitions by unit, step and state, so a state
    is copied where one unit uses it at one step with different transitions.
    """
    old = model.units
    marked = listed.word_internal and listed.context_dependent
    units = _with_positions(old) if marked and not old.positional else old
    origin = [old.numbers.get(name) or old.numbers.get(name[:-2], NO_UNIT) for name in units.symbols]
    # What a neighbour looks like. A transparent pause that takes time hides the next word, as silence does.
    pause = NO_UNIT if listed.word_internal or not old.silence else old.find(old.silence)
    seen_as = np.array([pause if unit in listed.transparent else unit for unit in origin])
    copies = list(range(model.state_count))
    step_rows: dict[tuple[int, int, int], Floats] = {}
    topologies: list[Topology | None] = []
    subtrees: list[Node] = []
    for unit, source in enumerate(origin):
        if not source or listed.index(NO_UNIT, source, NO_UNIT) < 0:
            topologies.append(None)
            subtrees.append(None)
            continue
        position = units.symbols[unit].removeprefix(units.phone_of[unit])
        free = listed.context_dependent and source not in listed.transparent
        left = seen_as * (free and (not marked or position in ("_I", "_E")))
        right = seen_as * (free and (not marked or position in ("_I", "_B")))
        (lefts, row_of), (rights, column_of) = (np.unique(side, return_inverse=True) for side in (left, right))
        grid = np.array([[listed.index(a, source, b) for b in rights.tolist()] for a in lefts.tolist()])
        used, which = np.unique(grid, return_inverse=True)
        hmms = [listed.hmms[index] for index in used]
        topologies.append(_common_topology(hmms, units.phone_of[unit]))
        steps = []
        for step in range(len(hmms[0].states)):
            states, rows = _step_states(hmms, step, copies)
            step_rows |= {(unit, step, state): row for state, row in rows.items()}
            steps.append(_grid_tree(states[which.reshape(grid.shape)], row_of, column_of))
        subtrees.append(Table(CLASS, tuple(steps)))
    keys = sorted(step_rows)
    padded = np.zeros((len(keys), padded_transitions(topologies).shape[-1]))
    for target, row in zip(padded, map(step_rows.__getitem__, keys), strict=True):
        target[: len(row) - 1], target[-1] = row[:-1], row[-1]
    tying = TreeTying(tuple(topologies), Table(CENTRE, tuple(subtrees)), StepTransitions(np.array(keys), padded))
    return replace(with_states(model, np.array(copies)), units=units, tying=tying), tying


def with_states(model: AcousticModel, states: Ints) -> AcousticModel:
    """The model with these states in place of its own. The caller sees to the tying."""
    return replace(
        model,
        streams=(model.bank.take(states),),
        stream_weights=None,
        unadapted=model.unadapted and model.unadapted.take(states),
        occupancies=None if model.occupancies is None else model.occupancies[states],
    )


def _with_positions(units: Units) -> Units:
    quiet = [phone for phone in units.phones if phone in units.non_speech]
    symbols = [phone + mark for phone in quiet for mark in ("", *WORD_POSITIONS)]
    symbols += [phone + mark for phone in units.speech_phones for mark in WORD_POSITIONS]
    return replace(units, symbols=("", *symbols))


def _common_topology(hmms: Sequence[Hmm], phone: str) -> Topology:
    entry = hmms[0].topology.transitions[0]
    if not all(np.array_equal(hmm.topology.transitions[0], entry) for hmm in hmms):
        raise AsrmapError(
            f"Kaldi cannot hold a phone whose number of states or entry probabilities depend on its context: {phone}; "
            "use --format htk"
        )
    return Topology.of(hmms[0].topology.transitions)


def _step_states(hmms: Sequence[Hmm], step: int, copies: list[int]) -> tuple[Ints, dict[int, Floats]]:
    """Each HMM's state at a step, and each such state's transitions. New copies are added to `copies`."""
    rows: dict[int, Floats] = {}
    chosen: dict[tuple[int, bytes], int] = {}
    states = []
    for hmm in hmms:
        state, row = hmm.states[step], hmm.topology.transitions[step + 1]
        if (key := (state, row.tobytes())) not in chosen:
            if state in rows:
                copies.append(state)
                state = len(copies) - 1
            chosen[key], rows[state] = state, row
        states.append(chosen[key])
    return np.array(states), rows


def _grid_tree(states: Ints, row_of: Ints, column_of: Ints) -> Node:
    """A tree that gives `states[row_of[left], column_of[right]]`."""

    def by_right(row: Ints) -> Node:
        distinct, group = np.unique(row, return_inverse=True)
        return _choice(RIGHT, group[column_of], [partial(int, state) for state in distinct])

    rows, group = np.unique(states, axis=0, return_inverse=True)
    return _choice(LEFT, group.ravel()[row_of], [partial(by_right, row) for row in rows])


def _choice(key: int, group_of: Ints, answers: Sequence[Callable[[], Node]]) -> Node:
    """Questions that lead each unit to the answer of its group. They name the smaller side, to keep the file short."""

    def among(groups: list[int]) -> Node:
        if len(groups) == 1:
            return answers[groups[0]]()
        cut = max(1, int(np.searchsorted(np.cumsum(sizes[groups]), sizes[groups].sum() / 2, side="right")))
        return Split(
            key, frozenset().union(*(members[g] for g in groups[:cut])), among(groups[:cut]), among(groups[cut:])
        )

    sizes = np.bincount(group_of)
    members = [np.flatnonzero(group_of == group).tolist() for group in range(len(answers))]
    return among(np.argsort(sizes, kind="stable").tolist())
