"""How far each phone or state of one model lies from those of another, and how well a measure tells."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats
from asrmap.gmm.distances import Measure, mixture_distances
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.monophones import unit_states
from asrmap.hmm.topology import Hmm
from asrmap.phonetics.ipa import STRESSES
from asrmap.phonetics.lexicon import Lexicon, Pronunciation
from asrmap.phonetics.matching import compare_phones
from asrmap.phonetics.phone_sets import ARPABETS, identify, without_stress


@dataclass(frozen=True, eq=False)
class Distances:
    """`values[r, c]` is the distance from the first model's `rows[r]` to the second's `columns[c]`."""

    measure: Measure
    rows: Sequence[str]
    columns: Sequence[str]
    values: Floats


class MeasureScore(NamedTuple):
    """Eq. 2: `nearest` counts the shared phones that lie nearest to themselves, and `score` adds their margins."""

    measure: Measure
    score: float
    nearest: int


def hmm_of(model: AcousticModel, phone: str) -> Hmm:
    return model.hmm(model.units.find(phone))


def step_overlaps(steps: int, other_steps: int) -> Floats:
    """The share of a phone's length that each pair of steps has in common, if the steps of each are equally long."""
    ours, theirs = np.arange(steps + 1) * other_steps, np.arange(other_steps + 1) * steps
    common = np.minimum.outer(ours[1:], theirs[1:]) - np.maximum.outer(ours[:-1], theirs[:-1])
    return common.clip(min=0) / (steps * other_steps)


def phone_distances(first: AcousticModel, second: AcousticModel, *measures: Measure) -> list[Distances]:
    """Eq. 1, between the speech phones of two monophone models: the mean distance of their corresponding states."""
    rows, columns = first.units.speech_phones, second.units.speech_phones
    ours = [hmm_of(first, phone).states for phone in rows]
    theirs = [hmm_of(second, phone).states for phone in columns]
    of_states = np.stack(mixture_distances(first.bank, second.bank, *measures))
    values = np.empty((len(measures), len(rows), len(columns)))
    for steps in set(map(len, theirs)):
        chosen = [column for column, states in enumerate(theirs) if len(states) == steps]
        towards = of_states[:, :, [theirs[column] for column in chosen]]
        for row, states in enumerate(ours):
            overlaps = step_overlaps(len(states), steps)
            values[:, row, chosen] = np.einsum("msct,st->mc", towards[:, list(states)], overlaps)
    return [Distances(measure, rows, columns, matrix) for measure, matrix in zip(measures, values, strict=True)]


def state_distances(first: AcousticModel, second: AcousticModel, measure: Measure) -> Distances:
    """Between all the states, tied triphones' too. Each is named `phone/step/number` after its first use."""
    first, second = first.speaker_independent, second.speaker_independent
    (ours, rows), (theirs, columns) = (zip(*_named_states(model).items(), strict=True) for model in (first, second))
    (values,) = mixture_distances(first.bank.take(np.array(ours)), second.bank.take(np.array(theirs)), measure)
    return Distances(measure, rows, columns, values)


def _named_states(model: AcousticModel) -> dict[int, str]:
    names: dict[int, str] = {}
    for unit, step, state in unit_states(model).tolist():
        names.setdefault(state, f"{model.units.phone_of[unit]}/{step}/{state}")
    return names


def stress_families(phones: Sequence[str]) -> dict[str, list[str]]:
    """For each phone, those that differ from it only in stress, itself included."""
    arpabet, no_marks = identify(phones) in ARPABETS, str.maketrans("", "", STRESSES)
    keys = {phone: without_stress(phone) if arpabet else phone.translate(no_marks) for phone in phones}
    return {phone: [other for other in phones if keys[other] == keys[phone]] for phone in phones}


def shared_phones(first: AcousticModel, second: AcousticModel) -> dict[str, str]:
    """The phones that both models have, each with the second's name for it. Each must be the other's match."""
    back = _matches(second, first)
    return {ours: theirs for ours, theirs in _matches(first, second).items() if back.get(theirs) == ours}


def _matches(model: AcousticModel, other: AcousticModel) -> dict[str, str]:
    phones, names = model.units.speech_phones, other.units.speech_phones
    lexicon = Lexicon.of((phone, Pronunciation((phone,))) for phone in phones)
    changes, unknown = compare_phones(lexicon, names, model_ipa=other.ipa, table=model.ipa)
    lacking = {entry.phone for entry in unknown}
    spelt = {phone: changes.get(phone, (phone,)) for phone in phones if phone not in lacking}
    return {phone: found[0] for phone, found in spelt.items() if len(found) == 1}


def score_measure(distances: Distances, shared: dict[str, str]) -> MeasureScore:
    """Eq. 2. A phone's rival is the nearest one of the second model that is not itself, in any stress."""
    families, columns = stress_families(distances.columns), np.array(distances.columns)
    nearest, margins = 0, 0.0
    for phone, row in zip(distances.rows, distances.values, strict=True):
        if phone in shared and not (same := np.isin(columns, families[shared[phone]])).all():
            own, rival = row[same].min(), row[~same].min()
            nearest += bool(own < rival)
            margins += float((rival - own) / rival) if rival > 1e-9 else 0.0
    return MeasureScore(distances.measure, nearest + margins, nearest)
