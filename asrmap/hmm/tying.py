"""From a unit between its neighbours to an HMM: by a decision tree, or by a list."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from asrmap.arrays import Floats, Ints
from asrmap.hmm.topology import Hmm, HmmBatch, Topology, padded_rows, padded_transitions
from asrmap.hmm.tree import CENTRE, CLASS, LEFT, RIGHT, Node, Split, Table, leaves, restrict, walk
from asrmap.hmm.units import NO_UNIT

if TYPE_CHECKING:
    from asrmap.hmm.flat_tree import FlatTree


class StepTransitions(NamedTuple):
    """Transition probabilities that depend on the state as well as on the unit and step, as Kaldi's do.

    `keys` is (N, 3): unit, step and state, sorted. `rows` is (N, S + 2), in the layout of `HmmBatch`.
    """

    keys: Ints
    rows: Floats


def distinct_triphones(left: Ints, centre: Ints, right: Ints, unit_count: int) -> tuple[tuple[Ints, ...], Ints]:
    """The left, centre and right units of the distinct triphones, in order, and each row's place among them."""
    shape = (unit_count,) * 3
    codes, place = np.unique(np.ravel_multi_index((left, centre, right), shape), return_inverse=True)
    return np.unravel_index(codes, shape), place


def step_codes(units: Ints, steps: Ints, states: Ints) -> Ints:
    """One number for a unit, step and state, which sorts as they do."""
    return (units.astype(np.int64) << 40) + (steps.astype(np.int64) << 28) + states


@dataclass(frozen=True, eq=False)
class TreeTying:
    """A topology for each unit (None where the number is not in use), and a tree that gives each step its state.

    Contexts cross word boundaries. `trained` overrides the topologies' probabilities where it has a row.
    """

    topologies: tuple[Topology | None, ...]
    tree: Node
    trained: StepTransitions | None = None

    word_internal = False
    transparent = frozenset[int]()

    @staticmethod
    def monophone(hmms: Sequence[Hmm | None]) -> "TreeTying":
        """Tying with no context, from the HMM of each unit."""
        topologies = tuple(hmm and Topology.of(hmm.topology.transitions) for hmm in hmms)
        return TreeTying(topologies, Table(CENTRE, tuple(hmm and Table(CLASS, hmm.states) for hmm in hmms)))

    @cached_property
    def context_dependent(self) -> bool:
        return any(isinstance(node, Split | Table) and node.key in (LEFT, RIGHT) for node in walk(self.tree))

    @cached_property
    def _classes(self) -> Ints:
        return padded_rows([topology.classes if topology else () for topology in self.topologies])

    @cached_property
    def _transitions(self) -> Floats:
        return padded_transitions(self.topologies)

    @cached_property
    def _flat(self) -> "FlatTree":
        from asrmap.hmm.flat_tree import FlatTree  # reading a model needs no Numba

        return FlatTree.of(self.tree, max(len(self.topologies), int(self._classes.max()) + 1))

    @cached_property
    def _trained_codes(self) -> Ints:
        return step_codes(*self.trained.keys.T) if self.trained else np.zeros(0, np.int64)

    def states(self, left: Ints, centre: Ints, right: Ints) -> Ints:
        """(N, S): the states of each unit in its context, padded with -1. One that the model lacks is all -1."""
        return self._whole(centre, self._flat.answers(np.stack([left, centre, right], axis=1), self._classes))

    def _whole(self, centre: Ints, states: Ints) -> Ints:
        states[((states < 0) & (self._classes[centre] >= 0)).any(axis=1)] = -1
        return states

    def kinds(self, left: Ints, centre: Ints, right: Ints) -> Ints:
        """(N, any): rows that are equal only where the HMMs are."""
        return np.column_stack([centre, self.states(left, centre, right)])

    def lookup(self, left: Ints, centre: Ints, right: Ints) -> HmmBatch:
        """The HMM of each unit in its context."""
        return self._with_transitions(centre, self.states(left, centre, right))

    def hmm(self, left: int, unit: int, right: int) -> Hmm:
        known, centre = {LEFT: left, CENTRE: unit, RIGHT: right}, np.array([unit])
        found = [restrict(self.tree, known | {CLASS: n}) if n >= 0 else None for n in self._classes[unit].tolist()]
        states = np.array([[-1 if state is None else state for state in found]])
        return self._with_transitions(centre, self._whole(centre, states)).hmm(0)

    def _with_transitions(self, centre: Ints, states: Ints) -> HmmBatch:
        transitions = self._transitions[centre]
        if self.trained:
            item, step = np.nonzero(states >= 0)
            codes = step_codes(centre[item], step, states[item, step])
            row = np.searchsorted(self._trained_codes, codes).clip(max=len(self._trained_codes) - 1)
            known = self._trained_codes[row] == codes
            transitions[item[known], step[known] + 1] = self.trained.rows[row[known]]
        return HmmBatch(states, transitions)

    def step_states(self, unit: int) -> list[list[int]]:
        """For each step of a unit, the states that it has in any context."""
        topology, subtree = self.topologies[unit], restrict(self.tree, {CENTRE: unit})
        return [leaves(restrict(subtree, {CLASS: number})) for number in (topology.classes if topology else ())]


