"""The whole method: align, count, map, assemble, and again; then adapt."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from asrmap.arrays import Floats
from asrmap.corpus.labels import Labels
from asrmap.errors import UsageError
from asrmap.hmm.model import AcousticModel
from asrmap.mapping.ample_speech import AMPLE_MINUTES, with_own_training
from asrmap.mapping.assembly import Assembly, assemble_model
from asrmap.mapping.confusion import Confusion, Level, count_confusions
from asrmap.mapping.contexts import ContextMap
from asrmap.mapping.criteria import Choice, PlaceMapping, choose, map_by_phonology
from asrmap.mapping.given_alignments import with_given_alignments
from asrmap.mapping.inventory import Sources, Target
from asrmap.mapping.phonology import place_distances, prior_weights
from asrmap.mapping.soft import normalised, sample_frames, soft_counts
from asrmap.training.adaptation import Adaptation, adapt_model
from asrmap.training.alignment import align_speech
from asrmap.training.speech import Speech

logger = logging.getLogger(__name__)

DRAFT = Assembly(max_states=400, max_gaussians=10**9, top_gaussians=32)  # for the models that only align


@dataclass(frozen=True)
class Settings:
    """With no `adaptation`, the sources' Gaussians stay exactly as they are.

    `compete` lets the target's own models run against the sources; `normalise` moves each source towards the
    target's recordings before counting; `fit_transform` lets adaptation change the front end's LDA matrix.
    """

    level: Level = "state"
    choice: Choice = field(default_factory=Choice)
    assembly: Assembly = field(default_factory=Assembly)
    adaptation: Adaptation | None = field(default_factory=Adaptation)
    iterations: int = 2
    compete: bool = False
    normalise: bool = True
    fit_transform: bool = True

    def __post_init__(self) -> None:
        if self.iterations < 1:
            raise UsageError(f"--iterations must be at least 1, not {self.iterations}")


@dataclass(frozen=True, eq=False)
class Estimate:
    """The last confusion matrix and its mapping, the sources as they were counted with, and the aligned speech."""

    confusion: Confusion
    mapping: PlaceMapping
    sources: Sources
    speech: Speech
    frames: Floats


def seed_mapping(target: Target, sources: Sources, choice: Choice) -> PlaceMapping:
    return map_by_phonology(target.places, sources.places, place_distances(target, sources), choice)


def estimate_mapping(
    target: Target,
    sources: Sources,
    speech: Speech,
    settings: Settings,
    *,
    labels: Mapping[str, Labels] | None = None,
    fixed: Floats | None = None,
    both_counts: bool = False,
) -> Estimate:
    """Find the mapping.

    Args:
        target: The new language.
        sources: The models that it borrows from.
        speech: Its transcribed speech.
        settings: How to count and choose.
        labels: A first alignment. Without one, phonology alone makes the first model.
        fixed: Weights of the user's. A row that has any is not estimated.
        both_counts: End with hard and soft counts, whichever the criterion needs.
    """

    def with_fixed(mapping: PlaceMapping) -> PlaceMapping:
        if fixed is None:
            return mapping
        return replace(mapping, weights=np.where(fixed.any(axis=1, keepdims=True), fixed, mapping.weights))

    distances = place_distances(target, sources)
    prior, soft = prior_weights(distances), settings.choice.criterion == "soft"
    mapping, moved = with_fixed(map_by_phonology(target.places, sources.places, distances, Choice())), sources
    for iteration in range(settings.iterations):
        logger.info("Mapping, pass %d of %d", iteration + 1, settings.iterations)
        both = both_counts and iteration == settings.iterations - 1
        draft = assemble_model(target, moved, mapping.weights, DRAFT)
        speech = (
            with_given_alignments(draft, speech, labels) if labels and not iteration else align_speech(draft, speech)
        )
        speech.aligned_shards()
        frames = sample_frames(target, speech, sources.front_end)
        guide = mapping.weights + 1e-6 * prior
        contexts = ContextMap(target, sources, guide)
        if settings.normalise:
            moved = normalised(sources, contexts, frames, guide)
        rival = draft if settings.compete else None
        places = sources.places + (target.places if rival else [])
        shares = np.zeros((len(prior), len(places)))
        counts: Floats = np.zeros(shares.shape)
        if both or not soft:
            counts = count_confusions(target, moved, speech, settings.level, rival)
        if both or soft:
            shares[:, : prior.shape[1]] = soft_counts(moved, contexts, frames, prior)
        padded = np.pad(distances, ((0, 0), (0, len(places) - prior.shape[1])), constant_values=np.inf)
        confusion = Confusion(settings.level, target.places, places, counts, shares, padded)
        mapping = with_fixed(choose(confusion, settings.choice))
    return Estimate(confusion, mapping, moved, speech, frames.totals)


def finished_model(
    target: Target, sources: Sources, estimate: Estimate, settings: Settings
) -> tuple[AcousticModel, Speech]:
    """Assemble and adapt. Returns the speech too, as it was last aligned."""
    logger.info("Assembling")
    if settings.adaptation is None:
        model = assemble_model(
            target, sources, estimate.mapping.weights, replace(settings.assembly, exact_gaussians=True)
        )
        return model, align_speech(model, estimate.speech)
    model = assemble_model(target, estimate.sources, estimate.mapping.weights, settings.assembly)
    logger.info("Adapting")
    model, speech = adapt_model(model, estimate.speech, settings.adaptation)
    if speech.minutes < AMPLE_MINUTES:
        return model, speech
    return with_own_training(
        target, model, speech, settings.assembly, settings.adaptation, fit_transform=settings.fit_transform
    )
