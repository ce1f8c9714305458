"""Posterior probabilities of states, over all the paths through a graph."""

import math
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats, Ints
from asrmap.errors import UtteranceError
from asrmap.gmm.likelihoods import StateScorer
from asrmap.hmm.graph import Graph
from asrmap.jit import kernel

MAX_CELLS = 200_000_000  # frames times nodes, which take 8 bytes each


class Posteriors(NamedTuple):
    """`probabilities` is (T, len(states)), for the states that the graph has."""

    states: Ints
    probabilities: Floats
    log_likelihood: float


def forward_backward(graph: Graph, scorer: StateScorer, frames: Floats, acoustic_scale: float = 1.0) -> Posteriors:
    """Exact posteriors in a graph with one search."""
    if len(frames) * len(graph.states) > MAX_CELLS:
        raise UtteranceError(f"{len(frames)} frames are too many for forward-backward; cut the recording into segments")
    states = np.unique(graph.states[graph.states >= 0])
    columns = np.where(graph.states >= 0, np.searchsorted(states, graph.states), -1)
    likelihoods = np.ascontiguousarray(scorer.log_likelihoods(frames, states) * acoustic_scale, np.float32)
    order = _arc_order(graph)
    probabilities = np.zeros_like(likelihoods)
    start, end = graph.ends[0].tolist()
    arcs = graph.sources[order], graph.targets[order], graph.weights[order]
    total = _sum_over_paths(*arcs, columns, start, end, likelihoods, probabilities)
    if total == -np.inf:
        raise UtteranceError("the audio is too short for its text")
    return Posteriors(states, probabilities, total)


def _arc_order(graph: Graph) -> Ints:
    """An order in which every arc into a junction comes before the arcs out of it."""
    depths = (graph.states < 0).astype(int)
    between = (graph.states[graph.sources] < 0) & (graph.states[graph.targets] < 0)
    sources, targets = graph.sources[between], graph.targets[between]
    while (depths[targets] <= depths[sources]).any():
        np.maximum.at(depths, targets, depths[sources] + 1)
    return np.argsort(depths[graph.sources], kind="stable")


@kernel
def _log_add(first: float, second: float) -> float:
    high, low = max(first, second), min(first, second)
    return high + math.log1p(math.exp(low - high)) if low > high - 20 else high


@kernel
def _sum_over_paths(
    sources: Ints,
    targets: Ints,
    weights: Floats,
    columns: Ints,
    start: int,
    end: int,
    likelihoods: Floats,
    probabilities: Floats,
) -> float:
    frames = len(likelihoods)
    forward = np.full((frames + 2, len(columns)), -np.inf)  # row t: after t frames
    forward[0, start] = 0
    for frame in range(frames + 1):
        for arc in range(len(sources)):
            score, target = forward[frame, sources[arc]] + weights[arc], targets[arc]
            if columns[target] < 0:
                forward[frame, target] = _log_add(forward[frame, target], score)
            elif frame < frames:
                score += likelihoods[frame, columns[target]]
                forward[frame + 1, target] = _log_add(forward[frame + 1, target], score)
    total = forward[frames, end]
    if total == -np.inf:
        return total

    # Backwards, each node's posterior is shared among its incoming arcs, so no second set of scores is needed.
    now, later = np.zeros(len(columns)), np.zeros(len(columns))
    now[end] = 1
    for frame in range(frames, 0, -1):
        for arc in range(len(sources) - 1, -1, -1):
            source, target = sources[arc], targets[arc]
            score = forward[frame, source] + weights[arc]
            if columns[target] < 0:
                if now[target] > 1e-12:
                    now[source] += now[target] * math.exp(score - forward[frame, target])
            elif later[target] > 1e-12:
                score += likelihoods[frame, columns[target]]
                now[source] += later[target] * math.exp(score - forward[frame + 1, target])
        for node in range(len(columns)):
            if columns[node] >= 0:
                probabilities[frame - 1, columns[node]] += now[node]
            later[node], now[node] = now[node], 0
    return total
