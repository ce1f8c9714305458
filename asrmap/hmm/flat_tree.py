"""Decision trees as arrays, for a kernel that looks up many contexts."""

from typing import NamedTuple

import numpy as np

from asrmap.arrays import Ints
from asrmap.hmm.tree import CENTRE, CLASS, Node, Split, Table, children_of, walk
from asrmap.jit import kernel


class FlatTree(NamedTuple):
    """Node 0 is the root."""

    keys: Ints  # -1 at a leaf
    rows: Ints  # a node's row of `branches`; at a leaf its state, or -1
    first_child: Ints
    children: Ints
    branches: Ints  # (questions, values): which child a value leads to

    @staticmethod
    def of(root: Node, value_count: int) -> "FlatTree":
        nodes = list(walk(root))
        nodes += [] if None in nodes else [None]
        number = {id(node): index for index, node in enumerate(nodes)}
        questions: dict[frozenset[int] | int, int] = {}
        keys, rows, first_child = [], [], []
        children: list[int] = []
        for node in nodes:
            first_child.append(len(children))
            if isinstance(node, Split | Table):
                question = node.members if isinstance(node, Split) else len(node.children)
                keys.append(node.key)
                rows.append(questions.setdefault(question, len(questions)))
                children += [number[id(child)] for child in (*children_of(node), None)]
            else:
                keys.append(-1)
                rows.append(-1 if node is None else node)
        branches = np.zeros((len(questions), value_count), np.int32)
        for question, row in questions.items():
            if isinstance(question, int):
                branches[row] = np.minimum(np.arange(value_count), question)
            else:
                branches[row, [member for member in question if member < value_count]] = 1
        return FlatTree(np.array(keys), np.array(rows), np.array(first_child), np.array(children, np.int64), branches)

    def answers(self, triphones: Ints, classes: Ints) -> Ints:
        """The state for each step of each row (left, centre, right), or -1. `classes` is (units, steps), padded."""
        if triphones.size and not 0 <= triphones.min() <= triphones.max() < len(classes):
            raise IndexError("a context is no unit of the model")
        states = np.full((len(triphones), classes.shape[1]), -1)
        _descend(*self, triphones.astype(np.int64, copy=False), classes, states)
        return states


@kernel
def _descend(
    keys: Ints, rows: Ints, first_child: Ints, children: Ints, branches: Ints,
    triphones: Ints, classes: Ints, states: Ints,
) -> None:  # fmt: skip
    for row in range(len(triphones)):
        shared = 0  # the steps of an HMM go the same way, down to the first question about their class
        for step in range(classes.shape[1]):
            step_class, node, parted = classes[triphones[row, CENTRE], step], shared, False
            if step_class < 0:
                continue
            while keys[node] >= 0:
                parted |= keys[node] == CLASS
                value = step_class if keys[node] == CLASS else triphones[row, keys[node]]
                node = children[first_child[node] + branches[rows[node], value]]
                shared = shared if parted else node
            states[row, step] = rows[node]
