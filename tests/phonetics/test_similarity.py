import numpy as np
import pytest

from asrmap.phonetics.chart import CONSONANTS, VOWELS
from asrmap.phonetics.similarity import FEATURE_NAMES, broad_class, distances, features, segments


@pytest.mark.parametrize(
    ("phone", "nearer", "farther"),
    [
        ("aː", "a", "ɛː"), ("aː", "ɑː", "iː"), ("r", "ɾ", "l"), ("r", "ɹ", "n"), ("ɲ", "nʲ", "n"), ("ʎ", "lʲ", "l"),
        ("c", "kʲ", "p"), ("ts", "tʃ", "t"), ("tɕ", "tʃ", "ts"), ("dʒ", "ʒ", "b"), ("aj", "aɪ", "a"),
        ("ɝ", "ɚ", "ə"), ("ɚ", "ɹ", "l"), ("ʋ", "v", "b"), ("r̝", "ʒ", "l"), ("ɒ", "ɔ", "æ"), ("ɯ", "ɨ", "a"),
        ("j", "i", "l"), ("w", "u", "m"), ("ɦ", "h", "z"), ("ɓ", "b", "m"), ("q", "k", "t"), ("ŋ", "n", "k"),
    ],
)  # fmt: skip
def test_the_nearer_phone_is_the_expected_one(phone, nearer, farther):
    ((near, far),) = distances([phone], [nearer, farther])
    assert near < far


def test_distances_are_symmetric_bounded_and_zero_only_for_the_same():
    phones = [*VOWELS, *CONSONANTS, "aɪ", "tʃ", "aː", "t̪", "aɪɚ", "ndʒ"]
    found = distances(phones, phones)
    np.testing.assert_allclose(found, found.T)
    np.testing.assert_array_equal(found == 0, np.eye(len(phones)))
    assert found.max() <= 2
    np.testing.assert_allclose(distances(phones[:5], phones[30:]), found[:5, 30:])
    assert distances(["g", "t͡ʃ"], ["ɡ", "tʃ"]).diagonal().tolist() == [0, 0]


def test_segments_and_classes():
    assert [segments(phone) for phone in ("aɪ", "t͡ʃ", "aː", "aɪɚ")] == [["a", "ɪ"], ["t", "ʃ"], ["aː"], ["a", "ɪ", "ɚ"]]
    classes = [broad_class(phone) for phone in ("aj", "w", "ɹ", "ɾ", "ŋ", "h", "tsʰ", "ʔ")]
    assert classes == ["vowel", "glide", "liquid", "liquid", "nasal", "fricative", "affricate", "stop"]
    assert all(features(letter).shape == (len(FEATURE_NAMES),) for letter in (*VOWELS, *CONSONANTS))


@pytest.mark.slow
def test_features_equal_panphons():
    import panphon

    table = panphon.FeatureTable()
    for segment in ("a", "aː", "kʰ", "t͡ʃ", "ɡ", "ç", "ɛ̃", "lʲ", "n̩", "ə˞", "t̪"):
        expected = table.word_fts(segment)[0]
        assert features(segment).tolist() == [expected[name] for name in FEATURE_NAMES], segment
