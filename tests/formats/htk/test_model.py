import gzip
import re
import shutil
import zipfile
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from asrmap.arrays import offsets_of
from asrmap.errors import AsrmapError, InputError
from asrmap.formats.htk import contexts, files
from asrmap.formats.htk.model import is_htk_model, read_htk_model, write_htk_model
from asrmap.formats.htk.parser import parse_definitions
from asrmap.formats.models import read_model, write_model
from asrmap.gmm.mixture import Mixture, MixtureBank
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.topology import Hmm, Topology
from asrmap.hmm.tying import ListTying
from asrmap.hmm.units import Units
from asrmap.phonetics.lexicon import Lexicon, Pronunciation
from asrmap.signal.front_end import FrontEnd
from asrmap.signal.htk_features import HtkAnalysis

SPPAS = [f"sppas-{code}" for code in ("eng", "fra", "spa", "cmn", "deu", "por", "kor", "pcm", "nan")]
OTHERS = ["p2fa-en-16k", "fase-es", "prosodylab-en", "prosodylab-en/eng.zip", "voxforge-en", "ldc-bpcsad"]
REWRITTEN = [f"rewritten/{name}" for name in ("plain", "streams", "fullcov", "macros", "tiedmix")]
MODELS = [*SPPAS, *OTHERS, "rewritten/octal.mmf", *(name + end for name in REWRITTEN for end in (".mmf", ".bin.mmf"))]

SMALL = """~o <VecSize> 2<nullD><USER>
~v "v" <Variance> 2 1.0 4.0
~h "a" <BeginHMM> <NumStates> 3
<State> 2 <NumMixes> 4
<Mixture> 4 0.75 <Mean> 2 1 2 ~v "v" <GConst> 99
<Mixture> 2 0.0 <Mean> 2 0 0 <Variance> 2 0 0
<Mixture> 1 0.25 <Mean> 2 3 4 ~v v
<TransP> 3
0 1 0
0 .5 .5
0 0 0
<EndHMM>
"""


def read_text_model(folder, text):
    (folder / "model.mmf").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_htk_model(folder / "model.mmf")


def assert_same(first, second, triples=None):
    """The same units, front end and sharing, and in every context the same transitions and distributions."""
    assert first.units == second.units
    assert not first.front_end.differences(second.front_end)
    triples = np.array(list(first.tying.listed) if triples is None else triples).T
    ours, theirs = first.tying.lookup(*triples), second.tying.lookup(*triples)
    np.testing.assert_allclose(ours.transitions, theirs.transitions, rtol=1e-6)
    pairs = np.unique(np.stack([ours.states.ravel(), theirs.states.ravel()])[:, ours.states.ravel() >= 0], axis=1)
    assert pairs.shape[1] == len(set(pairs[0])) == len(set(pairs[1]))
    assert (first.stream_weights is None) == (second.stream_weights is None)
    if first.stream_weights is not None:
        np.testing.assert_allclose(first.stream_weights[pairs[0]], second.stream_weights[pairs[1]], rtol=1e-6)
    for one, other in zip(first.streams, second.streams, strict=True):
        one, other = one.take(pairs[0]), other.take(pairs[1])
        assert one.gaussian_count == other.gaussian_count
        np.testing.assert_allclose(one.components.weights, other.components.weights, rtol=1e-6, atol=2e-7)
        np.testing.assert_allclose(one.components.means, other.components.means, rtol=1e-6)
        tolerance = 1e-3 * one.components.is_full
        np.testing.assert_allclose(one.components.covariances, other.components.covariances, 1e-6, tolerance)