@dataclass(frozen=True, eq=False)
class ListTying:
    """Distinct HMMs, and the one that each (left, unit, right) uses, as in an HTK `tiedlist`.

    A context that is not listed falls back on one neighbour, then on none, then on the unit's commonest HMM.
    If `word_internal`, no context crosses a word boundary. `transparent` units, such as `sp`, have no
    context and are none: their neighbours see each other. The methods are those of `TreeTying`.
    """

    hmms: tuple[Hmm, ...]
    listed: Mapping[tuple[int, int, int], int]
    word_internal: bool = False
    transparent: frozenset[int] = frozenset()

    @cached_property
    def context_dependent(self) -> bool:
        return any(left or right for left, _, right in self.listed)

    @cached_property
    def _batch(self) -> HmmBatch:
        states = padded_rows([*(hmm.states for hmm in self.hmms), ()])
        return HmmBatch(states, padded_transitions([*(hmm.topology for hmm in self.hmms), None]))

    @cached_property
    def _of_unit(self) -> dict[int, list[int]]:
        """Each unit's HMMs, the commonest first."""
        uses: dict[int, dict[int, int]] = {}
        for (_, unit, _), index in self.listed.items():
            counts = uses.setdefault(unit, {})
            counts[index] = counts.get(index, 0) + 1
        return {unit: sorted(counts, key=counts.__getitem__, reverse=True) for unit, counts in uses.items()}

    def index(self, left: int, unit: int, right: int) -> int:
        """The place in `hmms` of a unit in its context, or -1 if the unit has none."""
        for key in (left, unit, right), (NO_UNIT, unit, right), (left, unit, NO_UNIT), (NO_UNIT, unit, NO_UNIT):
            if key in self.listed:
                return self.listed[key]
        return self._of_unit.get(unit, [-1])[0]

    def kinds(self, left: Ints, centre: Ints, right: Ints) -> Ints:
        return np.fromiter(map(self.index, left.tolist(), centre.tolist(), right.tolist()), np.int64)[:, None]

    def states(self, left: Ints, centre: Ints, right: Ints) -> Ints:
        return self._batch.states[self.kinds(left, centre, right)[:, 0]]

    def lookup(self, left: Ints, centre: Ints, right: Ints) -> HmmBatch:
        chosen = self.kinds(left, centre, right)[:, 0]
        return HmmBatch(self._batch.states[chosen], self._batch.transitions[chosen])

    def hmm(self, left: int, unit: int, right: int) -> Hmm:
        return self._batch.hmm(self.index(left, unit, right))

    def step_states(self, unit: int) -> list[list[int]]:
        """For each step of a unit, the states that it has in any context."""
        columns = self._batch.states[self._of_unit.get(unit, [])].T
        return [states for column in columns if (states := np.unique(column[column >= 0]).tolist())]


Tying: TypeAlias = TreeTying | ListTying
