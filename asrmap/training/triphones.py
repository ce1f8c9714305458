"""A new tree for a model, from aligned speech."""

from dataclasses import replace
from functools import partial, reduce

import numpy as np

from asrmap.arrays import Bools, Floats, Ints
from asrmap.corpus.passes import map_shards
from asrmap.gmm.density import polynomial_terms
from asrmap.gmm.mixture import Mixture, MixtureBank
from asrmap.gmm.posteriors import summed_by
from asrmap.hmm.clustering import Events, grow_tree
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.topology import padded_rows
from asrmap.hmm.tree import CENTRE, CLASS, Node
from asrmap.hmm.tying import TreeTying
from asrmap.hmm.units import Units
from asrmap.signal.front_end import FrontEnd
from asrmap.training.alignment import AlignedFrames, aligned_frames, is_speech
from asrmap.training.flat_start import Topologies, phone_roots
from asrmap.training.questions import questions_for
from asrmap.training.speech import Speech
from asrmap.training.spoken import Shard

MIN_STATE_FRAMES = 60


def merged_events(first: Events, second: Events) -> Events:
    """In each of the two, no context may occur twice."""
    contexts, event = _distinct(np.vstack([first.contexts, second.contexts]))
    totals = np.zeros((len(contexts), first.totals.shape[1]), first.totals.dtype)
    totals[event[: len(first.contexts)]] = first.totals
    totals[event[len(first.contexts) :]] += second.totals
    return Events(contexts, totals)


def _distinct(contexts: Ints) -> tuple[Ints, Ints]:
    codes = np.ravel_multi_index(tuple(contexts.T), tuple(contexts.max(axis=0) + 1))
    _, first, event = np.unique(codes, return_index=True, return_inverse=True)
    return contexts[first], event


def speech_events(speech: Speech, front_end: FrontEnd, topologies: Topologies) -> Events:
    shards = map_shards(partial(_shard_events, front_end, topologies), speech.aligned_shards())
    contexts, totals = reduce(merged_events, shards)
    return Events(contexts, totals.astype(np.float64))


def _shard_events(front_end: FrontEnd, topologies: Topologies, shard: Shard) -> Events:
    return reduce(merged_events, (_events_of(frames, topologies) for frames in aligned_frames(shard, front_end)))


def _events_of(frames: AlignedFrames, topologies: Topologies) -> Events:
    """In single precision, as hours of speech have very many contexts."""
    contexts, event = _distinct(with_classes(frames.contexts, topologies))
    return Events(contexts, summed_by(event, polynomial_terms(frames.features)).astype(np.float32))


def with_classes(contexts: Ints, topologies: Topologies) -> Ints:
    """Rows of (left, unit, right, step), with the step's class in place of the step."""
    classes = padded_rows([topology.classes if topology else () for topology in topologies])
    return np.column_stack([contexts[:, :CLASS], classes[contexts[:, CENTRE], contexts[:, CLASS]]])


def tie_events(
    events: Events,
    units: Units,
    roots: list[list[int]],
    ipa: dict[str, str],
    *,
    max_states: int,
    min_count: float = 0.0,
    min_gain: float = 0.0,
    more_questions: Bools | None = None,
) -> tuple[Node, Ints]:
    """A tree in which pauses and noises have no context, and each event's state."""
    spoken = is_speech(units)
    fixed = np.ones(max(map(max, filter(None, roots))) + 1, bool)
    fixed[[root for unit in np.flatnonzero(spoken) for root in roots[unit]]] = False
    questions = questions_for(units, ipa, _phone_sounds(events, units))
    if more_questions is not None:
        questions = np.vstack([more_questions, questions])
    return grow_tree(
        events, roots, questions, max_states=max_states, min_count=min_count, min_gain=min_gain, fixed=fixed
    )


def _phone_sounds(events: Events, units: Units) -> dict[str, Floats]:
    contexts, totals = events
    deviations = np.sqrt(gaussians_of(totals.sum(axis=0, keepdims=True)).covariances)
    sounds: dict[str, Floats] = {}
    for phone in units.speech_phones:
        rows = np.isin(contexts[:, CENTRE], units.of_phone[phone])
        if rows.any():
            steps = np.unique(contexts[rows, CLASS], return_inverse=True)[1]
            sounds[phone] = gaussians_of(summed_by(steps, totals[rows])).means / deviations
    return sounds


def gaussians_of(totals: Floats) -> Mixture:
    """A Gaussian from each row of summed `polynomial_terms`."""
    means, squares = np.split(totals[:, 1:] / totals[:, :1], 2, axis=1)
    return Mixture(np.ones(len(totals)), means, np.maximum(squares - np.square(means), 1e-10))


def with_new_tree(
    model: AcousticModel, speech: Speech, topologies: Topologies, max_states: int, roots: list[list[int]] | None = None
) -> AcousticModel:
    """Triphones with one Gaussian for each state. By default each step of each phone is a root."""
    roots = roots or phone_roots(model.units, topologies)
    events = speech_events(speech, model.front_end, topologies)
    # Each step of each unit gets a trace of the average frame, so that those which never occur have a state too.
    everywhere = np.array([(0, unit, 0, number) for unit, row in enumerate(roots) for number in range(len(row))])
    average = events.totals.sum(axis=0) / events.totals[:, 0].sum()
    events = merged_events(events, Events(everywhere, np.tile(1e-3 * average, (len(everywhere), 1))))
    tree, states = tie_events(
        events, model.units, roots, dict(model.ipa), max_states=max_states, min_count=MIN_STATE_FRAMES
    )
    totals = summed_by(states, events.totals)
    bank = MixtureBank(gaussians_of(totals + average), np.arange(len(totals) + 1))
    return replace(model.with_bank(bank), tying=TreeTying(topologies, tree), occupancies=totals[:, 0], native={})
