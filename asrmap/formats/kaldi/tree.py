"""The `tree` file (Kaldi's ContextDependency)."""

import struct
from collections.abc import Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Ints
from asrmap.errors import AsrmapError, InputError
from asrmap.formats.kaldi.stream import BINARY, Reader, pack, pack_integer_list
from asrmap.hmm.topology import Topology, padded_rows
from asrmap.hmm.tree import CENTRE, CLASS, LEFT, RIGHT, Node, Split, Table, children_of, walk
from asrmap.hmm.tying import step_codes

MAX_DEPTH = 300
TABLE_LEVELS = 3  # code that recurses over a tree needs more stack for a table than for a split
MAX_NODES = 20_000_000  # as written: the file repeats a subtree in each place where it hangs
MAX_STATES = 1 << 28
MAX_PLACES = 20_000_000  # phones and steps, summed over the nodes that they reach
_NODE = struct.Struct("<4sibI")  # its kind, its state or key, and a split's count of members


class Window(NamedTuple):
    """How many phones a tree sees, and which of them is the central one."""

    width: int
    centre: int

    @property
    def keys(self) -> dict[int, int]:
        """What each key of the file asks about."""
        near = {self.centre - 1: LEFT, self.centre: CENTRE, self.centre + 1: RIGHT}
        return {place: key for place, key in near.items() if 0 <= place < self.width} | {-1: CLASS}


MONOPHONE, TRIPHONE = Window(1, 0), Window(3, 1)


def read_tree(path: Path) -> tuple[Node, Window]:
    reader = Reader(path)
    reader.expect("ContextDependency")
    window = Window(reader.integer(), reader.integer())
    keys = window.keys
    questions: dict[bytes, frozenset[int]] = {}
    data, binary = reader.data, reader.binary

    def question(members: bytes) -> frozenset[int]:
        if members not in questions:
            numbers = np.frombuffer(members, "<i4")
            questions[members] = frozenset(numbers[numbers >= 0].tolist())
        return questions[members]

    def node(depth: int) -> Node:
        """Sound leaves and splits of a binary file are taken at once, which is several times as fast."""
        at = reader.position
        if binary and at + _NODE.size < len(data):
            tag, value, size, count = _NODE.unpack_from(data, at)
            if tag == b"CE \4" and 0 <= value < MAX_STATES:
                reader.position = at + 8
                return value
            end = at + _NODE.size + 4 * count
            if tag == b"SE \4" and size == 4 and value in keys and depth <= MAX_DEPTH and data.startswith(b"{ ", end):
                reader.position = end + 2
                members, yes, no = question(data[at + _NODE.size : end]), node(depth + 1), node(depth + 1)
                if data.startswith(b"} ", reader.position):
                    reader.position += 2
                else:
                    reader.expect("}")
                return Split(keys[value], members, yes, no)
        return any_node(depth)

    def any_node(depth: int) -> Node:
        kind = reader.expect("CE", "SE", "TE", "NULL")
        if kind == "NULL":
            return None
        value = reader.integer()
        if kind == "CE":
            return value if 0 <= value < MAX_STATES else reader.fail(f"the state number {value} is out of range")
        if depth > MAX_DEPTH:
            raise InputError(path, f"the tree is deeper than the limit of {MAX_DEPTH} levels")
        if value not in keys:
            problem = f"the tree asks about phone {value} in a window of {window.width}"
            raise InputError(path, f"{problem}; asrmap supports one neighbour on each side (triphones) at most")
        if kind == "TE":
            size = reader.count("branches")
            reader.expect("(")
            children = tuple([node(depth + TABLE_LEVELS) for _ in range(size)])
            reader.expect(")")
            return Table(keys[value], children)
        members = question(reader.integer_list().astype("<i4").tobytes())
        reader.expect("{")
        yes, no = any_node(depth + 1), any_node(depth + 1)  # one frame of the stack for each level
        reader.expect("}")
        return Split(keys[value], members, yes, no)

    if reader.expect("ToPdf", "ToLength") == "ToLength":  # obsolete, and ignored by Kaldi too
        node(0)
        reader.expect("ToPdf")
    root = node(0)
    reader.expect("EndContextDependency")
    return root, window


def pack_tree(root: Node, preferred: Window = MONOPHONE) -> bytes:
    """The file, with the preferred window if the tree's questions fit in it."""
    asked = {node.key for node in walk(root) if isinstance(node, Split | Table)}
    window = preferred if asked <= set(preferred.keys.values()) else TRIPHONE
    place = {key: number for number, key in window.keys.items()}
    question = cache(lambda members: pack_integer_list(sorted(members)))

    @cache
    def size(node: Node) -> int:
        return 1 + sum(map(size, children_of(node)))

    if size(root) > MAX_NODES:
        raise AsrmapError(f"the model's tree has {size(root)} nodes in Kaldi's form, and the limit is {MAX_NODES}")
    parts: list[bytes] = []
    pending: list[Node | bytes] = [root]
    while pending:
        item = pending.pop()
        if isinstance(item, Split):
            parts.append(pack("SE", place[item.key], question(item.members), "{"))
            pending += [b"} ", item.no, item.yes]
        elif isinstance(item, Table):
            # The size is unsigned, which Kaldi marks by a negative byte count.
            parts.append(pack("TE", place[item.key], b"\xfc", len(item.children).to_bytes(4, "little"), "("))
            pending += [b") ", *reversed(item.children)]
        else:
            parts.append(item if isinstance(item, bytes) else pack("NULL") if item is None else pack("CE", item))
    return pack(BINARY, "ContextDependency", *window, "ToPdf", b"".join(parts), "EndContextDependency")


def reachable_states(root: Node, topologies: Sequence[Topology | None]) -> Ints:
    """Every (unit, step, state) that some context leads to, sorted: (N, 3)."""
    classes = {unit: topology.classes for unit, topology in enumerate(topologies) if topology}
    pending = [(root, frozenset(classes), frozenset(number for each in classes.values() for number in each))]
    table = padded_rows([classes.get(each, ()) for each in range(len(topologies))])
    seen, found_units, leaves, places = set(), [], list[int](), 0
    while pending:
        node, units, numbers = item = pending.pop()
        if places > MAX_PLACES:
            raise AsrmapError(f"the tree leads its phones to more than the limit of {MAX_PLACES:,} places")
        if isinstance(node, int):
            places += len(units) * len(numbers) * table.shape[1]
            for number in numbers:
                found_units.append(units)
                leaves += number, node
        elif node is None or item in seen:
            continue
        elif node.key in (LEFT, RIGHT):
            seen.add(item)
            pending += [(child, units, numbers) for child in children_of(node)]
        else:
            seen.add(item)
            values = units if node.key == CENTRE else numbers
            places += len(values)
            if isinstance(node, Split):
                branches = [(node.yes, values & node.members), (node.no, values - node.members)]
            else:
                branches = [
                    (node.children[value], frozenset([value])) for value in values if value < len(node.children)
                ]
            for to, kept in branches:
                if kept:
                    pending.append((to, kept, numbers) if node.key == CENTRE else (to, units, kept))
    unit = np.fromiter(chain.from_iterable(found_units), np.int64)
    number, state = np.repeat(np.array(leaves, np.int64).reshape(-1, 2), list(map(len, found_units)), axis=0).T
    row, step = np.nonzero(table[unit] == number[:, None])
    keys = np.stack([unit[row], step, state[row]], axis=1)
    return keys[np.unique(step_codes(*keys.T), return_index=True)[1]]
