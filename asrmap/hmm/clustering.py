"""Growing a decision tree that ties states (Young, Odell and Woodland, "Tree-based state tying")."""

import heapq
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Bools, Floats, Ints
from asrmap.gmm.statistics import frames_by_label
from asrmap.hmm.tree import CENTRE, CLASS, LEFT, RIGHT, Node, Split, Table


class Events(NamedTuple):
    """Rows of (left, centre, right, class), each with the `polynomial_terms` of its frames, summed."""

    contexts: Ints
    totals: Floats


class _Choice(NamedTuple):
    gain: float
    key: int
    question: int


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
    overall = totals.sum(axis=0)
    floor = 0.01 * _variances(overall)
    asked = questions.astype(np.float32)
    members: dict[int, Ints] = dict(frames_by_label(root_of))
    splits: dict[int, tuple[_Choice, int, int]] = {}
    queue: list[tuple[float, int, _Choice]] = []
    numbers = itertools.count(len(members))

    def consider(leaf: int) -> None:
        rows = members[leaf]
        choice = _best_split(contexts[rows], totals[rows], asked, floor, min_count) if len(rows) > 1 else None
        if choice and choice.gain > min_gain:
            heapq.heappush(queue, (-choice.gain, leaf, choice))

    for root in list(members):
        if fixed is None or not fixed[root]:
            consider(root)
    while queue and len(members) < max_states:
        _, leaf, choice = heapq.heappop(queue)
        rows = members.pop(leaf)
        answers = questions[choice.question, contexts[rows, choice.key]]
        yes, no = next(numbers), next(numbers)
        splits[leaf], members[yes], members[no] = (choice, yes, no), rows[answers], rows[~answers]
        consider(yes)
        consider(no)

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


def _variances(totals: Floats) -> Floats:
    dimension = totals.shape[-1] // 2
    averages = totals[..., 1:] / totals[..., :1]
    return averages[..., dimension:] - np.square(averages[..., :dimension])


def _best_split(contexts: Ints, totals: Floats, questions: Floats, floor: Floats, min_count: float) -> _Choice | None:
    whole = totals.sum(axis=0)
    if whole[0] < 2 * min_count:
        return None
    keys, numbers, sides = [], [], []
    for key in LEFT, CENTRE, RIGHT:
        order = np.argsort(contexts[:, key], kind="stable")
        values = contexts[order, key]
        starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
        if len(starts) > 1:
            answers = questions[:, values[starts]]
            # Of the questions that divide these units alike, the first is taken.
            signatures = np.abs(answers - answers[:, :1]) @ np.log(np.arange(len(starts)) + np.pi)
            distinct = np.unique(signatures.round(9), return_index=True)[1]
            keys += [key] * len(distinct)
            numbers += distinct.tolist()
            sides.append(answers[distinct] @ np.add.reduceat(totals[order], starts))
    if not sides:
        return None
    yes = np.vstack(sides)
    usable = np.flatnonzero(np.minimum(yes[:, 0], whole[0] - yes[:, 0]) >= max(min_count, 1e-7 * whole[0]))
    if not len(usable):
        return None
    parts = np.vstack([yes[usable], whole - yes[usable], whole])
    fits = -0.5 * parts[:, 0] * np.log(np.maximum(_variances(parts), floor)).sum(axis=1)
    gains = fits[: len(usable)] + fits[len(usable) : -1] - fits[-1]
    best = int(np.argmax(gains))
    return _Choice(float(gains[best]), keys[usable[best]], numbers[usable[best]])
