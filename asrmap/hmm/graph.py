"""Graphs of states, compiled from networks of units."""

from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np

from asrmap.arrays import Floats, Ints, offsets_of, ragged_ranges
from asrmap.errors import AsrmapError, some
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.network import SEE_THROUGH, Network
from asrmap.hmm.topology import HmmBatch
from asrmap.hmm.units import NO_UNIT
from asrmap.jit import kernel


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes that each take a frame in one state, and junctions (state -1) that take none.

    Every HMM is entered from a junction, by an arc that has its tag. Arcs are grouped by the node that they leave;
    weights are log probabilities. `ends` has the first and last junction of each search.
    """

    states: Ints
    steps: Ints
    units: Ints
    first_arcs: Ints
    sources: Ints
    targets: Ints
    tags: Ints
    weights: Floats
    ends: Ints

    @staticmethod
    def of(nodes: Ints, sources: Ints, targets: Ints, tags: Ints, weights: Floats, ends: Ints) -> "Graph":
        """From rows of (state, step, unit), and arcs in any order."""
        order = np.argsort(sources, kind="stable")
        states, steps, units = np.ascontiguousarray(nodes.T, np.int32)
        first_arcs = offsets_of(np.bincount(sources, minlength=len(nodes)))
        sources, targets, tags = (column.astype(np.int32)[order] for column in (sources, targets, tags))
        return Graph(states, steps, units, first_arcs, sources, targets, tags, weights[order].astype(np.float64), ends)


def state_loop(states: Ints, log_switch: float) -> Graph:
    """Any sequence of the given states, each a unit of its own, at a cost for every change."""
    own = np.arange(1, len(states) + 1)
    hub = np.zeros_like(own)
    nodes = np.vstack([[-1, 0, 0], np.stack([states, hub, hub], axis=1)])
    targets, weights = np.r_[own, own, hub], np.repeat([log_switch, 0.0, 0.0], len(own))
    return Graph.of(nodes, np.r_[hub, own, own], targets, targets - 1, weights, np.zeros((1, 2), int))


def compile_network(network: Network, grammar_scale: float | None = None) -> Graph:
    """Give each arc an HMM for every pair of contexts that it can have; those that are alike are one."""
    model = network.model
    scale = model.grammar_scale if grammar_scale is None else grammar_scale
    source, target, unit, tag, to_next, to_previous = np.fromiter(chain(*network.arcs), np.int64).reshape(-1, 6).T
    starts, ends = np.array(network.ends).T
    base = len(model.units)

    # One row for each arc in each pair of contexts. A junction is split in the same way.
    arc, left = _contexts_at(source, _reachable_contexts(source, target, to_next, starts, base), base)
    row, right = _contexts_at(target[arc], _reachable_contexts(target, source, to_previous, ends, base), base)
    arc, left = arc[row], left[row]
    through = to_next[arc] == SEE_THROUGH
    entries = (source[arc] * base + left) * base + np.where(through, right, to_previous[arc])
    exits = (target[arc] * base + np.where(through, left, to_next[arc])) * base + right
    junctions, numbers = np.unique(np.concatenate([entries, exits]), return_inverse=True)
    entries, exits = np.split(numbers, 2)
    weight = scale * np.array(network.weights)[arc]

    empty = unit[arc] == NO_UNIT
    naming = empty & (tag[arc] >= 0)
    names = entries[naming], exits[naming], tag[arc[naming]], weight[naming]
    arcs = [(entries[empty & ~naming], exits[empty & ~naming], weight[empty & ~naming])]
    arc, left, right, through, entries, exits, weight = (
        column[~empty] for column in (arc, left, right, through, entries, exits, weight)
    )
    hmms, hmm = _distinct_hmms(model, left * ~through, unit[arc], right * ~through)
    with np.errstate(divide="ignore"):
        scores = _scaled_transitions(hmms.transitions, scale)

    # Rows of one arc share an HMM's nodes if every entry that they have may lead to every exit that they have.
    _, same_entry = _groups(arc, hmm, entries)
    exit_sets = np.zeros(same_entry.max() + 1, np.int64)
    np.add.at(exit_sets, same_entry, _random_words(len(junctions))[exits])
    leader, copy = _groups(arc, hmm, exit_sets[same_entry])

    sizes = (hmms.states >= 0).sum(axis=1)[hmm[leader]]
    owner, step = ragged_ranges(np.zeros_like(sizes), sizes)
    first_node = len(junctions) + offsets_of(sizes)
    owner_arc = arc[leader][owner]
    emitting = np.stack([hmms.states[hmm[leader][owner], step], step, unit[owner_arc]], axis=1)

    def spread(block: Floats, rows: Ints) -> tuple[Ints, tuple[Ints, ...], Floats]:
        """The arcs of one part of the transition matrices, for each of the given rows."""
        which, *places = np.nonzero(np.isfinite(block))
        first = offsets_of(np.bincount(which, minlength=len(block)))
        user, index = ragged_ranges(first[hmm[rows]], np.diff(first)[hmm[rows]])
        return rows[user], tuple(place[index] for place in places), block[(which, *places)][index]

    rows, (before, after), score = spread(scores[:, 1:-1, 1:-1], leader)
    arcs.append((first_node[copy[rows]] + before, first_node[copy[rows]] + after, score))
    rows, (after,), score = spread(scores[:, 0, 1:-1], _groups(copy, entries)[0])
    arcs.append((entries[rows], first_node[copy[rows]] + after, score + weight[rows]))
    rows, (before,), score = spread(scores[:, 1:-1, -1], _groups(copy, exits)[0])
    arcs.append((first_node[copy[rows]] + before, exits[rows], score))
    skipped = np.isfinite(scores[hmm, 0, -1]) & (tag[arc] < 0)  # a word always takes some time
    arcs.append((entries[skipped], exits[skipped], scores[hmm[skipped], 0, -1] + weight[skipped]))

    nodes = np.vstack([np.tile([-1, 0, 0], (len(junctions), 1)), emitting])
    sources, targets, weights = (np.concatenate(column) for column in zip(*arcs, strict=True))
    tags = np.r_[np.zeros(len(junctions), np.int64), tag[owner_arc]][targets]
    graph = Graph.of(nodes, sources, targets, tags, weights, np.searchsorted(junctions, np.c_[starts, ends] * base**2))
    return _with_names(graph, *names) if naming.any() else graph


def _with_names(graph: Graph, sources: Ints, targets: Ints, words: Ints, weights: Floats) -> Graph:
    """Replace the arcs that leave `targets` by copies that leave `sources`, and that are tagged with the words."""
    name, copied = ragged_ranges(graph.first_arcs[targets], np.diff(graph.first_arcs)[targets])
    kept = np.ones(len(graph.sources), bool)
    kept[copied] = False
    return Graph.of(
        np.c_[graph.states, graph.steps, graph.units],
        np.r_[graph.sources[kept], sources[name]],
        np.r_[graph.targets[kept], graph.targets[copied]],
        np.r_[graph.tags[kept], words[name]],
        np.r_[graph.weights[kept], weights[name] + graph.weights[copied]],
        graph.ends,
    )


def _reachable_contexts(source: Ints, target: Ints, shown: Ints, origins: Ints, base: int) -> Ints:
    """Sorted `junction * base + context` for each context that can arrive at each junction."""
    through = shown == SEE_THROUGH
    found = _sorted_set(np.concatenate([origins * base, target[~through] * base + shown[~through]]))
    while True:
        arc, context = _contexts_at(source[through], found, base)
        grown = _sorted_set(np.concatenate([found, target[through][arc] * base + context]))
        if len(grown) == len(found):
            return found
        found = grown


def _sorted_set(values: Ints) -> Ints:
    ordered = np.sort(values)  # several times quicker than np.unique, which hashes
    return ordered[np.diff(ordered, prepend=-1) != 0]


def _contexts_at(junctions: Ints, contexts: Ints, base: int) -> tuple[Ints, Ints]:
    """Each place in `junctions`, paired with each context that its junction has."""
    first = offsets_of(np.bincount(contexts // base, minlength=junctions.max(initial=0) + 1))
    place, index = ragged_ranges(first[junctions], first[junctions + 1] - first[junctions])
    return place, contexts[index] % base


def _random_words(count: int) -> Ints:
    return np.random.default_rng(0).integers(-(2**63), 2**63, count, np.int64)


@cache
def _multipliers(count: int) -> Ints:
    return _random_words(count) | 1


def _groups(*columns: Ints) -> tuple[Ints, Ints]:
    """The first row of each group of equal rows, and each row's group. Rows are compared by a 64-bit hash."""
    hashes = np.zeros(len(columns[0]), np.int64)
    for column, multiplier in zip(columns, _multipliers(len(columns)), strict=True):
        hashes += column * multiplier
    leaders, group = np.empty_like(hashes), np.empty_like(hashes)
    count = _number_in_order(hashes, np.full(2 << len(hashes).bit_length(), -1, np.int32), leaders, group)
    return leaders[:count].copy(), group


