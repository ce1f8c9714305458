"""Decision trees from a unit in its context to a state."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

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
