"""Eq. 5 against brute force, and what scores must do whatever the model."""

from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from asrmap.hmm.network import Variant
from asrmap.scoring.evidence import LOWEST, Listener
from asrmap.scoring.scores import sentence_score
from asrmap.training.spoken import Spoken
from tests.models import random_model


def said(rng, model, words, text=None):
    """Frames sampled from the words' states, held against `text`."""
    units = [0, *(unit for word in words for unit in model.units.of_word(word)), 0]
    frames = []
    for left, unit, right in zip(units, units[1:], units[2:], strict=False):
        for state in model.hmm(unit, left, right).states:
            mixture = model.bank[state]
            chosen = rng.choice(len(mixture), rng.integers(2, 4), p=mixture.weights)
            frames += list(rng.normal(mixture.means[chosen], np.sqrt(mixture.covariances[chosen])))
    text = text or words
    return Spoken("u", "u", np.float32(frames), len(frames) / 100, text, [[Variant(tuple(word))] for word in text])


def scored(model, item):
    listener = Listener(model)
    return sentence_score(listener, *listener.listen([item])[0], None)


def forced_by_brute_force(model, hmm, frames):
    mixtures = [model.bank[state] for state in hmm.states]
    table = np.array(
        [
            logsumexp(norm.logpdf(frames[:, None], m.means, np.sqrt(m.covariances)).sum(axis=2), axis=1, b=m.weights)
            for m in mixtures
        ]
    )
    with np.errstate(divide="ignore"):
        arcs, times = np.log(hmm.topology.transitions), np.arange(len(frames))

    def total(steps):
        nodes = [0, *(step + 1 for step in steps), len(arcs) - 1]
        return table[list(steps), times].sum() + arcs[nodes[:-1], nodes[1:]].sum()

    return table[list(max(product(range(len(mixtures)), repeat=len(frames)), key=total)), times]


@pytest.mark.parametrize("seed", range(4))
def test_the_posterior_is_eq_5(seed):
    rng = np.random.default_rng(seed)
    model = random_model(rng, "abcd", triphone=seed > 0, positional=seed == 3)
    [(item, evidence)] = Listener(model).listen([said(rng, model, ["abc", "da"], ["abd", "da"])])
    path, phones, units = item.path, ["a", "b", "c", "d", "sil"], model.units
    neighbours = [0, *path.units, 0]
    for place, segment in enumerate(evidence.segments):
        left, unit, right = neighbours[segment : segment + 3]
        frames = item.frames[path.edges[segment] : path.edges[segment + 1]]
        rivals = [units.find(phone, units.symbols[unit][1:] * (phone != "sil")) for phone in phones]
        forced = np.array([forced_by_brute_force(model, model.hmm(rival, left, right), frames) for rival in rivals])
        expected = (forced[phones.index(units.phone_of[unit])] - logsumexp(forced, axis=0)).mean()
        assert evidence.posteriors[place] == pytest.approx(expected, abs=1e-3)
        assert evidence.heard[place] == forced.sum(axis=1).argmax()


def test_the_two_k_of_bookcase_are_scored_apart():
    rng = np.random.default_rng(0)
    model = random_model(rng, "bukesg", triphone=False, dimension=20)
    phones = scored(model, said(rng, model, ["bukges"], ["bukkes"])).words[0].phones
    assert [phone.phone for phone in phones] == list("bukkes")
    assert min(phones[2].score, phones[3].score) < -3
    assert "g" in (phones[2].heard, phones[3].heard)
    assert phones[2].score != phones[3].score and phones[2].end == phones[3].start
    assert all(phone.score > -0.5 and phone.heard == phone.phone for phone in (phones[0], phones[-1]))


def test_still_and_short_recordings_get_the_lowest_score():
    rng = np.random.default_rng(0)
    model = random_model(rng, dimension=12)
    item = said(rng, model, ["abc", "ca"])
    for frames, problem in (item.frames * 0, "no speech"), (item.frames[:4], "too short"):
        sentence = scored(model, Spoken("u", "u", frames, 1.0, item.words, item.variants))
        assert problem in sentence.problem
        assert {sentence.score} | {phone.score for word in sentence.words for phone in word.phones} == {LOWEST}
