"""Log likelihoods of states: a blocked matrix product with a fused log-sum-exp.

The unit of work is one state on a block of 16 or 32 frames, so a search pays only for the states that it reaches.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats, Ints, offsets_of
from asrmap.errors import AsrmapError
from asrmap.gmm.density import LOG_ZERO, polynomial_coefficients
from asrmap.gmm.lanes import LANES, add, constant, exp_below, load, load_one, log, maximum, multiply_add, store
from asrmap.gmm.mixture import MixtureBank
from asrmap.jit import kernel

GROUP = 4  # Gaussians whose sums are kept in registers together
TILE = 96 // LANES  # blocks of frames that a state is scored on while its coefficients are in the cache


class Tables(NamedTuple):
    coefficients: Floats  # (groups, terms, GROUP); a stream's are zero on the terms of other streams
    groups: Ints  # (streams, states + 1): where each mixture's groups start
    exponents: Floats  # (streams, states)


class StateScorer:
    """The banks of a model's streams, laid out for the kernel."""

    def __init__(self, streams: Sequence[MixtureBank], stream_weights: Floats | None = None) -> None:
        edges = offsets_of([bank.dimension for bank in streams])
        self._factors = np.hstack([_factors(bank, first) for bank, first in zip(streams, edges, strict=False)])
        centres = [bank.components.means.mean(axis=0).astype(np.float32) for bank in streams]
        self._centre = np.concatenate(centres)
        rows = [polynomial_coefficients(bank.components, centre) for bank, centre in zip(streams, centres, strict=True)]
        columns = offsets_of([block.shape[1] for block in rows])
        count = len(streams[0])
        starts = offsets_of(np.concatenate([-(-bank.sizes // GROUP) for bank in streams]))
        groups = np.stack([starts[n * count : (n + 1) * count + 1] for n in range(len(streams))])
        coefficients = np.zeros((starts[-1], columns[-1], GROUP), np.float32)
        coefficients[:, 0] = LOG_ZERO  # what pads a group
        for n, bank in enumerate(streams):
            group, place = np.divmod(np.arange(len(bank.owners)) - bank.offsets[bank.owners], GROUP)
            group += groups[n, bank.owners]
            coefficients[group, 0, place] = 0
            coefficients[group, columns[n] : columns[n + 1], place] = rows[n]
        exponents = np.ones((len(streams), count)) if stream_weights is None else stream_weights.T
        self.tables = Tables(coefficients, groups, np.ascontiguousarray(exponents, np.float32))

    def blocks(self, frames: Floats) -> Floats:
        """(T, D) frames as the kernel takes them: (blocks, terms, LANES)."""
        if frames.shape[1] != len(self._centre):
            raise AsrmapError(
                f"the model takes {len(self._centre)} values a frame, and the features have {frames.shape[1]}: "
                "check the model's feature configuration"
            )
        blocks = _on_cache_lines((-(-len(frames) // LANES), self._factors.shape[1], LANES))
        _fill_blocks(np.ascontiguousarray(frames, np.float32), self._centre, self._factors, blocks)
        return blocks

    def log_likelihoods(self, frames: Floats, states: Ints | None = None) -> Floats:
        """(T, states) in single precision, for all states or the given ones."""
        chosen = np.arange(self.tables.exponents.shape[1]) if states is None else states.astype(np.int64)
        blocks = self.blocks(frames)
        scores = _on_cache_lines((len(chosen), len(blocks) * LANES))
        _score_states(*self.tables, chosen, blocks, scores)
        return scores[:, : len(frames)].T


def _on_cache_lines(shape: tuple[int, ...]) -> Floats:
    """An empty float32 array that starts on a multiple of 64 bytes, so that no vector straddles two lines."""
    room = np.empty(math.prod(shape) + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][: math.prod(shape)].reshape(shape)


def _factors(bank: MixtureBank, first_column: int) -> Ints:
    """(2, terms): the columns whose product is each of a stream's `polynomial_terms`, from 1; 0 stands for one."""
    own = np.arange(bank.dimension)
    pairs = np.array(np.triu_indices(bank.dimension) if bank.components.is_full else (own, own))
    return np.hstack([[[0], [0]], [own + first_column + 1, 0 * own], pairs + first_column + 1])


@kernel
def _fill_blocks(frames: Floats, centre: Floats, factors: Ints, blocks: Floats) -> None:
    columns = np.ones((len(centre) + 1, LANES), np.float32)
    for block in range(len(blocks)):
        for lane in range(min(LANES, len(frames) - block * LANES)):
            for column in range(len(centre)):
                columns[column + 1, lane] = frames[block * LANES + lane, column] - centre[column]
        for term in range(factors.shape[1]):
            first, second = load(columns, factors[0, term] * LANES), load(columns, factors[1, term] * LANES)
            store(blocks, (block * factors.shape[1] + term) * LANES, multiply_add(first, second, constant(0.0)))


@kernel
def score_block(
    coefficients: Floats, groups: Ints, exponents: Floats, state: int, blocks: Floats, block: int, out: Floats, at: int
) -> None:
    """Store one state's log likelihoods on one block of frames from place `at` of `out`."""
    terms = blocks.shape[1]
    zero = constant(0.0)
    result = zero
    for stream in range(len(groups)):
        peak, total = constant(LOG_ZERO), zero
        for group in range(groups[stream, state], groups[stream, state + 1]):
            first = second = third = fourth = zero
            for term in range(terms):
                values = load(blocks, (block * terms + term) * LANES)
                place = (group * terms + term) * GROUP
                first = multiply_add(load_one(coefficients, place), values, first)
                second = multiply_add(load_one(coefficients, place + 1), values, second)
                third = multiply_add(load_one(coefficients, place + 2), values, third)
                fourth = multiply_add(load_one(coefficients, place + 3), values, fourth)
            top = maximum(maximum(maximum(first, second), maximum(third, fourth)), peak)
            added = add(
                add(exp_below(first, top), exp_below(second, top)), add(exp_below(third, top), exp_below(fourth, top))
            )
            peak, total = top, multiply_add(total, exp_below(peak, top), added)
        result = multiply_add(constant(exponents[stream, state]), add(peak, log(total)), result)
    store(out, at, result)


@kernel
def _score_states(
    coefficients: Floats, groups: Ints, exponents: Floats, states: Ints, blocks: Floats, scores: Floats
) -> None:
    for start in range(0, len(blocks), TILE):
        for row in range(len(states)):
            for block in range(start, min(start + TILE, len(blocks))):
                at = (row * len(blocks) + block) * LANES
                score_block(coefficients, groups, exponents, states[row], blocks, block, scores, at)