@kernel
def _number_in_order(hashes: Ints, table: Ints, leaders: Ints, group: Ints) -> int:
    """Groups follow the rows, which keeps neighbouring nodes near in memory. Returns how many there are."""
    count, mask = 0, len(table) - 1
    for row in range(len(hashes)):
        slot = (hashes[row] >> 32) & mask
        while table[slot] >= 0 and hashes[leaders[table[slot]]] != hashes[row]:
            slot = (slot + 1) & mask
        if table[slot] < 0:
            table[slot], leaders[count] = count, row
            count += 1
        group[row] = table[slot]
    return count


def _distinct_hmms(model: AcousticModel, left: Ints, unit: Ints, right: Ints) -> tuple[HmmBatch, Ints]:
    first, triphone = _groups(left, unit, right)
    kept, hmm = _groups(*model.tying.kinds(left[first], unit[first], right[first]).T)
    kept = first[kept]
    hmms = model.tying.lookup(left[kept], unit[kept], right[kept])
    if (absent := hmms.states[:, 0] < 0).any():
        names = sorted({model.units.symbols[number] for number in unit[kept][absent]})
        raise AsrmapError(f"the model has no HMM for {some(names)} in a context that the lexicon needs")
    return hmms, hmm[triphone]


def _scaled_transitions(transitions: Floats, scale: float) -> Floats:
    """Log probabilities, in which staying or leaving counts once and the choice of where to go `scale` times."""
    diagonal = np.arange(transitions.shape[1])
    stay = transitions[:, diagonal, diagonal]
    leave = np.log(np.maximum(1 - stay, 1e-30))[:, :, None]
    scores = leave + scale * (np.log(transitions) - leave)
    scores[:, diagonal, diagonal] = np.log(stay)
    return scores
