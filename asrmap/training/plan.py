"""The stages of `asrmap train`, and their sizes for a given amount of speech."""

import logging
import math
from dataclasses import dataclass, field, replace
from typing import Literal

from asrmap.errors import UsageError
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.monophones import as_monophones
from asrmap.hmm.tying import TreeTying
from asrmap.training.alignment import align_speech
from asrmap.training.flat_start import Topologies
from asrmap.training.projection import lda_front_end
from asrmap.training.retraining import PARAMETERS, Schedule, retrain, train_monophones, train_triphones
from asrmap.training.speech import Speech

logger = logging.getLogger(__name__)

LDA_CONTEXT, LDA_DIMENSION = 3, 40


@dataclass(frozen=True)
class Plan:
    """What is None follows the amount of speech. With no `context`, the tying stays as it is."""

    context: Literal["mono", "tri"] | None = None
    lda: bool = False
    states: int | None = None
    gaussians: int | None = None
    iterations: int | None = None
    parameters: set[str] = field(default_factory=lambda: set(PARAMETERS))
    most_gaussians: float = math.inf  # of triphones, however much speech there is

    def __post_init__(self) -> None:
        if any(value is not None and value < 1 for value in (self.states, self.gaussians, self.iterations)):
            raise UsageError("--states, --gaussians and --iterations must be at least 1")
        if self.context == "mono" and (self.lda or self.states):
            raise UsageError("--lda and --states are for --context tri")


def train_model(model: AcousticModel, speech: Speech, plan: Plan, *, flat: bool) -> tuple[AcousticModel, Speech]:
    """Train from a `flat` model or a seed. Returns the speech too, aligned with the result."""
    minutes, triphones = speech.minutes, plan.context == "tri"
    if flat:
        logger.info("Training monophones from a flat start")
        usual = int(min(200 * minutes**0.6, 1000 if triphones else 4000))
        model, speech = train_monophones(
            model, speech, (not triphones and plan.gaussians) or usual, plan.iterations or 20
        )
    elif not triphones:
        model = as_monophones(model) if plan.context else model
        count = plan.iterations or 8
        schedule = Schedule(count, plan.gaussians or 0, range(0, count, 3), parameters=plan.parameters)
        model, speech = retrain(model, speech, schedule)
    if triphones:
        logger.info("Training triphones")
        speech, topologies = align_speech(model, speech), _topologies(model)
        if plan.lda:
            model = replace(model, front_end=lda_front_end(model, speech, LDA_CONTEXT, LDA_DIMENSION))
        count = plan.iterations or 16
        rotate = range(2, count // 2, 2) if plan.lda else ()
        gaussians = plan.gaussians or int(min(300 * minutes**0.75, plan.most_gaussians))
        schedule = Schedule(count, gaussians, range(5, count, 5), rotate)
        model, speech = train_triphones(model, speech, topologies, plan.states or int(100 * minutes**0.55), schedule)
    return model, align_speech(model, speech)


def _topologies(model: AcousticModel) -> Topologies:
    if isinstance(model.tying, TreeTying):
        return model.tying.topologies
    return tuple(model.hmm(unit).topology if symbol else None for unit, symbol in enumerate(model.units.symbols))