@pytest.mark.parametrize("name", MODELS)
def test_published_models_survive_a_round_trip(htk, tmp_path, name):
    assert is_htk_model(htk / name)
    model = read_htk_model(htk / name)
    for binary in (False, True):
        write_htk_model(model, tmp_path, binary=binary)
        again = read_htk_model(tmp_path)
        assert_same(model, again)
        assert again.tying.listed.keys() == model.tying.listed.keys()
        assert again.tying.word_internal == model.tying.word_internal
        for remembered in ("kind", "macros", "hmm_names", "tied_prefixes"):
            assert getattr(again.native["htk"], remembered) == getattr(model.native["htk"], remembered)


@pytest.mark.parametrize("name", REWRITTEN)
def test_binary_and_text_by_hhed_agree(htk, name):
    assert_same(read_htk_model(htk / f"{name}.mmf"), read_htk_model(htk / f"{name}.bin.mmf"))


def test_what_is_known_of_published_models(htk):
    triphones = read_htk_model(htk / "voxforge-en")
    assert (len(triphones.tying.hmms), len(triphones.tying.listed)) == (4382, 6075)
    assert triphones.tying.word_internal
    assert triphones.front_end.analysis is None
    p2fa = read_htk_model(htk / "p2fa-en-16k/hmmdefs.gz")
    assert (p2fa.units.silence, p2fa.units.non_speech) == ("sil", {"sil", "sp", "br", "cg", "lg", "ls", "ns"})
    assert read_htk_model(htk / "prosodylab-en/eng.zip").front_end.analysis == HtkAnalysis(window_size=250000)
    sppas = [read_htk_model(htk / name) for name in SPPAS]
    assert len({model.front_end.analysis for model in sppas}) == 1
    assert all(set(model.ipa) == set(model.units.speech_phones) for model in sppas)
    assert (sppas[0].ipa["sh"], sppas[1].ipa["hh"]) == ("ʃ", "ɥ")


def random_model(seed):
    rng = np.random.default_rng(seed)
    names = ["a", "ə", "t͡ʃ", 'q"', "'x", "r\\", "2", "~h", "k_>", "<a"]
    phones = ["sil", *rng.choice(names, rng.integers(2, 5), replace=False).tolist()]
    units = Units(("", *phones), "sil", None, frozenset({"sil"}))
    keys = [(0, unit, 0) for unit in range(1, len(units))]
    if seed % 2:
        keys += [key for key in product(range(len(units)), range(2, len(units)), range(len(units))) if key[0] or key[2]]
    hmms = []
    for _ in range(rng.integers(1, len(keys) + 1)):
        size = rng.integers(3, 8)
        matrix = rng.random((size, size)) * (rng.random((size, size)) < 0.4) + np.eye(size, k=1)
        matrix[:, 0] = matrix[-1] = 0
        matrix[:-1] /= matrix[:-1].sum(axis=1, keepdims=True)
        hmms.append(Hmm(Topology.of(matrix), tuple(rng.integers(12, size=size - 2).tolist())))
    tying = ListTying(tuple(hmms), {key: int(rng.integers(len(hmms))) for key in keys})
    full, banks = rng.random() < 0.3, []
    for width in rng.integers(1, 5, rng.integers(1, 4)):
        sizes = rng.integers(1, 4, 12)
        shared = rng.integers(20, size=sizes.sum())
        roots = rng.normal(size=(20, width, width))
        spreads = roots @ roots.mT + np.eye(width) if full else rng.uniform(1e-4, 50, (20, width))
        weights = np.concatenate([rng.dirichlet(np.ones(size)) for size in sizes])
        components = Mixture(weights, rng.normal(size=(20, width))[shared], spreads[shared])
        banks.append(MixtureBank(components, offsets_of(sizes), shared))
    weights = rng.random((12, len(banks))) if len(banks) > 1 else None
    return AcousticModel(units, tying, tuple(banks), FrontEnd(), weights)


@pytest.mark.parametrize("seed", range(30))
def test_random_models_survive_a_round_trip(tmp_path, seed):
    model = random_model(seed)
    write_htk_model(model, tmp_path, binary=seed % 3 == 0)
    assert_same(model, read_htk_model(tmp_path))
    assert seed % 3 == 0 or (tmp_path / "hmmdefs").read_bytes().isascii()


