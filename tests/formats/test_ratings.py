import math

import pytest

from asrmap.errors import InputError
from asrmap.formats.ratings import read_ratings
from asrmap.scoring.ratings import Rating, WordRating


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "ratings").write_bytes(text.encode(encoding))
    return read_ratings(tmp_path / "ratings")


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    text = "Class 3\r\nID;Rater;Score\r\n007;x;7,5\r\n\r\nb;y;\r\nc;y;0\r\n"
    assert read(tmp_path, text, "utf-16") == {"007": Rating(7.5), "c": Rating(0)}


def test_both_layouts_of_json_lines_agree(tmp_path):
    ours = '{"id": "a", "score": 8, "words": [{"text": "I", "score": 9, "phones": [{"phone": "AY", "score": 5}]}]}'
    theirs = '{"id": "a", "total": 8, "words": [{"text": "I", "total": 9, "phones": ["AY"], "phone_scores": [1]}]}'
    assert read(tmp_path, ours) == read(tmp_path, theirs) == {"a": Rating(8, (WordRating("I", 9, ("AY",), (5,)),))}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id\tscore\na\t85\n", ":2: has a rating of 85"),
        ("id\tscore\na\t8\na\t7\n", ":3: rates a a second time"),
        ('{"id": "a", "score": 1}\n{"id": "b"}', ":2: has no 'score'"),
        ('{"id": "a", "score": 1, "words": [3]}', ":1: is not one utterance's ratings"),
        ('[\n{"id": "a", "score": 1}\n]', ":1: is not one utterance's ratings"),
    ],
)
def test_faults_name_their_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_another_pronunciation_is_paired_by_edit_distance():
    rated = WordRating("FOR", 9, ("F", "AO0", "R"), (1, 2, 3))
    assert rated.of_phones(["F", "R"]) == [1, 3]
    assert rated.of_phones(["F", "W", "AO", "R"]) == pytest.approx([1, math.nan, 2, 3], nan_ok=True)


def test_words_that_the_lexicon_cut_otherwise_keep_the_others_in_place():
    rating = Rating(5, (WordRating("IT", 1), WordRating("KILLING'S", 2), WordRating("NOT", 3)))
    first, *cut, last = (word.score for word in rating.of_words(["it", "killing", "'s", "not"]).words)
    assert (first, last) == (1, 3) and [score for score in cut if not math.isnan(score)] == [2]
