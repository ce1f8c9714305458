import shutil
from dataclasses import replace

import pytest

from asrmap.errors import AsrmapError, InputError
from asrmap.formats.kaldi.lang import is_lang, read_lang
from asrmap.formats.models import read_model, write_model
from asrmap.phonetics.lexicon import Lexicon, Pronunciation
from tests.formats.kaldi.random_models import random_model
from tests.formats.kaldi.test_fitting import listed_model


def lexicon_of(*lines):
    return Lexicon.of((line.split()[0], Pronunciation(tuple(line.split()[1:]))) for line in lines)


def test_a_users_lang_comes_out_as_prepare_lang_made_it(shared, kaldi, tmp_path):
    original = shared / "kaldi/punjabi/lang"
    assert is_lang(original) and not is_lang(original.with_name("mono"))
    lang, model = read_lang(original), read_model(original.with_name("mono"))
    assert lang.units == model.units
    assert [len(lang.topologies[unit]) for unit in (1, 6)] == [3, 3]
    assert lang.lexicon.entries["chaar"] == (Pronunciation(("c", "A", "r")),)
    # Homophones are marked in the order of the lexicon that prepare_lang.sh was given, where `sil` came first.
    entries = {"sil": lang.lexicon.entries["sil"], **lang.lexicon.entries}
    write_model(model, tmp_path, lexicon=replace(lang.lexicon, entries=entries))
    for theirs in (file for file in original.rglob("*") if file.is_file()):
        ours = tmp_path / "lang" / theirs.relative_to(original)
        if theirs.suffix == ".fst":
            encode = "fstencode --encode_labels"
            kaldi(f"fstrmepsilon {ours} | {encode} - code | fstdeterminize > a", tmp_path)
            kaldi(f"fstrmepsilon {theirs} | {encode} --encode_reuse - code | fstdeterminize > b", tmp_path)
            kaldi("fstequivalent --delta=0.01 a b", tmp_path)
        else:
            lines = [sorted(line.split() for line in each.read_text().splitlines()) for each in (ours, theirs)]
            assert lines[0] == lines[1], theirs.name


@pytest.mark.parametrize("seed", [2, 5])
def test_homophones_and_prefixes_make_a_graph(kaldi, tmp_path, seed):
    lexicon = lexicon_of("at a t", "att a t", "a a", "tata t a t a", "tata t ʃ", "pause sil")
    write_model(random_model(seed), tmp_path, lexicon=lexicon)
    assert read_lang(tmp_path / "lang").lexicon.entries == {**lexicon.entries, "<unk>": (Pronunciation(("spn",)),)}
    (tmp_path / "G.txt").write_text("".join(f"0 0 {word} {word}\n" for word in range(1, 7)) + "0\n")
    kaldi(
        "fstcompile G.txt G.fst && timeout 20 compile-graph --read-disambig-syms=lang/phones/disambig.int "
        "tree final.mdl lang/L_disambig.fst G.fst HCLG.fst",
        tmp_path,
    )
    said = {line.split()[3] for line in kaldi("fstprint HCLG.fst", tmp_path).splitlines() if len(line.split()) > 3}
    assert said == set("0123456")


def test_a_short_pause_becomes_optional_silence(tmp_path):
    write_model(listed_model(0, word_internal=True), tmp_path, lexicon=lexicon_of("ab a b sp"))
    assert (tmp_path / "lexicon.txt").read_text() == "ab a b\n"
    assert "ab ab a_B b_E\n" in (tmp_path / "lang/phones/align_lexicon.txt").read_text()


def test_faults_are_named(shared, tmp_path):
    with pytest.raises(AsrmapError, match=r"lacks: q \(in qat\)"):
        write_model(random_model(0), tmp_path, lexicon=lexicon_of("qat q a t"))
    lang = shutil.copytree(shared / "kaldi/punjabi/lang", tmp_path / "lang", copy_function=shutil.copyfile)
    (lang / "phones/align_lexicon.txt").write_text("do do d_B o_E\nzo zo z_B o_E\n")
    with pytest.raises(InputError, match=r"align_lexicon\.txt:2: the phone 'z_B'"):
        read_lang(lang)