@pytest.mark.parametrize("binary", [False, True])
def test_a_model_cut_off_anywhere_is_refused(tmp_path, binary):
    write_htk_model(random_model(4), tmp_path, binary=binary)
    whole = (tmp_path / "hmmdefs").read_bytes()
    for length in range(0, len(whole.rstrip()), 5 if binary else 17):
        (tmp_path / "hmmdefs").write_bytes(whole[:length])
        with pytest.raises(InputError, match="cut off"):
            read_htk_model(tmp_path)


def test_a_small_file_cut_off_at_every_byte_is_refused(tmp_path):
    for length in range(len(SMALL) - 1):
        with pytest.raises(InputError, match="cut off"):
            read_text_model(tmp_path, SMALL[:length])


@pytest.mark.parametrize("name", ["tiedmix.mmf", "tiedmix.bin.mmf", "streams.bin.mmf"])
def test_published_files_cut_off_within_an_hmm_are_refused(htk, name):
    whole = (htk / "rewritten" / name).read_bytes()
    first = whole.index(b"~h")
    for length in range(first + 1, whole.index(b"~h", first + 1) - 1):
        if length % 7 == 0:
            with pytest.raises(InputError, match="cut off"):
                parse_definitions([(htk / name, whole[:length])])


def test_damaged_and_oversized_packing_is_refused(tmp_path, monkeypatch):
    (tmp_path / "hmmdefs.gz").write_bytes(gzip.compress(SMALL.encode())[:-9])
    with pytest.raises(InputError, match="cut off"):
        read_htk_model(tmp_path)
    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.writestr("model/hmmdefs", SMALL)
    monkeypatch.setattr(files, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="limit"):
        read_htk_model(tmp_path / "model.zip")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_missing_and_weightless_components_are_left_out(tmp_path, encoding):
    mixture = read_text_model(tmp_path, SMALL.replace("\n", "\r\n").encode(encoding)).bank[0]
    assert mixture.weights.tolist() == [0.25, 0.75]
    assert mixture.means.tolist() == [[3, 4], [1, 2]]


def test_gconst_is_computed_anew(tmp_path):
    write_htk_model(read_text_model(tmp_path, SMALL), tmp_path / "out")
    constants = re.findall(r"<GCONST> (\S+)", (tmp_path / "out/hmmdefs").read_text())
    assert list(map(float, constants)) == pytest.approx([2 * np.log(2 * np.pi) + np.log(4)] * 2)


@pytest.mark.parametrize(
    "spread", ["<InvCovar> 2 4 2 10", "<LLTCovar> 2 2 1 3", "<Xform> 2 2 2 1 0 3"], ids=lambda text: text[1:4]
)
def test_each_form_of_full_covariance(tmp_path, spread):
    model = read_text_model(tmp_path, SMALL.replace("~v v", spread))
    np.testing.assert_allclose(model.bank[0].covariances, [np.linalg.inv([[4, 2], [2, 10]]), np.diag([1, 4])])


def test_durations_and_regression_classes(tmp_path, caplog):
    text = SMALL.replace("~h", '~d "d" <Duration> 1 7\n~r "tree" <RegTree> 1 <TNode> 1 2\n~h')
    model = read_text_model(tmp_path, text.replace("<TransP>", '~d "d" <TransP>').replace("0.25", "0.25 <RClass> 1"))
    assert "regression classes tree are left out" in caplog.text
    write_htk_model(model, tmp_path / "out")
    assert (tmp_path / "out/hmmdefs").read_text().count('~d "d"') == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<USER>", '<USER><InputXform> ~j "hlda"', "1: .*input transform"),
        ("<Mixture> 4 0.75", "<DProb> 1", "discrete"),
        ("~v v", "~v w", '7: ~v "w" is not defined'),
        ("2 3 4", "2 3", "7: expected 2 numbers after <MEAN>, found 1"),
        ("2 3 4", "2 3 4,5", "7: expected 2 numbers"),
        ("2 3 4", "3 3 4 5", "2 dimensions"),
        ("2 3 4", "2 3 nan", "not finite"),
        ("1.0 4.0", "1.0 0.0", "no positive variance"),
        ("0.75", "0.5", "add up to 0.75"),
        (".5 .5", ".5 .4", "does not add up"),
        ("<NumStates> 3", "<NumStates> 30000", "from 1 to 256"),
        ("<NumStates> 3", "<NumStates> 4", "needs states 2 to 3"),
    ],
)
def test_faults_are_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read_text_model(tmp_path, SMALL.replace(old, new))


