import unicodedata

import pytest

from asrmap.errors import AsrmapError
from asrmap.phonetics.lexicon import Lexicon, Pronunciation


def lexicon_of(words):
    return Lexicon.of((word, Pronunciation(("a",))) for word in words.split())


@pytest.mark.parametrize(
    ("words", "transcript", "expected"),
    [
        ("HELLO WORLD", "“Hello, world!”", "HELLO WORLD"),
        ("us US", "US us Us", "US us us"),
        ("don't", "Don’t", "don't"),
        ("don’t", "DON'T.", "don’t"),
        ("'em em", "'em, ‘em em", "'em 'em em"),
        ("dogs' dogs said", "dogs', 'said'", "dogs' said"),
        ("café", unicodedata.normalize("NFD", "Café"), "café"),
        (unicodedata.normalize("NFD", "café"), "CAFÉ", unicodedata.normalize("NFD", "café")),
        ("well known", "well-known", "well known"),
        ("well-known well known", "Well‐known,", "well-known"),
        ("email", "e-mail", "email"),
        ("l' homme", "L’homme", "l' homme"),
        ("ılık ilik istanbul", "Ilık İlik İstanbul", "ılık ilik istanbul"),
        ("straße", "STRASSE", "straße"),
        ("mr. x", "Mr., – x", "mr. x"),
        ("yes no", "yes/no yes,no", "yes no yes no"),
        ("3d", "3D", "3d"),
        ("well laughter", "(well-nigh) [laughter] <unk> 50 % &", "well-nigh [laughter] <unk> 50 % &"),
    ],
)
def test_words_of(words, transcript, expected):
    assert lexicon_of(words).words_of(transcript) == expected.split()


def test_with_phones_splits_drops_and_joins_variants():
    lexicon = Lexicon.of([("x", Pronunciation(("ai", "h"), 0.2)), ("x", Pronunciation(("a", "i"), 0.7))])
    assert lexicon.with_phones({"ai": ["a", "i"], "h": []}).entries == {"x": (Pronunciation(("a", "i"), 0.7),)}
    assert lexicon.phones == ["a", "ai", "h", "i"]
    assert lexicon.examples("h") == ["x"]
    with pytest.raises(AsrmapError, match=r"leaves x .* with no phone"):
        lexicon.with_phones({"ai": [], "h": []})
