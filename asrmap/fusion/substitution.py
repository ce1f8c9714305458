"""Substitution probabilities: which base phones can stand in for each phone of the other accent."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from asrmap.corpus.passes import map_shards
from asrmap.fusion.classes import MIN_OCCURRENCES, PhoneClass, Settings, Verdict
from asrmap.fusion.comparison import Distances, stress_families
from asrmap.fusion.merging import Accents
from asrmap.hmm.graph import compile_network
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.network import Network
from asrmap.hmm.search import Searcher, scorer_of
from asrmap.training.speech import Shard, Speech, batches

Offers = Mapping[str, Sequence[str]]  # for phones of the other accent, the base phones that may take their place


@dataclass(frozen=True, eq=False)
class Contest:
    """The other accent's speech, aligned with that accent's phones in the `mixed` model.

    `distances` has a row for each of those phones, and a column for each of the base's.
    """

    accents: Accents
    speech: Speech
    distances: Distances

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
        for counts in map_shards(partial(_count_wins, mixed, choices), self.speech.shards):
            for (unit, winner), count in counts.items():
                wins[phone_of[unit]][units.phone_of[winner]] += count
        return wins


def _count_wins(model: AcousticModel, choices: dict[int, list[int]], shard: Shard) -> Counter[tuple[int, int]]:
    """Align again, with each unit on the paths replaced by its choices. Pauses and other units stay as they are."""
    counts: Counter[tuple[int, int]] = Counter()
    for batch in batches([item for item in shard if item.path]):
        network = Network(model)
        spoken = [item.path.units.tolist() for item in batch if item.path]
        for units in spoken:
            network.add_choices(choices.get(unit, [unit]) for unit in units)
        searcher = Searcher(compile_network(network), scorer_of(model))
        for number, (item, units) in enumerate(zip(batch, spoken, strict=True)):
            # Speech that is too fast for base phones with more steps has no path, and casts no votes.
            if path := searcher.best_path(item.features(model.front_end), number):
                places = zip(path.tags.tolist(), path.units.tolist(), strict=True)
                counts.update((units[place], winner) for place, winner in places if units[place] in choices)
    return counts


def _shares(wins: Counter[str], offered: Sequence[str]) -> dict[str, float]:
    total = sum(wins[base] for base in offered) or 1
    return {base: wins[base] / total for base in sorted(offered, key=lambda base: -wins[base])}
