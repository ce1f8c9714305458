"""The state that a source would use for one of its places, among the target's neighbours."""

import numpy as np

from asrmap.arrays import Floats, Ints
from asrmap.hmm.tree import CENTRE, LEFT, RIGHT
from asrmap.hmm.tying import distinct_triphones
from asrmap.hmm.units import NO_UNIT, WORD_POSITIONS
from asrmap.mapping.inventory import Sources, Target


class ContextMap:
    """For each source, the unit of its own that stands for each of the target's, as a left or a right neighbour.

    That is the phone with most weight at the near end of the target's phone, in the same word position.
    """

    def __init__(self, target: Target, sources: Sources, weights: Floats) -> None:
        self.sources = sources
        marks = ("", *WORD_POSITIONS)
        units = target.units
        self._positions = np.array(
            [marks.index(symbol[len(phone) :]) for symbol, phone in zip(units.symbols, units.phone_of, strict=True)]
        )
        self._steps = np.array([place.step for place in sources.places])
        self._units = np.array(
            [
                [sources.models[place.source].units.find(place.phone, mark * place.speech) for mark in marks]
                for place in sources.places
            ]
        )
        first = target.place_of[:, 0]
        last = target.place_of.max(axis=1)
        silence = first[units.find(units.silence)] if units.silence else 0
        self.neighbours: list[dict[int, Ints]] = []
        for best in sources.best_places(weights):
            sides = {
                side: self._units[best[np.where(places < 0, silence, places)], self._positions]
                for side, places in ((LEFT, last), (RIGHT, first))
            }
            sides[LEFT][NO_UNIT] = sides[RIGHT][NO_UNIT] = NO_UNIT
            self.neighbours.append(sides)

    def states(self, contexts: Ints, places: Ints) -> Ints:
        """For rows of the target's (left, unit, right), each with a source place: the state in `Sources.bank`."""
        states = np.zeros(len(places), np.int64)
        for number, (name, model) in enumerate(self.sources.models.items()):
            rows = np.flatnonzero(self.sources.source_of[places] == number)
            centre = self._units[places[rows], self._positions[contexts[rows, CENTRE]]]
            left, right = (self.neighbours[number][side][contexts[rows, side]] for side in (LEFT, RIGHT))
            if not model.tying.context_dependent:
                left = right = np.zeros_like(centre)
            triphones, triphone = distinct_triphones(left, centre, right, len(model.units))
            found = model.tying.states(*triphones)
            steps = np.minimum(self._steps[places[rows]], (found >= 0).sum(axis=1)[triphone] - 1)
            states[rows] = self.sources.first_states[name] + found[triphone, steps]
        return states
