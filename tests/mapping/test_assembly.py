import itertools
from dataclasses import replace

import numpy as np
import pytest

from asrmap.errors import AsrmapError
from asrmap.hmm.network import Variant
from asrmap.mapping.assembly import Assembly, assemble_model
from asrmap.mapping.bootstrap import Settings, estimate_mapping, seed_mapping
from asrmap.mapping.criteria import Choice
from asrmap.mapping.inventory import Sources, Target, new_units
from asrmap.phonetics.lexicon import Lexicon, Pronunciation
from asrmap.signal.front_end import FrontEnd
from asrmap.training.speech import Speech
from asrmap.training.spoken import Spoken
from tests.models import random_model


def target_of(words, ipa=None):
    lexicon = Lexicon.of(("".join(phones), Pronunciation(tuple(phones))) for phones in words)
    units, topologies = new_units(lexicon, positional=False)
    return Target(units, topologies, ipa or {phone: phone for phone in units.speech_phones}, lexicon)


def source_phones(mapping, phone):
    return [
        mapping.sources[row.argmax()].phone
        for place, row in zip(mapping.targets, mapping.weights, strict=True)
        if place.phone == phone
    ]


def test_a_source_tree_is_carried_over_exactly():
    source = random_model(np.random.default_rng(0), "aist", steps=3)
    names = dict(zip("AIST", "aist", strict=True))
    target, sources = target_of(itertools.product(names, repeat=3), names), Sources({"s": source})
    model = assemble_model(target, sources, seed_mapping(target, sources, Choice(n_best=1)).weights, Assembly())
    for left, centre, right in itertools.product(names, repeat=3):
        ours = model.hmm(*map(model.units.find, (centre, left, right)))
        theirs = source.hmm(*(source.units.find(names[phone]) for phone in (centre, left, right)))
        for our_state, their_state in zip(ours.states, theirs.states, strict=True):
            found, expected = model.bank[our_state], source.bank[their_state]
            main = found.heaviest(len(expected))
            assert (main.means == expected.means).all() and np.sort(found.weights)[-len(expected) :].sum() > 0.99
        np.testing.assert_allclose(ours.topology.transitions, theirs.topology.transitions)


def test_a_diphthong_maps_to_a_sequence_and_steps_may_differ_in_number():
    sources = Sources({"s": random_model(np.random.default_rng(1), "aitʃ", steps=5, triphone=False)})
    target = target_of([["tʃ", "ai"]])
    mapping = seed_mapping(target, sources, Choice(n_best=1))
    assert source_phones(mapping, "ai")[::2] == ["a", "i"]
    assert source_phones(mapping, "tʃ")[::2] == ["t", "ʃ"]
    model = assemble_model(target, sources, mapping.weights, Assembly(top_gaussians=2))
    assert not model.tying.context_dependent and model.bank.sizes.max() == 2
    np.testing.assert_allclose(model.bank.totals(model.bank.components.weights), 1)


def test_different_front_ends_are_refused_by_name():
    model = random_model(np.random.default_rng(2))
    with pytest.raises(AsrmapError, match=r"one and two .*normalisation: none against mean"):
        Sources({"one": model, "two": replace(model, front_end=FrontEnd(normalisation="mean"))})


@pytest.mark.parametrize(
    ("level", "criterion", "compete"),
    [
        ("state", "soft", False),
        ("phone", "soft", False),
        ("state", "1", True),
        ("phone", "2", False),
        ("state", "3", False),
    ],
)
def test_the_audio_overrules_phonology(level, criterion, compete):
    """Synthetic frames in which the lexicon's `e` is really the source's `ɪ`."""
    rng = np.random.default_rng(3)
    source = random_model(rng, "aeɪst", steps=3, triphone=False, dimension=12)
    words, said = ["tas", "set", "ate", "sea"], {"e": "ɪ"}

    def frames(phones):
        states = np.repeat([state for phone in phones for state in source.hmm(source.units.find(phone)).states], 3)
        picks = source.bank.offsets[states] + rng.integers(source.bank.sizes[states])
        return (source.bank.components.means[picks] + rng.normal(size=(len(picks), 12))).astype(np.float32)

    items = []
    for number in range(20):
        text = rng.choice(words, 3).tolist()
        phones = ["sil", *(said.get(letter, letter) for letter in "".join(text)), "sil"]
        items.append(Spoken(str(number), "one", frames(phones), 1.0, text, [[Variant(tuple(word))] for word in text]))
    settings = Settings(level, Choice(criterion, 1), compete=compete)
    mapping = estimate_mapping(target_of(words), Sources({"s": source}), Speech.of(items), settings).mapping
    assert [source_phones(mapping, phone) for phone in "aest"] == [[phone] * 3 for phone in "aɪst"]
