"""Recognition in a loop of words or phones, and error rates."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from kaldialign import edit_distance

from asrmap.hmm.graph import Graph, compile_network
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.network import Network
from asrmap.hmm.search import Searcher, scorer_of
from asrmap.phonetics.lexicon import Lexicon
from asrmap.training.alignment import search_speakers
from asrmap.training.spoken import Shard, Spoken
from asrmap.training.transcripts import variants_of

WORD_SCALE, PHONE_SCALE = 8.0, 4.0  # of the loop's log probabilities against the acoustic ones
WORD_BEAM, PHONE_BEAM, MAX_ACTIVE = 92.0, 45.0, 3000
MAX_WORD_COST = 50.0  # in log likelihood; beyond it, a large lexicon's short words are lost


def word_scale(word_count: int) -> float:
    return min(WORD_SCALE, MAX_WORD_COST / math.log(word_count + 1))


@dataclass(frozen=True, eq=False)
class Recogniser:
    """A loop over `labels`. Those in `silent`, such as noises, are left out of what is heard."""

    model: AcousticModel
    graph: Graph
    labels: Sequence[str]
    silent: frozenset[str]
    beam: float

    @staticmethod
    def of_words(model: AcousticModel, lexicon: Lexicon, scale: float | None = None) -> "Recogniser":
        """The lexicon must be in the model's phones. Its entries for pauses and noises are not listened for."""
        noises = model.units.non_speech
        words = [word for word, said in lexicon.entries.items() if any(set(one.phones) - noises for one in said)]
        network = Network(model)
        network.add_word_loop([variants_of(lexicon, word) for word in words])
        return Recogniser(
            model, compile_network(network, scale or word_scale(len(words))), words, frozenset(), WORD_BEAM
        )

    @staticmethod
    def of_phones(model: AcousticModel, scale: float | None = None) -> "Recogniser":
        units = model.units
        phones = [*units.speech_phones, *([units.silence] if units.silence else [])]
        network = Network(model)
        network.add_phone_loop(phones)
        return Recogniser(model, compile_network(network, scale or PHONE_SCALE), phones, units.non_speech, PHONE_BEAM)

    def recognise(self, shard: Shard, fmllr: bool = False) -> Shard:
        return search_speakers(self._search, self.model, shard, fmllr=fmllr)

    def _search(self, model: AcousticModel, shard: Shard) -> Shard:
        searcher = Searcher(self.graph, scorer_of(model))
        paths = (
            searcher.best_path(item.features(model.front_end), beams=[self.beam], max_active=MAX_ACTIVE, must_end=False)
            for item in shard
        )
        return [replace(item, path=path) for item, path in zip(shard, paths, strict=True)]

    def labels_on(self, item: Spoken) -> list[str]:
        return [self.labels[span.number] for span in item.path.words] if item.path else []

    def heard(self, item: Spoken) -> list[str]:
        return [label for label in self.labels_on(item) if label not in self.silent]


@dataclass(frozen=True)
class ErrorCounts:
    """`total` counts the words or phones of the references."""

    total: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    @staticmethod
    def of(pairs: Iterable[tuple[Sequence[str], Sequence[str]]]) -> "ErrorCounts":
        """From (reference, what was heard)."""
        counts = ErrorCounts()
        for reference, heard in pairs:
            found = (
                edit_distance(list(reference), list(heard)) if reference else {"sub": 0, "del": 0, "ins": len(heard)}
            )
            counts += ErrorCounts(len(reference), found["sub"], found["del"], found["ins"])
        return counts

    def __add__(self, other: "ErrorCounts") -> "ErrorCounts":
        return ErrorCounts(
            *(ours + theirs for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    @property
    def rate(self) -> float:
        """In per cent."""
        return 100 * (self.substitutions + self.deletions + self.insertions) / max(self.total, 1)

    def __str__(self) -> str:
        parts = f"{self.substitutions} substituted, {self.deletions} deleted, {self.insertions} inserted"
        return f"{self.rate:.1f} % of {self.total} ({parts})"
