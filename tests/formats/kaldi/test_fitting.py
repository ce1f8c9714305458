from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from asrmap.errors import AsrmapError
from asrmap.formats.models import read_model, write_model
from asrmap.hmm.topology import Hmm, Topology
from asrmap.hmm.tying import ListTying
from asrmap.hmm.units import Units
from tests.formats.kaldi.random_models import assert_same_bank, random_bank, random_model

TEE = Topology.of(np.array([[0, 0.7, 0.3], [0, 0.5, 0.5], [0, 0, 0]]))


def listed_model(seed, *, word_internal):
    """Triphones that share states and differ in their transitions, with `sil` and a tee `sp`."""
    rng = np.random.default_rng(seed)
    units = Units(("", "a", "b", "c", "sil", "sp"), "sil", None, frozenset({"sil", "sp"}))
    hmms = [Hmm(Topology.left_to_right(2, rng.choice([0.5, 0.6])), tuple(rng.integers(6, size=2))) for _ in range(12)]
    hmms += [Hmm(Topology.silence(3), (6, 7, 8)), Hmm(TEE, (7,))]
    listed = {key: int(rng.integers(12)) for key in product(range(5), (1, 2, 3), range(5)) if rng.random() < 0.7}
    tying = ListTying(tuple(hmms), listed | {(0, 4, 0): 12, (0, 5, 0): 13}, word_internal, frozenset({5}))
    return replace(random_model(1), units=units, tying=tying, streams=(random_bank(rng, 9),), occupancies=None)


def assert_same_words(model, written, words):
    """Each phone of each word has the same Gaussians and transitions, between any neighbours."""
    for word in words:
        before = model.units.of_word(word)
        after = written.units.of_word(word)
        for outer in model.units.silence, word[0]:
            edge = 0 if model.tying.word_internal else model.units.find(outer)
            old = [edge, *before, edge]
            new = [written.units.find(outer, "_E"), *after, written.units.find(outer, "_B")]
            for n in range(1, len(word) + 1):
                ours, theirs = model.hmm(old[n], old[n - 1], old[n + 1]), written.hmm(new[n], new[n - 1], new[n + 1])
                assert_same_bank(model.bank.take(np.array(ours.states)), written.bank.take(np.array(theirs.states)))
                np.testing.assert_allclose(ours.topology.transitions, theirs.topology.transitions, atol=1e-5)


@pytest.mark.parametrize("word_internal", [False, True])
def test_a_list_becomes_an_exact_tree(tmp_path, word_internal):
    model = listed_model(0, word_internal=word_internal)
    write_model(model, tmp_path)
    written = read_model(tmp_path)
    assert written.units.positional == word_internal
    assert_same_words(model, written, [word for size in (1, 2, 3) for word in product("abc", repeat=size)])
    assert written.hmm(written.units.find("sp")).topology.transitions[0].tolist() == [0, 1, 0]


@pytest.mark.parametrize("name", ["voxforge-en", "sppas-eng", "sppas-fra", "ldc-bpcsad", "rewritten/macros.mmf"])
def test_htk_models_keep_their_hmms_and_load_in_kaldi(shared, kaldi, tmp_path, name):
    model = read_model(shared / "htk" / name)
    write_model(model, tmp_path)
    written = read_model(tmp_path)
    assert not model.front_end.analysis or not model.front_end.differences(written.front_end)
    assert written.units.non_speech == model.units.non_speech
    words = np.random.default_rng(0).choice(model.units.speech_phones, (30, 3)).tolist()
    assert_same_words(model, written, words)
    assert f"number of pdfs {written.state_count}\n" in kaldi("gmm-info final.mdl", tmp_path)
    assert f"num-pdfs {written.state_count}\n" in kaldi("tree-info tree", tmp_path)


def test_what_kaldi_cannot_hold_is_refused_by_name(tmp_path):
    model = listed_model(0, word_internal=False)
    hmms = model.tying.hmms
    longer = replace(model.tying, hmms=(Hmm(Topology.left_to_right(3), (0, 1, 2)), *hmms[1:]))
    for message, changes in {
        "streams": {"streams": model.streams * 2},
        "stream weights": {"stream_weights": np.full((9, 1), 0.5)},
        "full covariances": {"streams": (replace(model.bank, components=model.bank.components.as_full()),)},
        r"tee model\): sp": {"units": replace(model.units, non_speech=frozenset({"sil"}))},
        "number of states": {"tying": longer},
        "not finite": {"streams": (model.bank.with_components(means=model.bank.components.means * np.nan),)},
    }.items():
        with pytest.raises(AsrmapError, match=message):
            write_model(replace(model, **changes), tmp_path)
