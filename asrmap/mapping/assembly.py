"""From a mapping to a model: each target state is a weighted union of source states."""

from dataclasses import dataclass, replace

import numpy as np

from asrmap.arrays import Bools, Floats, Ints, offsets_of, ragged_ranges
from asrmap.errors import UsageError
from asrmap.gmm.posteriors import Shares
from asrmap.gmm.sizing import blend, moments
from asrmap.hmm.clustering import Events
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.monophones import mean_durations
from asrmap.hmm.reduction import within_budget
from asrmap.hmm.transitions import step_transitions
from asrmap.hmm.tree import CENTRE, CLASS, LEFT, RIGHT, Split, walk
from asrmap.hmm.tying import StepTransitions, TreeTying, distinct_triphones
from asrmap.hmm.units import NO_UNIT
from asrmap.mapping.contexts import ContextMap
from asrmap.mapping.inventory import Sources, Target, speech_mask
from asrmap.mapping.phonology import place_distances, prior_weights
from asrmap.training.alignment import is_speech
from asrmap.training.flat_start import monophone_tying, phone_roots
from asrmap.training.triphones import tie_events, with_classes

SAMPLE_WORDS = 8000  # of random text from the lexicon, which shows the contexts that the language has
PAUSE_CHANCE = 0.2
MIN_GAIN = 3.0  # in log likelihood, with one frame for each step of that text
NOISE_GAUSSIANS = 32


@dataclass(frozen=True)
class Assembly:
    """The size of the result.

    Attributes:
        max_states: With 0, or with sources that have no contexts, the result has none.
        max_gaussians: For the whole model; states that occur more get more.
        top_gaussians: Each state keeps at most this many, those with the highest weights.
        exact_gaussians: Meet `max_gaussians` by dropping the lightest, and not by merging.
    """

    max_states: int = 1200
    max_gaussians: int = 20000
    top_gaussians: int = 96
    exact_gaussians: bool = False

    def __post_init__(self) -> None:
        if self.max_states < 0 or min(self.max_gaussians, self.top_gaussians) < 1:
            raise UsageError("--max-gaussians and --top-gaussians must be at least 1, and --max-states at least 0")


