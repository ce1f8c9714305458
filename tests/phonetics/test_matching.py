import pytest

from asrmap.errors import AsrmapError
from asrmap.formats.lexicons import read_lexicon
from asrmap.phonetics.lexicon import Lexicon, Pronunciation
from asrmap.phonetics.matching import compare_phones, fit_lexicon


def word(phones):
    return Lexicon({"word": (Pronunciation(tuple(phones.split())),)})


@pytest.mark.parametrize(
    ("phones", "model", "expected"),
    [
        ("g a: t", "ɡ aː a t̪", "ɡ aː t̪"),
        ("t͡ʃ ˈa i˥˩", "tʃ a i", "tʃ a i"),
        ("m a2 i1 i3", "m a1 a2 i1 i3 ŋ", "m a2 i1 i3"),
        ("m a1 a2 i1 i3", "m a i", "m a a i i"),
        ("K AE1 T AH0", "k ae t ah", "k ae t ah"),
        ("K AE1 T AH0", "k ae t ah ax", "k ae t ax"),
        ("k ae t sp", "K AE0 AE1 T", "K AE1 T"),
        ("K AE2 T", "K AE0 AE1 T", "K AE1 T"),
        ("y eh s", "j y ɛ s", "j ɛ s"),
        ("B IY1 IY0 UW1 ER1", "b i iː uː ɜː ɚ", "b iː i uː ɜː"),
        ("ə b ˈaʊ t", "AH0 AH1 B AW0 AW1 T", "AH0 B AW1 T"),
        ("S { p", "ʃ s æ p", "ʃ æ p"),
        ("aɪ ts", "aj t s", "aj t s"),
        ("SIL a", "sil a", "sil a"),
        ("spn a", "sil noise a", "noise a"),
    ],
)
def test_the_same_sounds_are_respelt(phones, model, expected):
    assert fit_lexicon(word(phones), model.split()) == word(expected)


def test_tables_give_the_sounds_of_either_side():
    found = fit_lexicon(word("sh y"), ["ss", "j", "y"], model_ipa={"ss": "ʃ"}, table={"sh": "ʃ", "y": "j"})
    assert found == word("ss j")


def test_a_sound_that_the_model_lacks_is_an_error_only_in_the_words_needed():
    lexicon = Lexicon({"loch": (Pronunciation(("l", "ɔ", "χ")),), "all": (Pronunciation(("ɔ", "l")),)})
    with pytest.raises(AsrmapError, match=r"χ in 1 word \(loch\); the model's nearest is x"):
        fit_lexicon(lexicon, ["l", "ɔ", "x", "k"])
    assert list(fit_lexicon(lexicon, ["l", "ɔ"], words=["all", "missing"]).entries) == ["all"]


def test_english_fits_across_phone_sets_and_czech_does_not(shared):
    cmudict = read_lexicon(shared / "learners/lexicon.txt")
    espeak = read_lexicon(shared / "bootstrap/donors/en/lexicon.txt")
    assert not compare_phones(cmudict, espeak.phones)[1]
    assert not compare_phones(espeak, cmudict.phones)[1]
    _, unknown = compare_phones(read_lexicon(shared / "bootstrap/targets/cs/lexicon.txt"), cmudict.phones)
    assert {"r̝", "x", "ɲ", "c"} <= {one.phone for one in unknown}
