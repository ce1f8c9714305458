import gzip

import numpy as np
import pytest

from asrmap.errors import InputError
from asrmap.formats.kaldi.alignments import read_alignment_labels, read_alignments, transition_ids, write_alignments
from asrmap.formats.kaldi.stream import BINARY, pack, pack_array
from asrmap.formats.models import read_model, write_model
from asrmap.hmm.network import Variant
from asrmap.hmm.search import force_align
from tests.formats.kaldi.random_models import assert_same_bank, random_model
from tests.formats.kaldi.test_fitting import listed_model
from tests.formats.kaldi.test_lang import lexicon_of
from tests.formats.kaldi.test_model import CHAIN_TOPOLOGY


def aligned(model, words, frames):
    return next(force_align(model, [[[Variant(tuple(word))] for word in words]], [frames]))


@pytest.mark.parametrize("reorder", ["true", "false"])
def test_labels_are_those_of_ali_to_phones(shared, kaldi, tmp_path, reorder):
    exp = shared / "kaldi/punjabi/tri1"
    kaldi(f"cp {exp}/{{final.mdl,tree,phones.txt}} . && gunzip -c {exp}/ali.1.gz > original", tmp_path)
    kaldi(f"convert-ali --reorder={reorder} final.mdl final.mdl tree ark:original ark,t:ali.txt", tmp_path)
    labels, phone_of = read_alignment_labels(tmp_path / "ali.txt"), read_model(exp).units.phone_of
    assert labels == read_alignment_labels(exp)
    lines = kaldi("ali-to-phones --write-lengths final.mdl ark:original ark,t:-", tmp_path).splitlines()
    assert len(lines) == len(labels)
    for name, rest in (line.split(maxsplit=1) for line in lines):
        expected = [(phone_of[int(unit)], int(size)) for unit, size in map(str.split, rest.split(";"))]
        assert [(label, round(100 * (end - start))) for label, start, end in labels[name].phones] == expected


@pytest.mark.parametrize("seed", [0, 1, 2, 5, 7, 11])
def test_ids_are_a_path_through_kaldis_own_graph(kaldi, tmp_path, seed):
    model, frames = random_model(seed), np.random.default_rng(seed).normal(size=(60, 9)).astype(np.float32)
    write_model(model, tmp_path, lexicon=lexicon_of("at a t", "tʃa t ʃ a"))
    path = aligned(model, ["at", "tʃa", "at"], frames)
    ids = transition_ids(model, path)
    write_alignments(tmp_path / "ali.1.gz", [("u", ids)])
    states = kaldi("ali-to-pdf final.mdl 'ark:gunzip -c ali.1.gz |' ark,t:-", tmp_path).split()[1:]
    assert list(map(int, states)) == path.states.tolist()
    (tmp_path / "ids").write_text("".join(f"{n} {n + 1} {i} {i}\n" for n, i in enumerate(ids)) + f"{len(ids)}\n")
    graph = "echo u 2 3 2 | compile-train-graphs tree final.mdl lang/L.fst ark:- ark,t:- | tail -n +2 | fstcompile"
    assert kaldi(f"{graph} | fstarcsort > graph && fstcompile ids | fstcompose - graph | fstprint", tmp_path)
    assert [round(100 * phone.start) for phone in read_alignment_labels(tmp_path)["u"].phones] == [*path.edges[:-1]]


def test_ids_of_a_listed_model_fit_its_converted_files(kaldi, tmp_path):
    model, frames = listed_model(1, word_internal=True), np.random.default_rng(0).normal(size=(50, 9))
    write_model(model, tmp_path)
    path = aligned(model, ["abc", "b", "ca"], frames.astype(np.float32))
    write_alignments(tmp_path / "ali", [("u", transition_ids(model, path))], text=True)
    states = np.array(kaldi("ali-to-pdf final.mdl ark:ali ark,t:-", tmp_path).split()[1:], int)
    assert_same_bank(model.bank.take(path.states), read_model(tmp_path).bank.take(states))


def test_ids_with_self_loop_classes(kaldi, tmp_path):
    (tmp_path / "topo").write_text(CHAIN_TOPOLOGY)
    kaldi("gmm-init-mono --perturb-factor=1 topo 3 final.mdl tree", tmp_path)
    model = read_model(tmp_path)
    path = aligned(model, ["12", "2"], np.random.default_rng(0).normal(size=(12, 3)).astype(np.float32))
    write_alignments(tmp_path / "ali", [("u", transition_ids(model, path))])
    assert kaldi("ali-to-pdf final.mdl ark:ali ark,t:-", tmp_path).split()[1:] == list(map(str, path.states))


@pytest.mark.parametrize("name", ["ali", "ali.gz"])
@pytest.mark.parametrize("text", [False, True])
def test_archives_round_trip(tmp_path, name, text):
    entries = [("č", np.array([1, 300, 70000])), ("b", np.array([10])), ("empty", np.array([], int))]
    write_alignments(tmp_path / name, entries, text=text)
    assert [(key, ids.tolist()) for key, ids in read_alignments(tmp_path / name)] == [(k, [*v]) for k, v in entries]


def test_faulty_archives(shared, tmp_path):
    exp = shared / "kaldi/punjabi/mono"
    write_model(read_model(exp), tmp_path)
    packed = (exp / "ali.1.gz").read_bytes()
    for content, message in [
        (packed[:-20], "cut off"),
        (gzip.decompress(packed)[:-3], "cut off"),
        (b"u 1 99999\n", "should have transition ids from 1"),
        (b"u 2 1 1\n", "ends inside a phone"),
        (b"u one two\n", "not followed by transition ids"),
        (pack("u", BINARY, pack_array(np.ones((2, 2)))), "expected a 32-bit integer"),
        (pack("u", BINARY, 2**31 - 1), "the limit is"),
    ]:
        (tmp_path / "ali.1").write_bytes(content)
        with pytest.raises(InputError, match=message):
            read_alignment_labels(tmp_path)
