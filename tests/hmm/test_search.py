"""Search against brute force over unit sequences, and against hmmlearn."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hmmlearn.base import BaseHMM
from scipy.special import logsumexp

from asrmap.hmm.forward_backward import forward_backward
from asrmap.hmm.graph import compile_network, state_loop
from asrmap.hmm.network import Network, Variant
from asrmap.hmm.search import Searcher, force_align, scorer_of, transcript_searcher
from tests.models import random_model

WORDS = [[Variant(("a", "b")), Variant(("c",), -0.4)], [Variant(("b",))], [Variant(("a", "c", "a"))]]
RHYMES = [  # with last phones in common, and with a pronunciation that is likelier for one word than for another
    [Variant(("a", "b"), -0.1), Variant(("c", "a"), -0.7)],
    [Variant(("c", "b"), -0.2), Variant(("a",), -0.33)],
    [Variant(("c", "a"), -0.05), Variant(("b", "c", "b"))],
]
HALF = np.log(0.5)


def chain_score(model, units, likelihoods, combine):
    """The score of one sequence of units with left-to-right HMMs, by the textbook recursion."""
    hmms = [
        model.hmm(unit, left, right) for left, unit, right in zip([0, *units], units, [*units[1:], 0], strict=False)
    ]
    states = [state for hmm in hmms for state in hmm.states]
    stay = np.concatenate([np.diag(hmm.topology.transitions)[1:-1] for hmm in hmms])
    scores = np.r_[likelihoods[0, states[0]], np.full(len(states) - 1, -np.inf)]
    for row in likelihoods[1:]:
        scores = combine(scores + np.log(stay), np.r_[-np.inf, (scores + np.log(1 - stay))[:-1]]) + row[states]
    return scores[-1] + np.log(1 - stay[-1])


def spellings(model, words):
    """Each sequence of units that the words allow, with its log probability."""
    pause = [[], [model.units.find("sil")]]
    for variants, pauses in itertools.product(
        itertools.product(*words), itertools.product(pause, repeat=len(words) + 1)
    ):
        units = list(pauses[0])
        for variant, after in zip(variants, pauses[1:], strict=True):
            units += model.units.of_word(variant.phones) + after
        yield units, sum(variant.log_probability for variant in variants) + HALF * len(pauses)


def case(seed, frame_count):
    rng = np.random.default_rng(seed)
    model = replace(random_model(rng, triphone=seed % 3 > 0, positional=seed % 2 == 0), grammar_scale=1.0)
    frames = rng.normal(0, 2, (frame_count, 4))
    return model, frames, scorer_of(model).log_likelihoods(frames).astype(float)


@pytest.mark.parametrize("seed", range(6))
def test_alignment_and_forward_backward_equal_brute_force(seed):
    model, frames, likelihoods = case(seed, 40)
    options = list(spellings(model, WORDS))
    best = [chain_score(model, units, likelihoods, np.maximum) + weight for units, weight in options]
    _, path = force_align(model, [WORDS[:1], WORDS], [frames, frames])
    assert path.units.tolist() == options[np.argmax(best)][0]
    assert path.score == pytest.approx(max(best) + HALF, abs=1e-3)  # the last word's short pause is optional too
    assert [word.number for word in path.words] == [0, 1, 2]
    np.testing.assert_allclose(path.log_likelihoods, likelihoods[np.arange(40), path.states], atol=1e-5)

    total = logsumexp([chain_score(model, units, likelihoods, np.logaddexp) + weight for units, weight in options])
    posteriors = forward_backward(transcript_searcher(model, [WORDS]).graph, scorer_of(model), frames)
    assert posteriors.log_likelihood == pytest.approx(total + HALF, abs=1e-3)
    np.testing.assert_allclose(posteriors.probabilities.sum(axis=1), 1, atol=1e-4)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("words", [WORDS, RHYMES])
def test_word_loop_equals_brute_force(seed, words):
    model, frames, likelihoods = case(seed, 8)
    scores = {}
    for length in range(5):
        for numbers in itertools.product(range(3), repeat=length):
            for units, weight in spellings(model, [words[number] for number in numbers]):
                if 0 < len(units) <= 4:
                    score = chain_score(model, units, likelihoods, np.maximum) + weight - length * np.log(3)
                    scores[numbers] = max(score, scores.get(numbers, -np.inf))
    network = Network(model)
    network.add_word_loop(words)
    path = Searcher(compile_network(network), scorer_of(model)).best_path(frames)
    assert tuple(word.number for word in path.words) == max(scores, key=scores.get)
    assert path.score == pytest.approx(max(scores.values()), abs=1e-3)


def test_too_few_frames_give_no_path():
    model, frames, _ = case(1, 9)
    assert list(force_align(model, [WORDS], [frames])) == [None]


class GivenLikelihoods(BaseHMM):
    def _compute_log_likelihood(self, likelihoods):
        return likelihoods


def test_long_state_loop_equals_hmmlearn():
    model, frames, likelihoods = case(1, 6000)  # long enough for dead tokens to be collected
    count, switch = model.state_count, 0.02
    graph = state_loop(np.arange(count), np.log(switch))
    reference = GivenLikelihoods(count)
    reference.startprob_ = np.full(count, 1 / count)
    reference.transmat_ = (switch + np.eye(count)) / (1 + switch * count)
    posteriors = forward_backward(graph, scorer_of(model), frames)
    np.testing.assert_allclose(posteriors.probabilities, reference.predict_proba(likelihoods), atol=1e-4)

    reference.transmat_ = np.maximum(switch, np.eye(count)) / (1 + switch * (count - 1))
    path = Searcher(graph, scorer_of(model)).best_path(frames)
    assert path.states.tolist() == reference.predict(likelihoods).tolist()
