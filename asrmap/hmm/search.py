"""The best path through a graph."""

import threading
from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from asrmap.arrays import Floats
from asrmap.gmm.likelihoods import StateScorer
from asrmap.hmm.graph import Graph, compile_network
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.network import Network, Silence, Word
from asrmap.hmm.path import Path
from asrmap.hmm.viterbi import beam_search

# In log likelihood, tried in turn. Kaldi's recipes use 100 and then 400 (10 and 40 at their acoustic scale).
ALIGNMENT_BEAMS = (200.0, 800.0, 20000.0)
ALIGNMENT_MAX_ACTIVE = 4000

_scorers: WeakKeyDictionary[AcousticModel, StateScorer] = WeakKeyDictionary()
_scorers_lock = threading.Lock()


def scorer_of(model: AcousticModel) -> StateScorer:
    """The model's scorer, made once: a model never changes."""
    with _scorers_lock:
        if model not in _scorers:
            _scorers[model] = StateScorer(model.streams, model.stream_weights)
        return _scorers[model]


class Searcher:
    """Viterbi search in one graph. It holds scratch space, so each thread needs its own."""

    def __init__(self, graph: Graph, scorer: StateScorer) -> None:
        self.graph, self.scorer = graph, scorer
        self._reached = np.full((2, len(graph.states)), -np.inf)
        self._work = np.zeros((7, len(graph.states)), np.int32)

    def best_path(
        self,
        frames: Floats,
        search: int = 0,
        *,
        beams: Sequence[float] = ALIGNMENT_BEAMS,
        max_active: int = ALIGNMENT_MAX_ACTIVE,
        must_end: bool = True,
    ) -> Path | None:
        """The path in the first beam that has one. Unless it `must_end`, the best unfinished path will do."""
        graph, blocks = self.graph, self.scorer.blocks(frames)
        start, end = graph.ends[search].tolist()
        arcs, likelihoods = np.empty(len(frames), np.int32), np.empty(len(frames), np.float32)
        for beam in beams if len(frames) else ():
            score = beam_search(
                graph.states, graph.first_arcs, graph.targets, graph.weights, start, end, *self.scorer.tables, blocks,
                float(beam), max_active, must_end, self._reached, self._work, arcs, likelihoods,
            )  # fmt: skip
            if score > -np.inf:
                nodes = graph.targets[arcs]
                starts = np.flatnonzero(graph.states[graph.sources[arcs]] < 0)
                edges = np.append(starts, len(frames))
                units, tags = graph.units[nodes[starts]], graph.tags[arcs[starts]]
                return Path(graph.states[nodes], graph.steps[nodes], likelihoods, edges, units, tags, score)
        return None


def transcript_searcher(
    model: AcousticModel, transcripts: Sequence[Sequence[Word]], silence: Silence = "optional"
) -> Searcher:
    """A searcher whose search n is transcript n."""
    network = Network(model)
    for words in transcripts:
        network.add_transcript(words, silence)
    return Searcher(compile_network(network), scorer_of(model))


def force_align(
    model: AcousticModel,
    transcripts: Sequence[Sequence[Word]],
    features: Sequence[Floats],
    silence: Silence = "optional",
) -> Iterator[Path | None]:
    """Align each utterance's features with its words. None where there are too few frames for them."""
    if transcripts:
        searcher = transcript_searcher(model, transcripts, silence)
        yield from (searcher.best_path(frames, number) for number, frames in enumerate(features))
