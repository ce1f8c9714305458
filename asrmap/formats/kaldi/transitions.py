"""The first half of a `final.mdl` (Kaldi's TransitionModel), which also gives transition ids their meaning."""

import logging
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asrmap.arrays import Floats, Ints, offsets_of
from asrmap.formats.kaldi.stream import Reader, pack, pack_array, pack_integers
from asrmap.formats.kaldi.topology import (
    MAX_HMM_STATES,
    Entry,
    TopologyTable,
    columns_of,
    entry_of,
    hmm_states_of,
    read_topology,
)
from asrmap.formats.kaldi.tree import reachable_states
from asrmap.hmm.topology import padded_transitions
from asrmap.hmm.tying import StepTransitions, TreeTying, step_codes

logger = logging.getLogger(__name__)

LOG_ZERO = -1000.0  # Kaldi wants finite logarithms; the exponential of this one is exactly 0


@dataclass(frozen=True, eq=False)
class TransitionModel:
    """`tuples` is (N, 4), sorted: unit, HMM-state, state of its first frame and state of its self-loop.

    Transition ids count the arcs of each tuple in turn, from 1. They index `log_probabilities`.
    """

    topology: TopologyTable
    tuples: Ints
    log_probabilities: Floats

    @cached_property
    def groups(self) -> list[tuple[Entry, int, Ints]]:
        """Each HMM-state of each entry, with the rows of `tuples` that it has."""
        entries = np.array(self.topology.of_unit)[self.tuples[:, 0]]
        order = np.lexsort((self.tuples[:, 1], entries))
        changes = np.flatnonzero(np.diff(entries[order]) | np.diff(self.tuples[order, 1])) + 1
        parts = np.split(order, changes)
        return [(self.topology.entries[entries[rows[0]]], int(self.tuples[rows[0], 1]), rows) for rows in parts]

    @cached_property
    def first_ids(self) -> Ints:
        """The first transition id of each tuple, and then one past the last id."""
        sizes = np.zeros(len(self.tuples), np.int64)
        for entry, index, rows in self.groups:
            sizes[rows] = len(entry[index].targets)
        return offsets_of(sizes) + 1

    @cached_property
    def arcs(self) -> Ints:
        """For each transition id, its row of `tuples` and the HMM-state that it leads to, or -1 for the exit."""
        arcs = np.zeros((self.first_ids[-1], 2), np.int64)
        for entry, index, rows in self.groups:
            for offset, target in enumerate(entry[index].targets):
                ids = self.first_ids[rows] + offset
                arcs[ids, 0], arcs[ids, 1] = rows, -1 if target == len(entry) - 1 else target
        return arcs

    def step_transitions(self) -> StepTransitions:
        width = max(len(hmm_states_of(entry)) for entry in self.topology.entries) + 2
        probabilities = np.exp(self.log_probabilities.astype(np.float64))
        key_blocks, row_blocks = [], []
        for entry, index, rows in self.groups:
            block = np.zeros((len(rows), width))
            ids = self.first_ids[rows, None] + np.arange(len(entry[index].targets))
            block[:, columns_of(entry, index)] = probabilities[ids]
            for part in range(len(entry[index].classes)):
                keys = self.tuples[rows][:, [0, 1, 2 + part]]
                keys[:, 1] = hmm_states_of(entry).index(index) + part
                key_blocks.append(keys)
                row_blocks.append(block)
        keys, found = np.concatenate(key_blocks), np.concatenate(row_blocks)
        _, first, place, counts = np.unique(
            step_codes(*keys.T), return_index=True, return_inverse=True, return_counts=True
        )
        if len(first) == len(keys):
            return StepTransitions(keys[first], found[first])
        merged = np.zeros((len(first), width))
        np.add.at(merged, place, found / counts[place, None])
        if not np.allclose(merged[place], found, atol=1e-4):
            logger.warning(
                "transition probabilities depend on pairs of forward and self-loop states; using their means"
            )
        return StepTransitions(keys[first], merged)

    def packed(self) -> bytes:
        name, columns = ("Tuples", 4) if self.topology.has_loop_classes else ("Triples", 3)
        tuples = pack(f"<{name}>", len(self.tuples), pack_integers(self.tuples[:, :columns]), f"</{name}>")
        probabilities = pack("<LogProbs>", pack_array(self.log_probabilities), "</LogProbs>")
        return pack("<TransitionModel>", self.topology.packed(), tuples, probabilities, "</TransitionModel>")


