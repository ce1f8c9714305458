"""The beam search kernel. Likelihoods are computed when a state is first reached in a block of frames."""

import numpy as np

from asrmap.arrays import Floats, Ints
from asrmap.gmm.lanes import LANES
from asrmap.gmm.likelihoods import score_block
from asrmap.jit import kernel

BINS = 64  # of the histogram that narrows the beam when too many nodes are alive
FIRST_TOKENS = 1 << 16


@kernel
def beam_search(
    states: Ints,
    first_arcs: Ints,
    targets: Ints,
    weights: Floats,
    start: int,
    end: int,
    coefficients: Floats,
    groups: Ints,
    exponents: Floats,
    blocks: Floats,
    beam: float,
    max_active: int,
    must_end: bool,
    reached: Floats,
    work: Ints,
    path_arcs: Ints,
    path_likelihoods: Floats,
) -> float:
    """Fill `path_arcs` with the arc by which each frame's node was entered. Returns the score, or -inf.

    `reached` (2, nodes) and `work` (7, nodes) are scratch space; the first row of one holds -inf, and the last
    row of the other zero, before and after. A token records one node at one frame: its arc, and the token before.
    """
    offered, alive_scores = reached[0], reached[1]
    offered_arc, offered_token, alive, alive_tokens, touched, stack, stacked = (
        work[0], work[1], work[2], work[3], work[4], work[5], work[6],
    )  # fmt: skip
    cache = np.empty((exponents.shape[1], LANES), np.float32)
    cached_block = np.zeros(exponents.shape[1], np.int32)
    tokens = np.empty((FIRST_TOKENS, 2), np.int32)
    token_likelihoods = np.empty(FIRST_TOKENS, np.float32)
    histogram = np.zeros(BINS, np.int64)
    frames = len(path_arcs)
    token_count, alive_count, cutoff = 0, 0, -np.inf
    best_score, best_token = -np.inf, -1

    for frame in range(frames + 1):
        touched_count = depth = 0
        if frame == 0:
            offered[start], offered_token[start], touched[0], stack[0] = 0.0, -1, start, start
            touched_count = depth = 1
        # Offer each node that is alive, and then each junction that they reach, to the nodes that follow it.
        done = 0
        while done < alive_count or depth:
            if done < alive_count:
                node, score, token = alive[done], alive_scores[done], alive_tokens[done]
                done += 1
            else:
                depth -= 1
                node = stack[depth]
                stacked[node] = 0
                score, token = offered[node], offered_token[node]
            for arc in range(np.uint64(first_arcs[node]), np.uint64(first_arcs[node + 1])):
                target, offer = np.uint32(targets[arc]), score + weights[arc]  # unsigned, which indexes faster
                if offer >= cutoff and offer > offered[target]:
                    if offered[target] == -np.inf:
                        touched[touched_count] = target
                        touched_count += 1
                    offered[target], offered_arc[target], offered_token[target] = offer, arc, token
                    if states[target] < 0 and not stacked[target]:
                        stack[depth], stacked[target] = target, 1
                        depth += 1

        if frame == frames:
            if offered[end] > -np.inf or must_end:
                best_score, best_token = offered[end], offered_token[end]
            for index in range(touched_count):
                offered[touched[index]] = -np.inf
            break

        block, lane = frame // LANES, frame % LANES
        alive_count, best_score = 0, -np.inf
        for index in range(touched_count):
            node = np.uint32(touched[index])
            state = states[node]
            if state >= 0:
                if cached_block[state] != block + 1:
                    score_block(coefficients, groups, exponents, np.int64(state), blocks, block, cache, state * LANES)
                    cached_block[state] = block + 1
                score = offered[node] + cache[state, lane]
                alive[alive_count], alive_scores[alive_count] = node, score
                alive_count += 1
                best_score = max(best_score, score)
            offered[node] = -np.inf
        if not best_score > -np.inf:
            return -np.inf

        cutoff = best_score - beam
        if alive_count > max_active:
            for index in range(BINS):
                histogram[index] = 0
            for index in range(alive_count):
                histogram[int(min((best_score - alive_scores[index]) * (BINS / beam), BINS - 1.0))] += 1
            room = max_active
            for index in range(BINS):
                room -= histogram[index]
                if room < 0:
                    cutoff = best_score - (index + 1) * (beam / BINS)
                    break

        if token_count + alive_count > len(tokens):
            tokens, token_likelihoods, token_count = _collect(
                tokens, token_likelihoods, token_count, alive[:alive_count], offered_token
            )
        kept = 0
        for index in range(alive_count):
            node, score = np.uint32(alive[index]), alive_scores[index]
            if score >= cutoff:
                tokens[token_count, 0], tokens[token_count, 1] = offered_arc[node], offered_token[node]
                token_likelihoods[token_count] = cache[states[node], lane]
                alive[kept], alive_scores[kept], alive_tokens[kept] = node, score, token_count
                if score == best_score:
                    best_token = token_count
                kept += 1
                token_count += 1
        alive_count = kept
        if frame == frames - 1:
            cutoff = -np.inf

    if best_score > -np.inf:
        for frame in range(frames - 1, -1, -1):
            path_arcs[frame], path_likelihoods[frame] = tokens[best_token, 0], token_likelihoods[best_token]
            best_token = tokens[best_token, 1]
    return best_score


@kernel
def _collect(tokens: Ints, likelihoods: Floats, count: int, nodes: Ints, token_of: Ints) -> tuple[Ints, Floats, int]:
    """Drop the tokens that none of `nodes` descends from, and make room for more."""
    places = np.zeros(count + 1, np.int32)  # by token + 1, so that "no token" has a place too
    live = 0
    for node in nodes:
        token = token_of[node]
        while token >= 0 and not places[token + 1]:
            places[token + 1] = 1
            token = tokens[token, 1]
            live += 1
    size = max(len(tokens), 4 * (live + len(nodes)))
    moved, moved_likelihoods = np.empty((size, 2), np.int32), np.empty(size, np.float32)
    places[0], kept = -1, 0
    for token in range(count):
        if places[token + 1]:
            places[token + 1] = kept
            moved[kept, 0], moved[kept, 1] = tokens[token, 0], places[tokens[token, 1] + 1]
            moved_likelihoods[kept] = likelihoods[token]
            kept += 1
    for node in nodes:
        token_of[node] = places[token_of[node] + 1]
    return moved, moved_likelihoods, kept
