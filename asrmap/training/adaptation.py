"""Adapting a model to a little speech, from the broadest change to the finest."""

from dataclasses import dataclass, replace

import numpy as np

from asrmap.arrays import Ints
from asrmap.gmm.sizing import moments
from asrmap.gmm.statistics import Priors
from asrmap.gmm.transforms import regressed_means, shifted_means
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.monophones import unit_states
from asrmap.training.alignment import align_speech, is_speech
from asrmap.training.estimation import ModelStatistics, gather, reestimate
from asrmap.training.speech import Speech

OFF = float("inf")


@dataclass(frozen=True)
class Adaptation:
    """At each stage, how many frames the result of the stage before is worth. OFF skips a stage.

    Attributes:
        compensation: Cepstral mean compensation: one shift for speech, and one for pauses.
        regression: MLLR of the means, for all speech and then for each of `classes` regression classes.
        phones: A shift for each step of each phone, shared by all its contexts.
        states: A shift for each state.
        gaussians: MAP estimates of each Gaussian.
        transitions: MAP estimates of the transitions.
    """

    compensation: float = 100.0
    regression: float = 3000.0
    classes: int = 4
    phones: float = 100.0
    states: float = 100.0
    gaussians: Priors = Priors(means=12.0, variances=100.0, weights=30.0)  # noqa: RUF009
    transitions: float = 50.0
    iterations: int = 2


def adapt_model(model: AcousticModel, speech: Speech, settings: Adaptation) -> tuple[AcousticModel, Speech]:
    """Align and adapt in turn. The prior is always the model that was given, so iterating does not overfit."""
    adapted = model
    for _ in range(settings.iterations):
        speech = align_speech(adapted, speech)
        adapted = replace(adapted_to(model, gather(adapted, speech), settings), unadapted=model.unadapted)
    return adapted, speech


def adapted_to(model: AcousticModel, statistics: ModelStatistics, settings: Adaptation) -> AcousticModel:
    bank, found = model.bank, statistics.gaussians
    phone_step, spoken = state_groups(model)
    stages = [
        (shifted_means, spoken, settings.compensation),
        (regressed_means, spoken, settings.regression),
        (regressed_means, regression_classes(model, spoken, settings.classes), settings.regression),
        (shifted_means, phone_step, settings.phones),
        (shifted_means, np.arange(len(bank)), settings.states),
    ]
    for estimate, groups, prior_count in stages:
        if prior_count != OFF:
            of_component = groups[bank.owners]
            if bank.shared is not None:  # the copies of a shared Gaussian must move together
                _, first, copy = np.unique(bank.shared, return_index=True, return_inverse=True)
                of_component = of_component[first][copy]
            bank = bank.with_components(means=estimate(bank.components, found, of_component, prior_count))
    return reestimate(model.with_bank(bank), statistics, settings.gaussians, settings.transitions)


def state_groups(model: AcousticModel) -> tuple[Ints, Ints]:
    """For each state, a number for its phone and step, and 1 if it is speech."""
    units, steps, states = unit_states(model).T
    phones = np.unique(model.units.phone_of, return_inverse=True)[1]
    phone_step, spoken = np.zeros((2, model.state_count), np.int64)
    phone_step[states] = phones[units] * (steps.max() + 1) + steps
    spoken[states] = is_speech(model.units)[units]
    return phone_step, spoken


def regression_classes(model: AcousticModel, spoken: Ints, count: int) -> Ints:
    """Class 0 for pauses. Speech is cut into `count` classes by halving the largest across its widest direction."""
    states = moments(model.bank)
    points, classes = states.means / np.sqrt(states.covariances.mean(axis=0)), spoken.copy()
    for new in range(2, min(count, int(spoken.sum())) + 1):
        members = np.flatnonzero(classes == 1 + np.bincount(classes)[1:].argmax())
        centred = points[members] - points[members].mean(axis=0)
        classes[members[centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1] > 0]] = new
    return classes
