"""Viterbi training with mixing up."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from asrmap.errors import UsageError
from asrmap.gmm.sizing import allot, split
from asrmap.gmm.statistics import Priors
from asrmap.hmm.model import AcousticModel
from asrmap.training.alignment import align_speech, retie
from asrmap.training.estimation import gather, reestimate
from asrmap.training.flat_start import Topologies, align_evenly
from asrmap.training.projection import with_mllt
from asrmap.training.speech import Speech
from asrmap.training.triphones import with_new_tree

logger = logging.getLogger(__name__)

PARAMETERS = ("means", "variances", "weights", "transitions")
FRAMES_PER_GAUSSIAN = 25  # a state is not split further than this
# The last estimate counts as a few frames, which steadies Gaussians that have little data.
STEADYING = {"means": 0.0, "variances": 3.0, "weights": 1.0, "transitions": 5.0}


def parse_parameters(names: str) -> set[str]:
    chosen = set(names.replace(",", " ").lower().split())
    if not chosen or not chosen <= set(PARAMETERS):
        raise UsageError(f"--update takes some of {','.join(PARAMETERS)}, not {names!r}")
    return chosen


@dataclass(frozen=True)
class Schedule:
    """The mixtures grow to `gaussians` over the first three quarters of the iterations."""

    iterations: int
    gaussians: int
    realign: Collection[int]
    rotate: Collection[int] = ()
    parameters: Collection[str] = PARAMETERS


def retrain(model: AcousticModel, speech: Speech, schedule: Schedule) -> tuple[AcousticModel, Speech]:
    """Train on speech that is aligned with the model. A state with no frames keeps its parameters."""
    means, variances, weights, transitions = (
        STEADYING[name] if name in schedule.parameters else np.inf for name in PARAMETERS
    )
    growing = max(1, 3 * schedule.iterations // 4)
    sizes = np.linspace(model.gaussian_count, schedule.gaussians, growing + 1)[1:].astype(int)
    rng = np.random.default_rng(0)
    for iteration in range(schedule.iterations):
        if iteration in schedule.realign:
            speech = align_speech(model, speech)
        if iteration in schedule.rotate:
            model = with_mllt(model, speech)
        statistics = gather(model, speech)
        progress = iteration + 1, schedule.iterations, model.gaussian_count, statistics.log_likelihood
        logger.info("Iteration %d of %d: %d Gaussians, training log likelihood %.3f a frame", *progress)
        model = reestimate(model, statistics, Priors(means, variances, weights), transitions)
        model = replace(model, occupancies=statistics.occupancies)
        if iteration < min(growing, schedule.iterations - 1) and sizes[iteration] > model.gaussian_count:
            most = (statistics.occupancies // FRAMES_PER_GAUSSIAN).astype(int)
            wanted = allot(sizes[iteration], statistics.occupancies, model.bank.sizes, most, power=0.3)
            model = model.with_bank(split(model.bank, wanted, rng))
    return model, speech


def train_monophones(
    flat: AcousticModel, speech: Speech, gaussians: int, iterations: int = 20
) -> tuple[AcousticModel, Speech]:
    realign = [*range(1, iterations // 3), *range(iterations // 3, iterations, 2)]
    return retrain(flat, speech.changed(partial(align_evenly, flat)), Schedule(iterations, gaussians, realign))


def train_triphones(
    model: AcousticModel,
    speech: Speech,
    topologies: Topologies,
    states: int,
    schedule: Schedule,
    roots: list[list[int]] | None = None,
) -> tuple[AcousticModel, Speech]:
    """Train anew, in the model's front end, from the units and steps that the speech is aligned with."""
    model = with_new_tree(model, speech, topologies, states, roots)
    return retrain(model, speech.changed(partial(retie, model)), schedule)
