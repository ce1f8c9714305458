"""Statistics of aligned speech, and the models that they give."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add

import numpy as np

from asrmap.arrays import Floats
from asrmap.corpus.passes import sum_shards
from asrmap.gmm.mixture import MixtureBank
from asrmap.gmm.posteriors import accumulate_aligned
from asrmap.gmm.statistics import Priors, Statistics, update_bank
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.transitions import count_transitions, update_transitions
from asrmap.training.alignment import aligned_frames
from asrmap.training.speech import Speech
from asrmap.training.spoken import Shard

VARIANCE_FLOOR = 0.02  # of the mean variance of the model's Gaussians


@dataclass(frozen=True, eq=False)
class ModelStatistics:
    gaussians: Statistics
    transitions: Floats

    def __add__(self, other: "ModelStatistics") -> "ModelStatistics":
        return ModelStatistics(self.gaussians + other.gaussians, self.transitions + other.transitions)

    @property
    def occupancies(self) -> Floats:
        return self.transitions.sum(axis=(1, 2))

    @property
    def log_likelihood(self) -> float:
        """For one frame, on average."""
        return self.gaussians.log_likelihood / self.transitions.sum()


def gather(model: AcousticModel, speech: Speech) -> ModelStatistics:
    """The statistics of the speech along the paths that it has."""
    return sum_shards(partial(_gather_shard, model), speech.aligned_shards())


def _gather_shard(model: AcousticModel, shard: Shard) -> ModelStatistics:
    parts = (
        ModelStatistics(
            accumulate_aligned(model.bank, frames.features, frames.states), count_transitions(model, frames.paths)
        )
        for frames in aligned_frames(shard, model.front_end)
    )
    return reduce(add, parts)


def variance_floor(bank: MixtureBank) -> Floats:
    return VARIANCE_FLOOR * bank.components.variances.mean(axis=0)


def reestimate(
    model: AcousticModel, statistics: ModelStatistics, priors: Priors, transition_prior: float
) -> AcousticModel:
    """Update Gaussians and transitions. A prior of infinity leaves its parameters as they are."""
    floor = variance_floor(model.bank)
    model = model.with_bank(update_bank(model.bank, statistics.gaussians, priors, floor=floor))
    if np.isinf(transition_prior):
        return model
    return replace(model, tying=update_transitions(model.tying, statistics.transitions, transition_prior))
