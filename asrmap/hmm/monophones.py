"""A model seen without its contexts."""

from collections import Counter
from dataclasses import replace

import numpy as np

from asrmap.arrays import Floats, Ints
from asrmap.gmm.sizing import blend, merge, select
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.topology import Hmm
from asrmap.hmm.transitions import step_transitions
from asrmap.hmm.tying import TreeTying


def unit_states(model: AcousticModel) -> Ints:
    """Rows of (unit, step, state), for every state that each step has in some context."""
    tying = model.tying
    if isinstance(tying, TreeTying):
        return step_transitions(tying).keys
    used = {(unit, index) for (_, unit, _), index in tying.listed.items()}
    return np.array(sorted({(unit, *place) for unit, index in used for place in enumerate(tying.hmms[index].states)}))


def mean_durations(model: AcousticModel) -> Floats:
    """How many frames each state lasts, by its self-loops."""
    if isinstance(model.tying, TreeTying):
        keys, rows = step_transitions(model.tying)
        states, stays = keys[:, 2], rows[np.arange(len(rows)), keys[:, 1] + 1]
    else:
        states = np.concatenate([hmm.states for hmm in model.tying.hmms])
        stays = np.concatenate([np.diag(hmm.topology.transitions)[1:-1] for hmm in model.tying.hmms])
    count = model.state_count
    stay = np.bincount(states, stays, count) / np.maximum(np.bincount(states, minlength=count), 1)
    return 1 / (1 - np.minimum(stay, 0.99))


def as_monophones(model: AcousticModel, max_gaussians: int = 32) -> AcousticModel:
    """One HMM for each phone, whatever its neighbours and its place in the word.

    A step with several states gets their Gaussians, weighted by occupancy and merged down to `max_gaussians`
    (with full covariances, the heaviest are kept instead). A step with one state keeps it as it is.
    """
    model = model.speaker_independent
    units = model.units
    shapes = {
        phone: model.hmm(units.find(phone, "_I" if phone in units.speech_phones else "")) for phone in units.phones
    }
    places = [(phone, step) for phone, hmm in shapes.items() for step in range(len(hmm.states))]
    numbers = {place: number for number, place in enumerate(places)}
    found = ((numbers.get((units.phone_of[unit], step)), state) for unit, step, state in unit_states(model).tolist())
    targets, states = np.array(sorted({(number, state) for number, state in found if number is not None})).T
    occupancies = np.ones(model.state_count) if model.occupancies is None else model.occupancies + 1e-3
    weights = occupancies[states] / np.bincount(states)[states]

    several = np.bincount(targets) > 1
    bank = blend(model.bank, targets, states, weights, np.where(several, 4 * max_gaussians, model.bank.sizes.max()))
    sizes = np.where(several, max_gaussians, bank.sizes)
    if several.any():
        bank = select(bank, sizes) if bank.components.is_full else merge(bank, sizes)

    steps = Counter(phone for phone, _ in places)
    hmms = [Hmm(hmm.topology, tuple(numbers[phone, n] for n in range(steps[phone]))) for phone, hmm in shapes.items()]
    return replace(
        model.with_bank(bank),
        units=replace(units, symbols=("", *shapes)),
        tying=TreeTying.monophone([None, *hmms]),
        occupancies=None if model.occupancies is None else np.bincount(targets, weights).astype(float),
        native={},
    )
