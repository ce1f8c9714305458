import pytest

from asrmap.errors import AsrmapError
from asrmap.formats.lexicons import read_lexicon
from asrmap.phonetics.conversion import respelling
from asrmap.phonetics.ipa import normalise
from asrmap.phonetics.phone_sets import is_speech, to_ipa


@pytest.mark.parametrize(
    ("phones", "expected"),
    [
        ("g a: t͡ʃ ʧ ˈe ˌeɪ ɔ˨˩ˀ á ʃ", "ɡ aː tʃ tʃ e eɪ ɔˀ a ʃ"),
        ("ɛ+ ʲ a` ss ttʃ cʰcʰ aːː nʲʲ ᵻ ɚ", "ɛ j a sː tʃː cʰː aː nʲ ɨ ɚ"),
        ("ⁿd kʼ ǃ ŋ͡m tɕh ɓ sˤ ç", "nd kʼ ǃ ŋm tɕʰ ɓ sˤ ç"),
        ("ʔe tS ə ɛ", "ʔe tʃ ə ɛ"),
        ("ɑ1 ɑ2 ɑɜ ɑ5 i2 i5 iouɜ", "ɑ ɑ ɑ ɑ i i iou"),
        ("a1 a2 i3 i4 m", "a a i i m"),
        ("AH0 AH1 ER0 ER1 Y JH R", "ə ʌ ɚ ɝ j dʒ ɹ"),
        ("ah er y ow", "ʌ ɝ j oʊ"),
        ("ah er y ow oh ax ia", "ʌ ɜː j əʊ ɒ ə ɪə"),
        ("2: 9 y tS r\\ @` t_h \"aI s` b_< a6 t'", "øː œ y tʃ ɹ ɚ tʰ aɪ ʂ ɓ aɐ tʲ"),
        ("a e y j r", "a e y j r"),
    ],
)
def test_to_ipa(phones, expected):
    assert list(to_ipa(phones.split()).values()) == expected.split()


def test_unreadable_phones_are_named_or_come_from_the_table():
    phones = ["a", "sh", "ng", "phonea", "☃"]
    with pytest.raises(AsrmapError, match=r"sh, ng, phonea, ☃.*--phone-table"):
        to_ipa(phones)
    assert to_ipa(phones, {"sh": "ʃ", "a": "ɑ:"}, strict=False) == {"a": "ɑː", "sh": "ʃ"}


def test_capital_letters_are_not_taken_for_xsampa():
    assert to_ipa("ABCDEFGHIKL", strict=False) == {}


def test_every_shared_inventory_is_read_and_survives_xsampa(shared):
    paths = [*shared.glob("bootstrap/*/*/lexicon.txt"), *shared.glob("lexicons/mfa/*.gz")]
    assert len(paths) == 33
    for path in paths:
        sounds = to_ipa(filter(is_speech, read_lexicon(path).phones))
        assert all(normalise(sound) == sound for sound in sounds.values())
        written = respelling(list(sounds), "xsampa")
        back = to_ipa(name for (name,) in written.values())
        assert {phone: back[name] for phone, (name,) in written.items()} == sounds, path