def read_transitions(reader: Reader) -> TransitionModel:
    reader.expect("<TransitionModel>")
    topology = read_topology(reader)
    columns = 3 if reader.expect("<Triples>", "<Tuples>") == "<Triples>" else 4
    tuples = reader.integers(columns * reader.count("transition states")).reshape(-1, columns)[:, [0, 1, 2, -1]]
    reader.expect("</Triples>", "</Tuples>")
    if not len(tuples) or tuples.min() < 0:
        reader.fail("the transition states are missing, or hold a negative number")
    emitting = np.zeros((len(topology.entries) + 1, MAX_HMM_STATES + 1), bool)  # the last of each is for strays
    for row, entry in zip(emitting, topology.entries, strict=False):
        row[hmm_states_of(entry)] = True
    entries = np.array([*topology.of_unit, -1]).take(tuples[:, 0], mode="clip")
    if not (known := emitting[entries, tuples[:, 1].clip(max=MAX_HMM_STATES)]).all():
        unit, index = tuples[known.argmin(), :2]
        reader.fail(f"a transition state names state {index} of phone {unit}, which the topology lacks")
    reader.expect("<LogProbs>")
    model = TransitionModel(topology, tuples, reader.vector().copy())
    reader.expect("</LogProbs>")
    reader.expect("</TransitionModel>")
    if len(model.log_probabilities) != model.first_ids[-1] or not (model.log_probabilities <= 1e-3).all():
        reader.fail(f"expected {model.first_ids[-1]} log probabilities of transitions, none above 0")
    return model


def transitions_of(tying: TreeTying, earlier: TopologyTable | None = None) -> TransitionModel:
    """The transition model of a tying with no tee. Entries of `earlier` that still fit are kept, and so are its ids."""
    keys = reachable_states(tying.tree, tying.topologies)
    matrices = padded_transitions(tying.topologies)
    rows = matrices[keys[:, 0], keys[:, 1] + 1]
    if tying.trained:
        codes, known = step_codes(*keys.T), step_codes(*tying.trained.keys.T)
        _, ours, theirs = np.intersect1d(codes, known, return_indices=True)
        rows[ours] = tying.trained.rows[theirs]
        # Kaldi has one set of arcs for a phone, so it must hold those that only some contexts use.
        highest = np.zeros_like(matrices)
        np.maximum.at(highest, (keys[:, 0], keys[:, 1] + 1), rows)
        matrices = np.where(matrices > 0, matrices, highest)
    entries: list[Entry | None] = []
    for unit, topology in enumerate(tying.topologies):
        kept = [*range(len(topology or ()) + 1), -1]
        entry = entry_of(_with_ways_in(matrices[unit][np.ix_(kept, kept)]), topology.classes) if topology else None
        old = earlier.entry(unit) if earlier else None
        entries.append(old if old and entry and _same_arcs(old, entry) else entry)
    while not entries[-1]:
        entries.pop()
    tuples = keys[:, [0, 1, 2, 2]]
    tuples[:, 1] += np.array([bool(entry and not entry[0].classes) for entry in entries])[keys[:, 0]]
    layout = TransitionModel(TopologyTable.of(entries), tuples, np.zeros(0))
    probabilities = np.ones(layout.first_ids[-1])
    for entry, index, found in layout.groups:
        ids = layout.first_ids[found, None] + np.arange(len(entry[index].targets))
        probabilities[ids] = rows[found][:, columns_of(entry, index)]
    with np.errstate(divide="ignore"):
        return TransitionModel(layout.topology, tuples, np.log(probabilities).clip(LOG_ZERO, 0).astype(np.float32))


def _with_ways_in(matrix: Floats) -> Floats:
    """Kaldi refuses a step that no arc enters, so such a step gets a self-loop that is never taken."""
    stranded = np.flatnonzero(~matrix[:, 1:-1].any(axis=0)) + 1
    matrix[stranded, stranded] = 1e-30
    return matrix


def _same_arcs(first: Entry, second: Entry) -> bool:
    if not first[0].classes and first[0] != second[0]:
        return False
    return [(state[:2], set(state.targets)) for state in first] == [(state[:2], set(state.targets)) for state in second]
