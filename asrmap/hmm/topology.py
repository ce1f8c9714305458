"""The shape of an HMM."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Topology:
    """`transitions` is (n + 2, n + 2) for n steps: row 0 is the entry, step s is s + 1, and the last is the exit.

    `classes` gives each step the number by which a tree knows it (Kaldi's pdf-class).
    """

    transitions: Floats
    classes: tuple[int, ...]

    @staticmethod
    def of(transitions: Floats) -> "Topology":
        return Topology(transitions, tuple(range(len(transitions) - 2)))

    @staticmethod
    def left_to_right(steps: int = 3, stay: float = 0.75) -> "Topology":
        matrix = np.diag([0, *[stay] * steps, 0]) + np.diag([1, *[1 - stay] * steps], 1)
        return Topology.of(matrix)

    @staticmethod
    def silence(steps: int = 5) -> "Topology":
        """Kaldi's silence: a first step, inner steps that all reach each other, and a last step."""
        matrix = np.zeros((steps + 2, steps + 2))
        matrix[0, 1] = 1
        matrix[1, 1:steps] = matrix[2:steps, 2 : steps + 1] = 1 / (steps - 1)
        matrix[steps, steps:] = 0.75, 0.25
        return Topology.of(matrix)

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def is_tee(self) -> bool:
        """Whether it can be passed without taking a frame."""
        return bool(self.transitions[0, -1] > 0)


class Hmm(NamedTuple):
    """A topology with a state for each step."""

    topology: Topology
    states: tuple[int, ...]


class HmmBatch(NamedTuple):
    """N HMMs padded to S steps: `states` is (N, S) with -1 as padding, and `transitions` is (N, S + 2, S + 2).

    The exit is always the last column.
    """

    states: Ints
    transitions: Floats

    def hmm(self, index: int) -> Hmm:
        states = self.states[index][self.states[index] >= 0]
        kept = [*range(len(states) + 1), -1]
        return Hmm(Topology.of(self.transitions[index][np.ix_(kept, kept)]), tuple(states.tolist()))


def padded_transitions(topologies: Sequence[Topology | None]) -> Floats:
    """Transition matrices in the layout of `HmmBatch`."""
    steps = max(len(topology) for topology in topologies if topology)
    padded = np.zeros((len(topologies), steps + 2, steps + 2))
    for matrix, topology in zip(padded, topologies, strict=True):
        if topology:
            rows = topology.transitions[:-1]
            matrix[: len(rows), : len(rows)], matrix[: len(rows), -1] = rows[:, :-1], rows[:, -1]
    return padded


def padded_rows(rows: Sequence[Sequence[int]]) -> Ints:
    width = max(map(len, rows))
    return np.array([[*row, *[-1] * (width - len(row))] for row in rows], np.int64)