def test_one_file_for_each_hmm_with_the_config_above(tmp_path):
    folder = tmp_path / "hmm3"
    folder.mkdir()
    macros, hmm = SMALL.replace("USER", "FBANK").split('~h "a"')
    for name, text in {"zmacros": macros, "a": hmm, "b": f'~h "b"{hmm}', "proto": hmm}.items():
        (folder / name).write_text(text)
    (tmp_path / "config").write_text("TARGETRATE = 50000\nNUMCHANS = 2\nSOURCERATE = 1250")
    model = read_htk_model(folder)
    assert model.units.phones == ["a", "b"]
    assert model.front_end.analysis == HtkAnalysis("FBANK", 8000, 50000, num_chans=2)


def test_a_folder_of_several_models_asks_for_one(htk):
    with pytest.raises(InputError, match="several models"):
        read_htk_model(htk / "rewritten")


def test_a_model_cut_between_two_hmms_is_caught_by_its_list(htk, tmp_path):
    shutil.copy(htk / "sppas-eng/monophones", tmp_path)
    text = (htk / "sppas-eng/hmmdefs").read_text()
    (tmp_path / "hmmdefs").write_text(text[: text.rindex("~h")])
    with pytest.raises(InputError, match="lists zh"):
        read_htk_model(tmp_path)


@pytest.mark.parametrize("length", [0, 100, 30000])
def test_a_tiedlist_that_is_cut_off_is_refused(htk, tmp_path, length):
    shutil.copy(htk / "voxforge-en/hmmdefs", tmp_path)
    (tmp_path / "tiedlist").write_text((htk / "voxforge-en/tiedlist").read_text()[:length].rpartition("\n")[0])
    with pytest.raises(InputError, match="cut off"):
        read_htk_model(tmp_path)


def test_energies_in_a_stream_of_their_own(tmp_path):
    stream = "<Stream> {} <Mean> 2 0 0 <Variance> 2 1 1 "
    streams, ending = stream.format(1) + stream.format(2), SMALL[SMALL.index("<TransP>") :]
    hmm = f'~h "a" <BeginHMM> <NumStates> 3 <State> 2 {streams}{ending}'
    (tmp_path / "config").write_text("TARGETRATE = 100000\nNUMCEPS = 1\nSOURCERATE = 625")
    model = read_text_model(tmp_path, "~o <StreamInfo> 2 2 2 <MFCC_E_D>" + hmm)
    assert model.front_end.expand(np.arange(4.0)[None]).tolist() == [[0, 2, 1, 3]]
    write_htk_model(model, tmp_path / "out")
    assert "<MFCC_E_D>" in (tmp_path / "out/hmmdefs").read_text()


def test_sharing_is_undone_where_the_model_changed(htk, tmp_path):
    model = read_htk_model(htk / "rewritten/macros.mmf")
    shifts = np.arange(len(model.bank.components))[:, None]
    changed = model.with_bank(
        replace(model.bank.with_components(means=model.bank.components.means + shifts), shared=None)
    )
    write_htk_model(changed, tmp_path)
    assert_same(changed, read_htk_model(tmp_path))


