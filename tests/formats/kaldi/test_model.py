import shutil
import struct
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from asrmap.errors import InputError
from asrmap.formats.kaldi.model import read_mdl
from asrmap.formats.kaldi.stream import BINARY, pack, pack_array
from asrmap.formats.kaldi.tree import read_tree
from asrmap.formats.lexicons import read_lexicon, write_lexicon
from asrmap.formats.models import format_of, read_model, write_model
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.tying import TreeTying
from asrmap.hmm.units import Units
from tests.formats.kaldi.random_models import assert_same_bank, assert_same_model, random_model

SOURCES = [f"{name}-{kind}" for name in ("english", "romance", "northern") for kind in ("mono", "tri")]
MODELS = [f"bootstrap/models/{name}" for name in (*SOURCES, "pooled-lda")]
MODELS += ["kaldi/yesno-he", *(f"kaldi/punjabi/{name}" for name in ("mono", "tri1", "tri3"))]
TO_TEXT = "gmm-copy --binary=false final.mdl text && mv text final.mdl && "
TO_TEXT += "copy-tree --binary=false tree text && mv text tree"
CHAIN_TOPOLOGY = """<Topology> <TopologyEntry> <ForPhones> 1 2 </ForPhones>
<State> 0 <ForwardPdfClass> 0 <SelfLoopPdfClass> 1 <Transition> 0 0.7 <Transition> 1 0.3 </State>
<State> 1 </State> </TopologyEntry> </Topology>"""


@pytest.mark.parametrize("name", MODELS)
def test_real_models_round_trip(shared, tmp_path, name):
    model = read_model(shared / name)
    assert format_of(model) == "kaldi"
    write_model(replace(model, tying=replace(model.tying)), tmp_path)  # a new tying, so nothing is just copied
    assert_same_model(model, read_model(tmp_path))
    if (shared / name / "tree").exists():
        assert (tmp_path / "tree").read_bytes() == (shared / name / "tree").read_bytes()
    before, after = (each.native["kaldi"].transitions for each in (model, read_model(tmp_path)))
    np.testing.assert_array_equal(before.arcs, after.arcs)  # old alignments stay valid


@pytest.mark.parametrize("seed", range(12))
def test_random_models_round_trip_through_kaldi(kaldi, tmp_path, seed):
    model = random_model(seed)
    write_model(model, tmp_path)
    assert_same_model(model, read_model(tmp_path))
    # Kaldi makes its own transition states from our tree and topology, and they must be ours.
    kaldi(f"{TO_TEXT} && gmm-init-model-flat --dim=9 tree topo flat.mdl", tmp_path)
    assert_same_model(model, read_model(tmp_path))
    flat, ours = (read_mdl(tmp_path / name)[0].native["kaldi"].transitions for name in ("flat.mdl", "final.mdl"))
    np.testing.assert_array_equal(flat.tuples, ours.tuples)


def test_kaldi_computes_the_likelihoods_of_a_written_model(kaldi, tmp_path):
    model, frames = random_model(1), np.random.default_rng(0).normal(size=(5, 9)).astype(np.float32)
    write_model(model, tmp_path)
    (tmp_path / "feats").write_bytes(pack("u", BINARY, pack_array(frames)))
    printed = kaldi("gmm-compute-likes final.mdl ark:feats ark,t:-", tmp_path)
    expected = [
        [logsumexp(norm.logpdf(x, m.means, np.sqrt(m.variances)).sum(axis=1), b=m.weights) for m in model.bank]
        for x in frames
    ]
    np.testing.assert_allclose(np.array(printed.split()[2:-1], float), np.ravel(expected), atol=1e-3)


def test_a_self_loop_class_becomes_a_step_and_is_written_back(kaldi, tmp_path):
    (tmp_path / "topo").write_text(CHAIN_TOPOLOGY)
    kaldi("gmm-init-mono topo 3 final.mdl tree", tmp_path)
    assert b"<Tuples>" in (tmp_path / "final.mdl").read_bytes()
    model = read_model(tmp_path)
    assert model.hmm(2).states == (2, 3)
    np.testing.assert_allclose(model.hmm(2).topology.transitions[1:3], [[0, 0, 0.7, 0.3]] * 2, atol=1e-6)
    write_model(model, tmp_path / "out")
    assert kaldi("copy-transition-model --binary=false out/final.mdl -", tmp_path) == kaldi(
        "copy-transition-model --binary=false final.mdl -", tmp_path
    )
    kaldi(TO_TEXT, tmp_path)
    assert_same_model(model, read_model(tmp_path))


