"""The two sides of a mapping: the steps of the target's phones, and those of the sources' phones."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Bools, Floats, Ints, offsets_of
from asrmap.errors import AsrmapError
from asrmap.gmm.mixture import Mixture, MixtureBank
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.monophones import unit_states
from asrmap.hmm.topology import padded_rows
from asrmap.hmm.units import SILENCE, SPOKEN_NOISE, Units
from asrmap.phonetics.lexicon import Lexicon
from asrmap.phonetics.pauses import is_spoken_noise, noise_phones
from asrmap.phonetics.phone_sets import to_ipa
from asrmap.signal.front_end import FrontEnd
from asrmap.training.flat_start import Topologies, default_topologies

TARGET = "(target)"  # as a source's name: the target's own models, competing


class Place(NamedTuple):
    """One of the `steps` steps of a phone. On the target's side, `source` is TARGET."""

    source: str
    phone: str
    step: int
    steps: int
    speech: bool

    @property
    def middle(self) -> float:
        """How far through its phone it is, from 0 to 1."""
        return (self.step + 0.5) / self.steps

    def __str__(self) -> str:
        return f"{self.phone}[{self.step}]"


def speech_mask(places: list[Place]) -> Bools:
    return np.array([place.speech for place in places])


def phone_numbers(places: list[Place]) -> Ints:
    """The same number for the steps of one phone, counted from 0."""
    return np.cumsum([place.step == 0 for place in places]) - 1


@dataclass(frozen=True, eq=False)
class Target:
    """The new language: its units and their topologies, and a lexicon in its phones."""

    units: Units
    topologies: Topologies
    ipa: dict[str, str]
    lexicon: Lexicon

    @cached_property
    def places(self) -> list[Place]:
        """The steps of every phone but spoken noise, which is made from all the others."""
        units, places = self.units, []
        for phone, (unit, *_) in units.of_phone.items():
            steps = len(self.topologies[unit] or ())
            spoken_noise = phone == units.unknown or (phone in units.non_speech and is_spoken_noise(phone))
            if not spoken_noise or phone == units.silence:
                places += [Place(TARGET, phone, step, steps, phone not in units.non_speech) for step in range(steps)]
        return places

    @cached_property
    def place_of(self) -> Ints:
        """(units, steps): the place of each step of each unit, or -1."""
        rows: dict[str, list[int]] = {}
        for number, place in enumerate(self.places):
            rows.setdefault(place.phone, []).append(number)
        longest = max(len(topology) for topology in self.topologies if topology)
        return padded_rows([*(rows.get(phone, []) for phone in self.units.phone_of), [-1] * longest])[:-1]


def new_units(lexicon: Lexicon, *, positional: bool) -> tuple[Units, Topologies]:
    """Units for all the phones of a lexicon, with `sil` and `spn`. Its own names for pauses and noises stay."""
    own = [phone for phone in lexicon.phones if phone not in (SILENCE, SPOKEN_NOISE)]
    units = Units.for_phones(own, positional=positional)
    noises = [phone for phone in noise_phones(lexicon) if phone in own]
    if noises:  # Kaldi wants a plain unit for each of these as well
        symbols = units.symbols + (tuple(noises) if positional else ())
        units = replace(units, symbols=symbols, non_speech=units.non_speech | set(noises))
    return units, default_topologies(units)


@dataclass(frozen=True, eq=False)
class Sources:
    """Models by name, on one front end. Their states are numbered straight through, in that order."""

    models: Mapping[str, AcousticModel]

    def __post_init__(self) -> None:
        (first_name, first), *rest = self.models.items()
        for name, model in rest:
            differences = first.front_end.differences(model.front_end)
            if model.dimension != first.dimension:
                differences.append(f"dimension: {first.dimension} against {model.dimension}")
            if differences:
                raise AsrmapError(
                    f"the sources {first_name} and {name} have different front ends ({'; '.join(differences)}). "
                    "Crossing them changes their Gaussians and needs audio: use `asrmap bootstrap` without --no-adapt, "
                    "or `asrmap model convert --corpus --front-end` first"
                )

    @property
    def front_end(self) -> FrontEnd:
        return next(iter(self.models.values())).front_end

    @property
    def context_dependent(self) -> bool:
        return any(model.tying.context_dependent for model in self.models.values())

    @cached_property
    def bank(self) -> MixtureBank:
        banks = [model.bank for model in self.models.values()]
        gaussians = Mixture.union([bank.components for bank in banks])
        return MixtureBank(gaussians, offsets_of(np.concatenate([bank.sizes for bank in banks])))

    @cached_property
    def first_states(self) -> dict[str, int]:
        starts = offsets_of([model.state_count for model in self.models.values()])
        return dict(zip(self.models, starts.tolist(), strict=False))

    @cached_property
    def ipa(self) -> dict[str, dict[str, str]]:
        """For each source, the IPA of those speech phones whose names can be read."""
        return {name: to_ipa(model.units.speech_phones, model.ipa, strict=False) for name, model in self.models.items()}

    @cached_property
    def places(self) -> list[Place]:
        """The steps of each source's speech phones, and of its silence."""
        places = []
        for name, model in self.models.items():
            units = model.units
            keys = unit_states(model)
            steps = np.zeros(len(units), int)
            np.maximum.at(steps, keys[:, 0], keys[:, 1] + 1)
            for phone in [*filter(None, [units.silence]), *units.speech_phones]:
                count = int(steps[units.find(phone)])
                places += [Place(name, phone, step, count, phone != units.silence) for step in range(count)]
        return places

    @cached_property
    def source_of(self) -> Ints:
        """The number of each place's source."""
        names = list(self.models)
        return np.array([names.index(place.source) for place in self.places])

    def best_places(self, weights: Floats) -> list[Ints]:
        """For each source, the place of its own that has most weight in each row."""
        return [np.where(self.source_of == number, weights, -1).argmax(axis=1) for number in range(len(self.models))]