def test_pauses_and_ipa_that_names_do_not_show_are_kept(tmp_path):
    model = random_model(2)
    pause, noise = model.units.phones[1:3]
    units = Units(model.units.symbols, pause, noise, frozenset({pause, noise}))
    write_model(replace(model, units=units, ipa={"sil": "ʃ"}), tmp_path, "htk")
    again = read_model(tmp_path)
    assert (again.units, again.ipa) == (units, {"sil": "ʃ"})


def test_hyphens_are_part_of_a_monophone_and_refused_in_a_triphone(tmp_path):
    def renamed(model):
        symbols = model.units.symbols
        return replace(model, units=replace(model.units, symbols=(*symbols[:-1], f"sil-{symbols[2]}")))

    write_htk_model(model := renamed(random_model(2)), tmp_path)
    assert_same(model, read_htk_model(tmp_path))
    with pytest.raises(AsrmapError, match="rename sil-"):
        write_htk_model(renamed(random_model(3)), tmp_path)


def test_the_dictionary_lets_words_end_in_a_pause(htk, tmp_path):
    lexicon = Lexicon.of([("we", Pronunciation(("w", "i")))])
    write_htk_model(read_htk_model(htk / "sppas-kor"), tmp_path, lexicon)
    assert (tmp_path / "dict").read_text() == "!SIL sil\n<unk> dummy sp\nwe w i sp\n"
    write_htk_model(read_htk_model(htk / "sppas-fra"), tmp_path, lexicon)  # its sp is no tee
    assert (tmp_path / "dict").read_text().endswith("we w i\nwe w i sil\n")
    with pytest.raises(AsrmapError, match="lacks: i, w"):
        write_htk_model(read_htk_model(htk / "ldc-bpcsad"), tmp_path, lexicon)


def triples_of(units, words, count):
    """The contexts in a random run of words and silences."""
    choices = [*(units.of_word(word) for word in words), [units.find(units.silence)]]
    run = [0, *(unit for n in np.random.default_rng(0).integers(len(choices), size=count) for unit in choices[n]), 0]
    return list(zip(run, run[1:], run[2:], strict=False))


def random_words(units, count):
    rng = np.random.default_rng(1)
    return [tuple(rng.choice(units.speech_phones, rng.integers(1, 5)).tolist()) for _ in range(count)]


@pytest.mark.parametrize(
    "name",
    [
        "bootstrap/models/english-mono",
        pytest.param("bootstrap/models/english-tri", marks=pytest.mark.slow),
        "kaldi/punjabi/tri3",
    ],
)
def test_kaldi_models_keep_every_context(shared, tmp_path, name):
    model = read_model(shared / name)
    write_model(model, tmp_path, "htk")
    again = read_model(tmp_path)
    assert "<USER>" in (tmp_path / "macros").read_text()
    assert not again.tying.word_internal
    assert not again.tying.transparent
    assert_same(model, again, triples_of(model.units, random_words(model.units, 500), 3000))


def test_a_long_list_is_cut_down_to_the_lexicon_or_refused(shared, tmp_path, monkeypatch):
    model = read_model(next((shared / "kaldi/mfa-2022-en").glob("*.zip")))
    monkeypatch.setattr(contexts, "MAX_LIST", 600_000)
    with pytest.raises(AsrmapError, match="with a lexicon"):
        write_htk_model(model, tmp_path)
    words = random_words(model.units, 30)
    write_htk_model(model, tmp_path, Lexicon.of((f"w{n}", Pronunciation(word)) for n, word in enumerate(words)))
    again = read_htk_model(tmp_path)
    triples = triples_of(model.units, words, 3000)
    assert_same(model, again, triples)
    assert_same(model.speaker_independent, again.speaker_independent, triples)
    assert (
        f"w0 {' '.join(model.units.symbols[n] for n in model.units.of_word(words[0]))}\n"
        in (tmp_path / "dict").read_text()
    )