def assemble_model(target: Target, sources: Sources, weights: Floats, settings: Assembly) -> AcousticModel:
    """Build the model for a (target places, source places) matrix of weights.

    Every context of the target is looked up in the sources, through the mapping. The target's tree then groups the
    contexts whose sources sound alike, by the sources' questions and by phonology. No two phones share a state.
    """
    contexts, frequencies = _likely_contexts(target, sources.context_dependent)
    context_map = ContextMap(target, sources, weights + 1e-6 * prior_weights(place_distances(target, sources)))
    event, places, shares = _sources_of_events(target, sources, weights, contexts)
    source_states, shares = context_map.states(contexts[event], places), shares * frequencies[event]

    classed, roots = with_classes(contexts, target.topologies), phone_roots(target.units, target.topologies)
    if sources.context_dependent and settings.max_states:
        single = moments(sources.bank)
        terms = np.hstack([np.ones((len(single), 1)), single.means, np.square(single.means) + single.covariances])
        events = Events(classed, Shares(source_states, event, shares, 0.0).by_component(terms, len(classed)))
        tree, states = tie_events(
            events, target.units, roots, target.ipa, max_states=min(settings.max_states, settings.max_gaussians // 4),
            min_gain=MIN_GAIN, more_questions=_carried_questions(sources, context_map),
        )  # fmt: skip
        tying = TreeTying(target.topologies, tree)
    else:
        states = np.array([roots[unit][number] for unit, number in classed[:, [CENTRE, CLASS]].tolist()])
        tying = monophone_tying(target.units, target.topologies)

    occupancies = np.bincount(states, frequencies).astype(float)
    if target.units.silence:  # about half of most audio
        quiet = np.unique(states[contexts[:, CENTRE] == target.units.find(target.units.silence)])
        occupancies[quiet] = occupancies.sum() / len(quiet)
    most = np.full(len(occupancies), settings.top_gaussians)
    most[states[target.place_of[contexts[:, CENTRE], 0] < 0]] = min(NOISE_GAUSSIANS, settings.top_gaussians)
    bank = blend(sources.bank, states[event], source_states, shares, most)

    stretch = (
        np.array([place.steps for place in sources.places])[places]
        / (target.place_of >= 0).sum(axis=1).clip(min=3)[contexts[event, CENTRE]]
    )
    lasting = np.concatenate([mean_durations(model) for model in sources.models.values()])[source_states] * stretch
    tying = _with_durations(tying, np.bincount(states[event], lasting * shares) / np.bincount(states[event], shares))
    model = AcousticModel(target.units, tying, (bank,), sources.front_end, occupancies=occupancies, ipa=target.ipa)
    return within_budget(model, settings.max_gaussians, exact_gaussians=settings.exact_gaussians)


def _likely_contexts(target: Target, with_neighbours: bool) -> tuple[Ints, Floats]:
    """Rows of (left, unit, right, step) and how often each occurs. Every step of every unit has at least one."""
    units, rng = target.units, np.random.default_rng(0)
    pause = [units.find(units.silence)] if units.silence else []
    words = list(target.lexicon.entries)
    spelt: dict[int, list[list[int]]] = {}
    text = []
    draws = rng.permutation(max(SAMPLE_WORDS, len(words)))[:SAMPLE_WORDS] % len(words)
    for turn, (word, paused) in enumerate(zip(draws.tolist(), rng.random(len(draws)) < PAUSE_CHANCE, strict=True)):
        if word not in spelt:
            spelt[word] = [units.of_word(said.phones) for said in target.lexicon.entries[words[word]]]
        text += spelt[word][turn % len(spelt[word])] + pause * bool(paused)
    everything = np.array(list(units.numbers.values()))
    triples = np.column_stack([np.roll(text, 1), text, np.roll(text, -1)])
    plain = ~is_speech(units)[text] | (not with_neighbours)
    triples[plain, LEFT] = triples[plain, RIGHT] = NO_UNIT
    alone = np.column_stack([0 * everything, everything, 0 * everything])
    left, centre, right = np.vstack([triples, alone]).T
    distinct, triple = distinct_triphones(left, centre, right, len(units))
    counts = np.bincount(triple, np.r_[np.ones(len(triples)), np.full(len(alone), 0.01)])
    triples = np.column_stack(distinct)
    sizes = np.array([len(topology or ()) for topology in target.topologies])[triples[:, CENTRE]]
    row, steps = ragged_ranges(0 * sizes, sizes)
    return np.column_stack([triples[row], steps]), counts[row].astype(float)


def _sources_of_events(target: Target, sources: Sources, weights: Floats, contexts: Ints) -> tuple[Ints, Ints, Floats]:
    """Triples of (row of `contexts`, source place, weight). Spoken noise is a little of all the speech."""
    noise = weights[speech_mask(target.places)].mean(axis=0)
    rows, columns = np.nonzero(weights := np.vstack([weights, noise]))
    first = offsets_of(np.bincount(rows))
    places = target.place_of[contexts[:, CENTRE], contexts[:, CLASS]] % len(weights)
    event, entry = ragged_ranges(first[places], np.diff(first)[places])
    return event, columns[entry], weights[rows, columns][entry]


def _carried_questions(sources: Sources, context_map: ContextMap) -> Bools:
    """What the sources' trees ask of neighbours, as sets of the target's units."""
    found = [np.zeros(len(context_map.neighbours[0][LEFT]), bool)]
    for model, sides in zip(sources.models.values(), context_map.neighbours, strict=True):
        nodes = walk(model.tying.tree) if isinstance(model.tying, TreeTying) else ()
        asked = {(node.key, node.members) for node in nodes if isinstance(node, Split) and node.key in sides}
        found += [np.isin(sides[key], list(members)) for key, members in asked]
    return np.unique(found, axis=0)


def _with_durations(tying: TreeTying, durations: Floats) -> TreeTying:
    """Set each state's self-loop, where its topology has one, for it to last so many frames."""
    keys, rows = step_transitions(tying)
    own = np.arange(len(rows)), keys[:, 1] + 1
    stay = np.clip(1 - 1 / durations[keys[:, 2]], 0.2, 0.95) * (rows[own] > 0)
    rows = rows * ((1 - stay) / (1 - rows[own]))[:, None]
    rows[own] = stay
    return replace(tying, trained=StepTransitions(keys, rows))
