"""Soft counts: each target place as a mixture of source places, with weights estimated by EM."""

from functools import partial
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats, Ints
from asrmap.corpus.passes import map_shards
from asrmap.gmm.density import to_posteriors
from asrmap.gmm.likelihoods import StateScorer
from asrmap.gmm.posteriors import accumulate_aligned
from asrmap.gmm.statistics import frames_by_label
from asrmap.gmm.transforms import regressed_means, shifted_means
from asrmap.hmm.tree import CENTRE, CLASS
from asrmap.mapping.contexts import ContextMap
from asrmap.mapping.inventory import Sources, Target
from asrmap.signal.front_end import FrontEnd
from asrmap.training.adaptation import Adaptation, state_groups
from asrmap.training.alignment import aligned_frames
from asrmap.training.speech import Speech

MAX_FRAMES = 1000  # of one place; more would not change its weights
CANDIDATES = 24
PRIOR_COUNT = 30.0  # frames that phonology is worth
LIKELIHOOD_POWER = 0.5  # neighbouring frames say much the same, so each counts for less
ITERATIONS = 10


class PlacedFrames(NamedTuple):
    """A sample of the frames of each target place, with their (left, unit, right), and how many each place has."""

    features: Floats
    contexts: Ints
    places: Ints
    totals: Floats


def sample_frames(target: Target, speech: Speech, front_end: FrontEnd) -> PlacedFrames:
    totals = np.zeros(len(target.places))
    for path in speech.paths:
        places = target.place_of[path.by_frame(path.units), path.steps]
        totals += np.bincount(places[places >= 0], minlength=len(totals))
    chances = np.append(MAX_FRAMES / np.maximum(totals, 1), 0)
    rng, parts = np.random.default_rng(0), []
    for frames in aligned_frames(speech, front_end):
        contexts = frames.contexts
        places = target.place_of[contexts[:, CENTRE], contexts[:, CLASS]]
        kept = rng.random(len(places)) < chances[places]
        parts.append((frames.features[kept], contexts[kept, :CLASS], places[kept]))
    features, contexts, places = (np.concatenate(column) for column in zip(*parts, strict=True))
    return PlacedFrames(features, contexts, places, totals)


def soft_counts(sources: Sources, contexts: ContextMap, frames: PlacedFrames, prior: Floats) -> Floats:
    """Each frame is scored by the candidates' states for its own neighbours."""
    count = min(CANDIDATES, prior.shape[1])
    candidates = np.argsort(-prior, axis=1, kind="stable")[:, :count]
    scorer = StateScorer([sources.bank])
    groups = frames_by_label(frames.places)
    settings, first, setting = np.unique(
        np.column_stack([frames.contexts, frames.places]), axis=0, return_index=True, return_inverse=True
    )
    states = contexts.states(np.repeat(settings, count, axis=0), candidates[frames.places[first]].ravel())
    states = states.reshape(-1, count)[setting.ravel()]
    work = ((frames.features[rows], states[rows], prior[place, candidates[place]]) for place, rows in groups)
    counts = np.zeros(prior.shape)
    for (place, _), shares in zip(groups, map_shards(partial(_posterior_shares, scorer), work), strict=True):
        counts[place, candidates[place]] = frames.totals[place] * shares
    return counts


def _posterior_shares(scorer: StateScorer, work: tuple[Floats, Ints, Floats]) -> Floats:
    features, states, prior = work
    distinct, column = np.unique(states, return_inverse=True)
    scores = np.take_along_axis(scorer.log_likelihoods(features, distinct), column.reshape(states.shape), axis=1)
    weights = prior
    for _ in range(ITERATIONS):
        posteriors = LIKELIHOOD_POWER * scores + np.log(np.maximum(weights, 1e-300))
        to_posteriors(posteriors)
        weights = posteriors.sum(axis=0) + PRIOR_COUNT * prior
    return posteriors.mean(axis=0) * (prior > 0)


def normalised(sources: Sources, contexts: ContextMap, frames: PlacedFrames, weights: Floats) -> Sources:
    """Move each source towards the target's recordings, so that the mapping follows sounds and not microphones."""
    models, settings = {}, Adaptation()
    for (name, model), best in zip(sources.models.items(), sources.best_places(weights), strict=True):
        states = contexts.states(frames.contexts, best[frames.places]) - sources.first_states[name]
        statistics = accumulate_aligned(model.bank, frames.features, states)
        bank, spoken = model.bank, state_groups(model)[1][model.bank.owners]
        for estimate, prior_count in (shifted_means, settings.compensation), (regressed_means, settings.regression):
            bank = bank.with_components(means=estimate(bank.components, statistics, spoken, prior_count))
        models[name] = model.with_bank(bank)
    return Sources(models)
