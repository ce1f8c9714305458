"""Substitution probabilities: which base phones can stand in for each phone of the other accent."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from asrmap.corpus.corpus import Corpus
from asrmap.corpus.passes import map_shards
from asrmap.errors import some
from asrmap.fusion.classes import MIN_OCCURRENCES, PhoneClass, Settings, Verdict
from asrmap.fusion.comparison import Distances, phone_distances, stress_families
from asrmap.fusion.merging import Accents
from asrmap.gmm.distances import DEFAULT_MEASURE, Measure
from asrmap.hmm.graph import compile_network
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.network import Network
from asrmap.hmm.search import Searcher, scorer_of
from asrmap.phonetics.lexicon import Lexicon
from asrmap.training.alignment import align_speech
from asrmap.training.speech import Speech
from asrmap.training.spoken import Shard, batches
from asrmap.training.transcripts import MAX_FAILED, transcripts_of, words_of

logger = logging.getLogger(__name__)

Offers = Mapping[str, Sequence[str]]  # for phones of the other accent, the base phones that may take their place


@dataclass(frozen=True, eq=False)
class Contest:
    """The other accent's speech, aligned with that accent's phones in the `mixed` model.

    `distances` has a row for each of those phones, and a column for each of the base's. `missing` counts the words
    that the lexicon lacks.
    """

    accents: Accents
    speech: Speech
    distances: Distances
    missing: Counter[str]

    @staticmethod
    def of(
        accents: Accents,
        corpus: Corpus,
        lexicon: Lexicon,
        *,
        measure: Measure = DEFAULT_MEASURE,
        max_failed: float = MAX_FAILED,
    ) -> "Contest":
        """The lexicon must be in the other model's phones."""
        mixed, words = accents.mixed, words_of(corpus, lexicon)
        spoken = lexicon.only(word for said in words.values() for word in said)
        renamed = spoken.with_phones({phone: [name] for phone, name in accents.names.items()})
        transcripts = transcripts_of(words, renamed, mixed.units, max_failed)
        speech = align_speech(mixed, Speech.load(corpus, transcripts, mixed.front_end))
        (distances,) = phone_distances(accents.other, accents.base, measure)
        return Contest(accents, speech, distances, transcripts.missing)

    def verdicts(self, settings: Settings) -> list[Verdict]:
        """Align with the N nearest candidates, classify, and align again with the candidates that are kept."""
        candidates = self._nearest(settings.candidates)
        wins = self._wins(candidates)
        first = {phone: _shares(wins[phone], offered) for phone, offered in candidates.items()}
        kinds: dict[str, PhoneClass] = {}
        kept = {}
        for phone, shares in first.items():
            rare = wins[phone].total() < MIN_OCCURRENCES
            kinds[phone] = "isolated" if rare else settings.class_of(max(shares.values()))
            if kinds[phone] != "isolated":
                kept[phone] = settings.clipped(shares)[: 1 if kinds[phone] == "alternative" else None]
        again = self._wins(kept) if any(len(offered) > 1 for offered in kept.values()) else wins

        verdicts = []
        for phone, row in zip(self.distances.rows, self.distances.values.tolist(), strict=True):
            distance = dict(zip(self.distances.columns, row, strict=True))
            second = _shares(again[phone] or wins[phone], kept[phone]) if phone in kept else {}
            becomes = {base: share for base, share in second.items() if share > 0}
            apart = {base: distance[base] for base in first[phone]}
            verdicts.append(Verdict(phone, kinds[phone], wins[phone].total(), apart, first[phone], becomes))
        return verdicts

    def _nearest(self, count: int) -> Offers:
        """Phones that differ only in stress are one candidate, or they would split its wins. The nearest stands in."""
        columns, families = self.distances.columns, stress_families(self.distances.columns)
        offers = {}
        for phone, row in zip(self.distances.rows, self.distances.values, strict=True):
            nearest: dict[str, str] = {}
            for column in row.argsort(kind="stable"):
                nearest.setdefault(families[columns[column]][0], columns[column])
            offers[phone] = list(nearest.values())[:count]
        return offers

    def _wins(self, offers: Offers) -> dict[str, Counter[str]]:
        mixed = self.accents.mixed
        units = mixed.units
        phone_of = {units.find(self.accents.names[phone]): phone for phone in offers}
        choices = {unit: [units.find(base) for base in offers[phone]] for unit, phone in phone_of.items()}
        wins: dict[str, Counter[str]] = {phone: Counter() for phone in offers}
        too_fast = []
        for counts, failed in map_shards(partial(_count_wins, mixed, choices), self.speech.shards):
            too_fast += failed
            for (unit, winner), count in counts.items():
                wins[phone_of[unit]][units.phone_of[winner]] += count
        if too_fast:
            logger.warning("Not counted, as they have too few frames for the base's longer HMMs: %s", some(too_fast))
        return wins


def _count_wins(
    model: AcousticModel, choices: dict[int, list[int]], shard: Shard
) -> tuple[Counter[tuple[int, int]], list[str]]:
    """Align again, with each unit on the paths replaced by its choices. Pauses and other units stay as they are.

    Returns the count of each (unit, winner), and the utterances that have no such path.
    """
    failed = []
    counts: Counter[tuple[int, int]] = Counter()
    for batch in batches([item for item in shard if item.path]):
        network = Network(model)
        spoken = [item.path.units.tolist() for item in batch if item.path]
        for units in spoken:
            network.add_choices(choices.get(unit, [unit]) for unit in units)
        searcher = Searcher(compile_network(network), scorer_of(model))
        for number, (item, units) in enumerate(zip(batch, spoken, strict=True)):
            if path := searcher.best_path(item.features(model.front_end), number):
                places = zip(path.tags.tolist(), path.units.tolist(), strict=True)
                counts.update((units[place], winner) for place, winner in places if units[place] in choices)
            else:
                failed.append(item.id)
    return counts, failed


def _shares(wins: Counter[str], offered: Sequence[str]) -> dict[str, float]:
    total = sum(wins[base] for base in offered) or 1
    return {base: wins[base] / total for base in sorted(offered, key=lambda base: -wins[base])}
