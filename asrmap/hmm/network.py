"""Networks of units: what may be said, before contexts and HMMs are filled in."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from asrmap.hmm.model import AcousticModel
from asrmap.hmm.units import NO_UNIT

PAUSE, INSIDE_WORD = -2, -1  # tags of arcs; the arc that ends a word has the word's number instead
SEE_THROUGH = -1  # as a context: the neighbours see each other
HALF = math.log(0.5)

Silence = Literal["optional", "ends", "none"]


class Variant(NamedTuple):
    """One way to say a word."""

    phones: tuple[str, ...]
    log_probability: float = 0.0


Word = Sequence[Variant]
_Shown = tuple[int, int, int]  # a unit, and the contexts that it shows to the next and to the previous arc


class Network:
    """Arcs between junctions. One network holds any number of separate searches, so that they compile together.

    An arc is (source, target, unit, tag, context shown to the next arc, context shown to the previous arc),
    and takes no time if its unit is NO_UNIT. Such an arc hands a word's number on to the one arc that follows it.
    Each `add_` method returns the number of its search.
    """

    def __init__(self, model: AcousticModel) -> None:
        self.model = model
        self.arcs: list[tuple[int, int, int, int, int, int]] = []
        self.weights: list[float] = []
        self.ends: list[tuple[int, int]] = []
        self._junctions = 0
        units = model.units
        self._silence = [units.find(units.silence)] if units.silence else []
        pauses = [units.find(phone) for phone in sorted(units.non_speech)]
        self._short_pauses = [unit for unit in pauses if unit not in self._silence and model.hmm(unit).topology.is_tee]
        endings = self._silence + self._short_pauses
        self._pauses = {phone: unit for phone in units.non_speech if (unit := units.find(phone)) in endings}
        self._inside, self._at_edge = (
            [max(self._shown(unit, at_edge), NO_UNIT) for unit in range(len(units))] for at_edge in (False, True)
        )
        self._spelled: dict[tuple[str, ...], tuple[list[_Shown], list[int]]] = {}

    def add_transcript(self, words: Sequence[Word], silence: Silence = "optional") -> int:
        """The words in order. `silence` may come anywhere between them, must come at both `ends` only, or never.

        A pronunciation that ends in a pause, as in HTK's dictionaries, gets no other after it.
        """
        here, end = self._open()
        here = self._edge_silence(here, "ends" if not words else silence)
        for number, word in enumerate(words):
            said, paused = self._new(), self._new()
            for phones, log_probability in word:
                spoken, pauses = self._spelling(phones)
                target = paused if pauses else said
                self._ending(self._stem(here, spoken, {}), target, spoken[-1], pauses, log_probability, number)
            if silence == "optional":
                self._optional(said, paused, self._short_pauses + (self._silence if number < len(words) - 1 else []))
            else:
                self._arc(said, paused, NO_UNIT)
            here = paused
        self._arc(self._edge_silence(here, silence) if words else here, end, NO_UNIT)
        return len(self.ends) - 1

    def add_word_loop(self, words: Sequence[Word]) -> int:
        """Any of the words, all equally likely, any number of times, with optional silence.

        Words that begin alike share arcs. So do those with the same last unit, which needs an HMM for every next word.
        """
        start, end = self._open()
        loop, said = self._edge_silence(start, "optional"), self._new()
        first_arc = len(self.arcs)
        prefixes: dict[tuple[int, int], int] = {}
        endings: dict[tuple[int, ...], int] = {}
        for number, word in enumerate(words):
            for phones, log_probability in word:
                spoken, pauses = self._spelling(phones)
                if (key := (*spoken[-1], *pauses)) not in endings:
                    endings[key] = self._new()
                    self._ending(endings[key], said, spoken[-1], pauses, 0.0, number)
                stem = self._stem(loop, spoken, prefixes)
                self.arcs.append((stem, endings[key], NO_UNIT, number, SEE_THROUGH, SEE_THROUGH))
                self.weights.append(log_probability)
        self._spread_word_cost(first_arc, loop, len(words))
        self._optional(said, loop, self._short_pauses + self._silence)
        self._arc(loop, end, NO_UNIT)
        return len(self.ends) - 1

    def add_phone_loop(self, phones: Sequence[str], log_probability: float | None = None) -> int:
        """Any of the phones, any number of times, each as a word of its own. By default they are equally likely."""
        loop, end = self._open()
        weight = -math.log(len(phones)) if log_probability is None else log_probability
        for number, phone in enumerate(phones):
            self._arc(loop, loop, self.model.units.find(phone), weight, number)
        self._arc(loop, end, NO_UNIT)
        return len(self.ends) - 1

    def add_choices(self, places: Iterable[Sequence[int]]) -> int:
        """One of several units at each place in turn. The place's number is its word."""
        here, end = self._open()
        for number, units in enumerate(places):
            after = self._new()
            for unit in units:
                self._arc(here, after, unit, tag=number)
            here = after
        self._arc(here, end, NO_UNIT)
        return len(self.ends) - 1

    def _spread_word_cost(self, first_arc: int, root: int, word_count: int) -> None:
        """Charge for the choice of a word as its prefix narrows it, and not at once, so that a narrow beam serves."""
        arcs = [
            (number, *self.arcs[number][:2])
            for number in range(first_arc, len(self.arcs))
            if self.arcs[number][3] != PAUSE
        ]
        below: Counter[int] = Counter()
        for _, source, target in reversed(arcs):
            below[source] += below.get(target, 1)
        below[root] = word_count
        for number, source, target in arcs:
            self.weights[number] += math.log(below.get(target, 1) / below[source])

    def _new(self) -> int:
        self._junctions += 1
        return self._junctions - 1

    def _open(self) -> tuple[int, int]:
        """Begin a search. Returns junctions just inside its two ends, which see no context beyond."""
        start, inner_start, inner_end, end = (self._new() for _ in range(4))
        self.ends.append((start, end))
        self.arcs += [
            (source, target, NO_UNIT, PAUSE, 0, 0) for source, target in ((start, inner_start), (inner_end, end))
        ]
        self.weights += [0.0, 0.0]
        return inner_start, inner_end

    def _shown(self, unit: int, at_word_edge: bool = False) -> int:
        tying = self.model.tying
        if unit == NO_UNIT or unit in tying.transparent:
            return SEE_THROUGH
        return unit if tying.context_dependent and not (at_word_edge and tying.word_internal) else NO_UNIT

    def _arc(self, source: int, target: int, unit: int, weight: float = 0.0, tag: int = PAUSE) -> None:
        # A unit that stands for a word must move the context on, or a loop of them would never end.
        shown = self._shown(unit, tag == PAUSE) if tag == PAUSE else max(self._shown(unit), NO_UNIT)
        self.arcs.append((source, target, unit, tag, shown, shown))
        self.weights.append(weight)

    def _optional(self, source: int, target: int, pauses: list[int]) -> None:
        for unit in (NO_UNIT, *pauses):
            self._arc(source, target, unit, HALF)

    def _edge_silence(self, here: int, silence: Silence) -> int:
        if silence == "none" or not self._silence:
            return here
        after = self._new()
        if silence == "ends":
            self._arc(here, after, self._silence[0])
        else:
            self._optional(here, after, self._silence)
        return after

    def _spelling(self, phones: tuple[str, ...]) -> tuple[list[_Shown], list[int]]:
        """A pronunciation's units with the contexts that they show, and the pauses that end it."""
        if phones not in self._spelled:
            length = len(phones)
            while length > 1 and phones[length - 1] in self._pauses:
                length -= 1
            units = self.model.units.of_word(phones[:length])
            inside = [self._inside[unit] for unit in units]
            to_next, to_previous = [*inside[:-1], self._at_edge[units[-1]]], [self._at_edge[units[0]], *inside[1:]]
            spoken = list(zip(units, to_next, to_previous, strict=True))
            self._spelled[phones] = spoken, [self._pauses[phone] for phone in phones[length:]]
        return self._spelled[phones]

    def _stem(self, here: int, spoken: list[_Shown], prefixes: dict[tuple[int, int], int]) -> int:
        """Add all units of a pronunciation but the last, sharing those in `prefixes`. Returns where they lead."""
        for unit, to_next, to_previous in spoken[:-1]:
            after = prefixes.get((here, unit))
            if after is None:
                after = prefixes[here, unit] = self._new()
                self.arcs.append((here, after, unit, INSIDE_WORD, to_next, to_previous))
                self.weights.append(0.0)
            here = after
        return here

    def _ending(self, here: int, target: int, last: _Shown, pauses: list[int], weight: float, number: int) -> None:
        stops = [*(self._new() for _ in pauses), target]
        unit, to_next, to_previous = last
        self.arcs.append((here, stops[0], unit, number, to_next, to_previous))
        self.weights.append(weight)
        for place, unit in enumerate(pauses):
            self._arc(stops[place], stops[place + 1], unit)
