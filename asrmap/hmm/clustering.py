"""Growing a decision tree that ties states (Young, Odell and Woodland, "Tree-based state tying")."""

import heapq
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Bools, Floats, Ints
from asrmap.gmm.statistics import frames_by_label
from asrmap.hmm.splits import Choice, Splitter
from asrmap.hmm.tree import CENTRE, CLASS, Node, Split, Table
from asrmap.threads import on_threads

LOOK_AHEAD = 64  # leaves


class Events(NamedTuple):
    """Rows of (left, centre, right, class), each with the `polynomial_terms` of its frames, summed."""

    contexts: Ints
    totals: Floats


def grow_tree(
    events: Events,
    roots: Sequence[Sequence[int]],
    questions: Bools,
    *,
    max_states: int,
    min_count: float = 0.0,
    min_gain: float = 0.0,
    fixed: Bools | None = None,
) -> tuple[Node, Ints]:
    """Split the leaf that gains most likelihood until there are `max_states`. Returns each event's state too.

    Args:
        events: Every root must have at least one.
        roots: For each unit, the root that each of its classes starts in, counted from 0.
        questions: (questions, units) sets of units, to be asked about the centre and both neighbours.
        max_states: A limit, unless there are more roots.
        min_count: The fewest frames that a split may leave on either side.
        min_gain: The least log likelihood that a split must gain.
        fixed: For each root, whether it must stay whole.
    """
    contexts, totals = events
    root_of = np.array([roots[centre][number] for centre, number in contexts[:, [CENTRE, CLASS]].tolist()])
    splitter = Splitter(contexts, totals, questions, min_count)
    members: dict[int, Ints] = dict(frames_by_label(root_of))
    splits: dict[int, tuple[Choice, int, int]] = {}
    queue: list[tuple[float, int, Choice]] = []
    numbers = itertools.count(len(members))
    foreseen: dict[int, list[tuple[Ints, Choice | None]]] = {}

    def offer(leaf: int, choice: Choice | None) -> None:
        if choice and choice.gain > min_gain:
            heapq.heappush(queue, (-choice.gain, leaf, choice))

    def foresee(entry: tuple[float, int, Choice]) -> None:
        """Find the two halves of a leaf, and how each would best be split in turn."""
        _, leaf, choice = entry
        answers = questions[choice.question, contexts[members[leaf], choice.key]]
        foreseen[leaf] = [(rows, splitter.best(rows)) for rows in (members[leaf][answers], members[leaf][~answers])]

    free = [root for root in members if fixed is None or not fixed[root]]
    for root, best in zip(free, on_threads(splitter.best, map(members.__getitem__, free)), strict=True):
        offer(root, best)
    while queue and len(members) < max_states:
        if queue[0][1] not in foreseen:  # those next in line are likely to be split too, and keep the threads busy
            ahead = heapq.nsmallest(min(LOOK_AHEAD, 1 + (max_states - len(members)) // 2), queue)
            on_threads(foresee, [entry for entry in ahead if entry[1] not in foreseen])
        _, leaf, choice = heapq.heappop(queue)
        yes, no = next(numbers), next(numbers)
        splits[leaf] = choice, yes, no
        del members[leaf]
        for half, (rows, best) in zip((yes, no), foreseen.pop(leaf), strict=True):
            members[half] = rows
            offer(half, best)

    states, state_numbers = np.zeros(len(contexts), np.int64), itertools.count()
    sets = [frozenset(np.flatnonzero(question).tolist()) for question in questions]

    def build(node: int) -> Node:
        if node in splits:
            choice, yes, no = splits[node]
            return Split(choice.key, sets[choice.question], build(yes), build(no))
        states[members[node]] = state = next(state_numbers)
        return state

    subtrees = [build(root) for root in range(root_of.max() + 1)]
    tables = {tuple(row): Table(CLASS, tuple(subtrees[root] for root in row)) for row in roots if row}
    groups = [(frozenset(n for n, row in enumerate(roots) if tuple(row) == key), node) for key, node in tables.items()]
    return _dispatch(groups), states


def _dispatch(groups: list[tuple[frozenset[int], Table]]) -> Node:
    """Questions that lead each group of units to its subtree. Kaldi's files cannot share a subtree between units."""
    if len(groups) == 1:
        return groups[0][1]
    first, second = groups[: len(groups) // 2], groups[len(groups) // 2 :]
    return Split(CENTRE, frozenset().union(*(units for units, _ in first)), _dispatch(first), _dispatch(second))
