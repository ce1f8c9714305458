"""Every phone of a model, forced in turn through each segment of an alignment."""

from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats, Ints, offsets_of, ragged_ranges
from asrmap.gmm.lanes import LANES
from asrmap.gmm.likelihoods import score_block
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.path import Path
from asrmap.hmm.search import scorer_of
from asrmap.hmm.units import NO_UNIT
from asrmap.jit import kernel


class Matches(NamedTuple):
    """Log likelihoods of F frames under J phones: all frames of speech, and a sample of each pause.

    Attributes:
        frames: (F,) which frames they are.
        edges: (N + 1,) segment n has the rows `edges[n] : edges[n + 1]`.
        forced: (F, J) along the phone's best path through the frame's segment; -inf if that is too short for it.
        free: (F,) in whichever state of any phone suits the frame best.
    """

    frames: Ints
    edges: Ints
    forced: Floats
    free: Floats

    def means(self, values: Floats) -> Floats:
        """The mean of each segment's rows."""
        return (np.add.reduceat(values, self.edges[:-1]).T / np.diff(self.edges)).T


class Rivals:
    """The phones that compete for a segment: those of speech, then silence. Each takes the segment's context."""

    def __init__(self, model: AcousticModel) -> None:
        units = model.units
        self.model = model
        self.phones = [*units.speech_phones, *([units.silence] if units.silence else [])]
        columns = {phone: column for column, phone in enumerate(units.speech_phones)}
        self.column_of = np.array([columns.get(phone, -1) for phone in units.phone_of])  # by unit; -1 if not speech
        positions = [symbol[len(phone) :] for symbol, phone in zip(units.symbols, units.phone_of, strict=True)]
        at = {place: [units.find(phone, place) for phone in units.speech_phones] for place in set(positions)}
        pause = [units.find(units.silence)] if units.silence else []
        self._stand_ins = np.array([at[place] + pause for place in positions])

    def match(self, features: Floats, path: Path) -> Matches:
        scorer, count = scorer_of(self.model), len(self.phones)
        left, right = (np.repeat(side, count) for side in self._neighbours(path))
        states, transitions = self.model.tying.lookup(left, self._stand_ins[path.units].ravel(), right)
        with np.errstate(divide="ignore"):
            weights = np.log(transitions, dtype=np.float32)
        lengths = np.diff(path.edges)
        sizes = np.where(self.column_of[path.units] < 0, np.minimum(lengths, LANES), lengths)
        segment, place = ragged_ranges(np.zeros_like(sizes), sizes)
        frames = path.edges[segment] + (2 * place + 1) * lengths[segment] // (2 * sizes[segment])
        # Each segment starts a block of its own, so that most need only one.
        first_blocks = offsets_of(-(-sizes // LANES))
        laid_out = np.zeros((first_blocks[-1] * LANES, features.shape[1]), np.float32)
        laid_out[first_blocks[segment] * LANES + place] = features[frames]
        forced, free = (np.full(shape, -np.inf, np.float32) for shape in ((len(frames), count), len(frames)))
        edges, blocks = offsets_of(sizes), scorer.blocks(laid_out)
        _match(*scorer.tables, blocks, first_blocks, edges, states.astype(np.int64), weights, forced, free)
        return Matches(frames, edges, forced, free)

    def _neighbours(self, path: Path) -> tuple[Ints, Ints]:
        """The context of each segment, as the aligner saw it."""
        tying = self.model.tying
        places = np.arange(len(path.units))
        seen = places[~np.isin(path.units, list(tying.transparent))]
        padded = np.r_[NO_UNIT, path.units[seen], NO_UNIT]
        left, right = padded[np.searchsorted(seen, places)], padded[np.searchsorted(seen, places, "right") + 1]
        for word in path.words if tying.word_internal else ():
            left[word.first] = right[word.end - 1] = NO_UNIT
        return left, right


@kernel
def _match(
    coefficients: Floats,
    groups: Ints,
    exponents: Floats,
    blocks: Floats,
    first_blocks: Ints,
    edges: Ints,
    states: Ints,
    weights: Floats,
    forced: Floats,
    free: Floats,
) -> None:
    """Viterbi for each phone in each segment. `states` and `weights` have a row for each such pair."""
    phones, most = forced.shape[1], states.shape[1]
    scores = np.empty((most, len(blocks) * LANES), np.float32)
    came_from = np.empty((len(forced), most), np.int64)
    before, after = np.empty(most), np.empty(most)
    for row in range(len(states)):
        segment, phone = divmod(row, phones)
        start, length = edges[segment], edges[segment + 1] - edges[segment]
        first, steps = first_blocks[segment], 0
        while steps < most and states[row, steps] >= 0:
            for block in range(first, first_blocks[segment + 1]):
                at = (steps * len(blocks) + block - first) * LANES
                score_block(coefficients, groups, exponents, states[row, steps], blocks, block, scores, at)
            before[steps] = weights[row, 0, steps + 1] + scores[steps, 0]
            for frame in range(length):
                free[start + frame] = max(free[start + frame], scores[steps, frame])
            steps += 1
        for frame in range(1, length):
            for step in range(steps):
                best, origin = -np.inf, 0
                for source in range(steps):
                    offer = before[source] + weights[row, source + 1, step + 1]
                    if offer > best:
                        best, origin = offer, source
                after[step], came_from[frame, step] = best + scores[step, frame], origin
            for step in range(steps):
                before[step] = after[step]
        best, last = -np.inf, -1
        for step in range(steps):
            if before[step] + weights[row, step + 1, most + 1] > best:
                best, last = before[step] + weights[row, step + 1, most + 1], step
        for frame in range(length - 1 if last >= 0 else -1, -1, -1):
            forced[start + frame, phone] = scores[last, frame]
            last = came_from[frame, last] if frame else last
