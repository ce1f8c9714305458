from importlib.resources import files
from pathlib import Path

import pytest
import yaml

from asrmap.formats.corpora import read_corpus
from asrmap.formats.lexicons import read_lexicon

BEEP = "aa ae ah ao aw ax ay ea eh er ey ia ih iy oh ow oy ua uh uw"
BEEP += " b ch d dh f g hh jh k l m n ng p r s sh t th v w y z zh"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(**texts):
    for name, text in texts.items():
        Path(name).write_text(text, "utf-8")


def written(name="out"):
    return Path(name).read_text("utf-8").splitlines()


def test_convert_phone_sets(cli):
    save(cmu="ABOUT  AH0 B AW1 T\nBUT  B AH1 T\n<UNK>  SPN\n")
    cli("lexicon", "convert", "cmu", "out", "--phone-set", "ipa")
    assert written() == ["ABOUT ə b aʊ t", "BUT b ʌ t", "<UNK> SPN"]
    assert "--force" in cli("lexicon", "convert", "cmu", "out", status=1).err
    cli("lexicon", "convert", "cmu", "sampa", "--phone-set", "xsampa", "--keep-stress")
    assert written("sampa")[0] == 'ABOUT @ b "aU t'
    cli("lexicon", "convert", "sampa", "back", "--phone-set", "cmudict", "--format", "cmudict")
    assert written("back") == written("cmu")


def test_convert_keeps_columns_unless_told_otherwise(cli):
    save(weighted="a 0.5 a\n")
    cli("lexicon", "convert", "weighted", "out")
    assert written() == ["a 0.5 a"]
    assert "probabilities" in cli("lexicon", "convert", "weighted", "plain", "--format", "kaldi").err
    assert written("plain") == ["a a"]


@pytest.mark.parametrize("name", ["britfone/britfone.main.3.0.1.csv", "mfa/english_uk_mfa.dict.gz"])
def test_british_dictionaries_convert_to_beep(cli, shared, name):
    cli("lexicon", "convert", shared / "lexicons" / name, "out", "--phone-set", "beep")
    assert set(read_lexicon("out").phones) - {"sil", "spn"} == set(BEEP.split())
    assert {"near n ia", "hair hh ea", "nurse n er s", "lot l oh t", "cup k ah p"} <= set(map(str.lower, written()))


def test_czech_has_no_cmudict_phones(cli, shared):
    lexicon = shared / "bootstrap/targets/cs/lexicon.txt"
    assert "nothing for" in cli("lexicon", "convert", lexicon, "out", "--phone-set", "cmudict", status=1).err
    assert not Path("out").exists()


def test_check(cli, shared):
    save(words="cat k æ t\nloch l ɔ χ\n", text="u1 The cat, the Loch\nu2 the dog\n")
    report = cli("lexicon", "check", "words", "--corpus", ".", "--model", shared / "bootstrap/models/english-mono").out
    assert "χ in 1 word (loch); the model's nearest is x" in report
    assert "4 of 6 spoken" in report
    assert report.split()[-4:] == ["3", "the", "1", "dog"]


def test_merge_follows_the_first_lexicon(cli):
    save(first="CAT K AE1 T\nAH AA1\n", second="cat k ˈɑ t\ntack t ˈæ k\nshack ʃ ˈæ k\ncat k ˈæ t\n")
    assert "SH" in cli("lexicon", "merge", "first", "second", "out").err
    assert written() == ["CAT K AE1 T", "CAT K AA1 T", "AH AA1", "TACK T AE1 K", "SHACK SH AE1 K"]
    cli("lexicon", "merge", "first", "second", "out", "--only-new", "--force")
    assert "CAT K AA1 T" not in written()
    cli("lexicon", "merge", "first", "second", "--force", status=2)


def test_diff(cli):
    save(
        us="CAR  K AA1 R\nBAR  B AA1 R\nHOT  HH AA1 T\nRAT  R AE1 T\nYALL  Y AO1 L\n",
        uk="car k aa\nbar b aa\nhot hh oh t\nrat r ae t\n",
    )
    assert "4 words, of which 1 have" in cli("lexicon", "diff", "us", "uk", "out").out
    assert [line.split("\t")[:4] for line in written()[1:]] == [["R", "", "2", "0.6667"], ["AA", "OH", "1", "0.3333"]]


def test_remap_through_a_table_and_its_yaml(cli):
    save(words="gnats ɡ n a ts\n", table="g k\nts t s\nn no\n")
    assert "left as they are: a" in cli("lexicon", "remap", "words", "table", "out", "--yaml", "map.yaml").err
    assert written() == ["gnats k no a t s"]
    assert yaml.safe_load(Path("map.yaml").read_text("utf-8")) == {"ɡ": "k", "ts": "t s", "n": "no"}
    save(**{"choices.yaml": "a: [2, a]\nn: no\n"})
    cli("lexicon", "remap", "words", "choices.yaml", "out", "--force")
    assert written() == ["gnats ɡ no 2 ts", "gnats ɡ no a ts"]
    save(other="Q k\n")
    assert "has none of them" in cli("lexicon", "remap", "words", "other", "never", status=1).err


def test_remap_through_a_bootstrap_mapping(cli):
    rows = ["target_phone target_state source source_phone source_state weight count"]
    rows += ["a 0 en ɑ 0 0.6 9", "a 0 en æ 0 0.4 6", "a 1 en æ 1 0.9 9", "a 1 es a 1 0.1 1"]
    rows += ["ts 0 en t 0 1 5", "ts 1 en s 1 1 5", "z 0 es z 0 1 4"]
    save(words="atsz a ts z\n", mapping="\n".join(rows).replace(" ", "\t"))
    cli("lexicon", "remap", "words", "mapping", "out")
    assert written() == ["atsz æ t s s"]
    cli("lexicon", "remap", "words", "mapping", "never", "--source", "fr", status=2)
    save(typed="target_phone\tsource_phone\nts\tt s\na\tɑ\n")
    cli("lexicon", "remap", "words", "typed", "out", "--force")
    assert written() == ["atsz ɑ t s z"]


def test_spell(cli):
    save(text="u1 Chata, had! [noise]\nu2 hada d'a ach a 7\n", letters="a a\nc ts\nch x\nh h\n^h -\nd d\nd$ t\nt t\n")
    assert "add rules for 7" in cli("lexicon", "spell", ".", "letters", "out").err
    assert written() == ["a a", "ach a x", "chata x a t a", "d'a d a", "had a t", "hada a d a", "[noise] spn"]
    save(few="a a\n")
    assert "cannot spell 6 of 7" in cli("lexicon", "spell", ".", "few", "never", status=1).err


def test_the_demo_corpus_is_whole_and_its_test_set_is_held_out():
    folder = Path(str(files("asrmap") / "demo_data"))
    train, test = read_corpus(folder / "train"), read_corpus(folder / "test")
    assert (len(train), len(test)) == (36, 18)
    assert not train.by_speaker().keys() & test.by_speaker().keys()
    assert not {one.text for one in train} & {one.text for one in test}
    assert {word for one in (*train, *test) for word in one.text.split()} == set(
        read_lexicon(folder / "lexicon.txt").entries
    )
