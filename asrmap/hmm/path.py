"""The way that a search took through an utterance."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats, Ints
from asrmap.hmm.network import PAUSE


class WordSpan(NamedTuple):
    """A word's number in its transcript or loop, and its run of segments."""

    number: int
    first: int
    end: int


@dataclass(frozen=True, eq=False)
class Path:
    """T frames, in N segments that are each one pass through a unit's HMM.

    Attributes:
        states: (T,) the state of each frame.
        steps: (T,) its step in the HMM.
        log_likelihoods: (T,) the frame's log density in its state.
        edges: (N + 1,) segment n has the frames `edges[n] : edges[n + 1]`.
        units: (N,) the unit of each segment. A tee model that was skipped has none.
        tags: (N,) PAUSE, INSIDE_WORD, or the number of the word that the segment ends.
        score: The sum of the log likelihoods and of the graph's weights.
    """

    states: Ints
    steps: Ints
    log_likelihoods: Floats
    edges: Ints
    units: Ints
    tags: Ints
    score: float

    def __len__(self) -> int:
        return len(self.states)

    def by_frame(self, values: Ints) -> Ints:
        """Repeat a value of each segment for each of its frames."""
        return np.repeat(values, np.diff(self.edges))

    @property
    def words(self) -> list[WordSpan]:
        spans, first = [], 0
        for segment, tag in enumerate(self.tags.tolist()):
            if tag >= 0:
                spans.append(WordSpan(tag, first, segment + 1))
            if tag >= 0 or tag == PAUSE:
                first = segment + 1
        return spans
