"""Decision trees from a unit in its context to a state."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from asrmap.arrays import Ints

LEFT, CENTRE, RIGHT, CLASS = range(4)  # what a node asks about: one of three units, or the step's class


@dataclass(frozen=True, eq=False, slots=True)
class Split:
    key: int
    members: frozenset[int]
    yes: "Node"
    no: "Node"


@dataclass(frozen=True, eq=False, slots=True)
class Table:
    key: int
    children: tuple["Node", ...]


Node: TypeAlias = Split | Table | int | None  # a leaf is a state; None has no answer


def children_of(node: Node) -> tuple[Node, ...]:
    if isinstance(node, Split):
        return node.no, node.yes
    return node.children if isinstance(node, Table) else ()


def walk(root: Node) -> Iterator[Node]:
    """Every leaf and node. A subtree that hangs in several places is visited once."""
    pending, seen = [root], set()
    while pending:
        node = pending.pop()
        if id(node) not in seen:
            seen.add(id(node))
            yield node
            pending.extend(children_of(node))


def leaves(root: Node) -> list[int]:
    return sorted({node for node in walk(root) if isinstance(node, int)})


def map_leaves(node: Node, change: Callable[[int], Node]) -> Node:
    if isinstance(node, Split):
        return Split(node.key, node.members, map_leaves(node.yes, change), map_leaves(node.no, change))
    if isinstance(node, Table):
        return Table(node.key, tuple(map_leaves(child, change) for child in node.children))
    return None if node is None else change(node)


def restrict(node: Node, known: dict[int, int]) -> Node:
    """What is left of a tree once the answers for some keys are known."""
    while isinstance(node, Split | Table) and node.key in known:
        value = known[node.key]
        if isinstance(node, Split):
            node = node.yes if value in node.members else node.no
        else:
            node = node.children[value] if value < len(node.children) else None
    if isinstance(node, Split):
        return Split(node.key, node.members, restrict(node.yes, known), restrict(node.no, known))
    if isinstance(node, Table):
        return Table(node.key, tuple(restrict(child, known) for child in node.children))
    return node


class FlatTree(NamedTuple):
    """A tree as arrays, to answer many questions at once. Node 0 is the root."""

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
        item, step = np.nonzero(classes[triphones[:, CENTRE]] >= 0)
        values = np.column_stack([triphones[item], classes[triphones[item, CENTRE], step]]).ravel()
        states = np.full((len(triphones), classes.shape[1]), -1)
        pending, nodes = np.arange(len(item)), np.zeros(len(item), np.int64)
        while len(pending):
            keys = self.keys[nodes]
            if (leaf := keys < 0).any():
                states[item[pending[leaf]], step[pending[leaf]]] = self.rows[nodes[leaf]]
                pending, nodes, keys = pending[~leaf], nodes[~leaf], keys[~leaf]
            branch = self.branches.ravel()[self.rows[nodes] * self.branches.shape[1] + values[4 * pending + keys]]
            nodes = self.children[self.first_child[nodes] + branch]
        return states