def test_a_recipe_with_links_and_a_lang_of_its_own(shared, tmp_path):
    source, exp = shared / "kaldi/punjabi", tmp_path / "exp/mono"
    shutil.copytree(source / "lang", tmp_path / "data/lang", copy_function=shutil.copyfile)
    for name in "phones.txt", "phones/silence.txt", "phones/optional_silence.txt", "phones/align_lexicon.txt":
        file = tmp_path / "data/lang" / name
        file.write_text(file.read_text().replace("sil", "hush"))
    exp.mkdir(parents=True)
    shutil.copy(source / "mono/tree", exp)
    (exp / "final.mdl").symlink_to("40.mdl")
    with pytest.raises(InputError, match=r"link to 40\.mdl, which is missing"):
        read_model(exp)
    shutil.copy(source / "mono/final.mdl", exp / "40.mdl")
    model = read_model(exp)
    assert (model.units.silence, model.units.non_speech, model.front_end.analysis) == ("hush", {"hush"}, None)
    assert_same_bank(model.bank, read_model(exp / "40.mdl").bank)


def test_roles_that_names_do_not_show_are_kept(tmp_path):
    model = random_model(2)
    model = replace(model, units=replace(model.units, silence="t", non_speech=frozenset({"t", "spn"})), grammar_scale=1)
    write_model(model, tmp_path)
    assert (read_model(tmp_path).units, read_model(tmp_path).grammar_scale) == (model.units, 1)


def test_missing_and_foreign_parts(tmp_path):
    for seed in 0, 2:
        write_model(random_model(seed), tmp_path / str(seed))
    (tmp_path / "0/tree").replace(tmp_path / "2/tree")
    assert_same_model(random_model(0), read_model(tmp_path / "0"))  # monophones need no tree
    with pytest.raises(InputError, match=r"tree: does not belong to final\.mdl"):
        read_model(tmp_path / "2")
    (tmp_path / "2/tree").unlink()
    with pytest.raises(InputError, match="tree: is missing"):
        read_model(tmp_path / "2")
    (tmp_path / "0/mfcc.conf").write_text("--num-ceps=12\n")
    assert read_model(tmp_path / "0").front_end.analysis is None
    (tmp_path / "0/phones.txt").write_text("<eps> 0\nsil 1\n")
    with pytest.raises(InputError, match="no name for the model's phones 2, 3"):
        read_model(tmp_path / "0")


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize("name", ["final.mdl", "tree"])
def test_a_file_cut_off_anywhere_is_an_error(request, tmp_path, name, text):
    write_model(random_model(4), tmp_path)
    if text:
        request.getfixturevalue("kaldi")(TO_TEXT, tmp_path)
    whole = (tmp_path / name).read_bytes().rstrip()
    for size in {*range(0, len(whole), len(whole) // 150), len(whole) - 1}:
        (tmp_path / name).write_bytes(whole[:size])
        with pytest.raises(InputError, match=name):
            read_model(tmp_path)


@pytest.mark.parametrize("name", ["final.mdl", "tree"])
def test_damaged_bytes_never_crash(tmp_path, name):
    write_model(random_model(4), tmp_path)
    whole, rng, refused = (tmp_path / name).read_bytes(), np.random.default_rng(0), 0
    for place in rng.integers(min(len(whole), 1800), size=250):
        (tmp_path / name).write_bytes(whole[:place] + rng.bytes(1) + whole[place + 1 :])
        try:
            assert read_model(tmp_path).hmm(1)
        except InputError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"ContextDependency 3 1 ToPdf " + b"SE 0 [ 1 ] { " * 5000, "deeper than the limit"),
        (b"ContextDependency 5 2 ToPdf SE 0 [ 1 ] { CE 0 CE 1 } EndContextDependency", "one neighbour on each side"),
        (pack(BINARY, "ContextDependency", 1, 0, "ToPdf", "SE", 0, struct.pack("<bi", 4, 2**31 - 1)), "cut off"),
        (b"ContextDependency 1 0 ToPdf TE 0 2000000000 ( CE 0 ) EndContextDependency", "cut off"),
    ],
    ids=["deep", "wide", "large set", "large table"],
)
def test_trees_past_the_limits(tmp_path, content, message):
    (tmp_path / "tree").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_tree(tmp_path / "tree")


def test_kaldi_decodes_real_speech_with_a_model_made_in_memory(shared, kaldi, tmp_path):
    english, source = shared / "bootstrap/donors/en", read_model(shared / "bootstrap/models/english-mono")
    units = Units.for_phones(source.units.speech_phones)
    tying = TreeTying.monophone([source.hmm(source.units.find(phone)) if phone else None for phone in units.symbols])
    write_model(AcousticModel(units, tying, source.streams, source.front_end), tmp_path / "model")
    lines = (english / "text").read_text("utf-8").splitlines()[:4]
    names, words = [line.split()[0] for line in lines], {word for line in lines for word in line.split()[1:]}
    (tmp_path / "audio").mkdir()
    for name in names:
        shutil.copy(english / f"audio/{name}.opus", tmp_path / "audio")
    (tmp_path / "text").write_text("\n".join([*lines, ""]), "utf-8")
    (tmp_path / "utt2spk").write_text("".join(f"{name} {name}\n" for name in names))
    write_lexicon(read_lexicon(english / "lexicon.txt").only(words), tmp_path / "lexicon.txt")
    assert float(kaldi(f"{sys.executable} {shared.parent}/tools/kaldi_wer.py model lexicon.txt .", tmp_path)) < 40
