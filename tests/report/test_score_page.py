from asrmap.corpus.corpus import Failure
from asrmap.report import scores as page
from asrmap.scoring.scores import PhoneScore, SentenceScore, WordScore, speaker_scores
from tests.report.pages import MARKUP, Parsed


def sentence(name, score):
    phones = [PhoneScore(f"phone{MARKUP}", score, 0, 1, -1, f"heard{MARKUP}")]
    words = [WordScore(f"word{MARKUP}", score, 0, 1, -1, phones), WordScore("missing", None, 1, 2, None, [])]
    return SentenceScore(name, score, f"speaker{MARKUP}", 2, -1, None, words)


def test_text_stays_text_and_is_coloured_by_score(tmp_path):
    speakers = speaker_scores([sentence(f"id{MARKUP}", 1.0), sentence("good", 9.0)])
    page.write_score_page(tmp_path / "p.html", speakers, [Failure("x", f"reason{MARKUP}")], calibrated=True)
    parsed = Parsed(tmp_path / "p.html")
    assert {kind + MARKUP for kind in ("id", "speaker", "word", "phone", "heard", "reason")} <= set(parsed.texts)
    assert not parsed.fetched
    assert [given["class"] for tag, given in parsed.tags if tag == "b"] == ["b0", "unscored", "b4", "unscored"]


def test_a_large_corpus_shows_its_lowest_recordings(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MOST_SENTENCES", 2)
    speakers = speaker_scores([sentence("best", 9.0), sentence("poor", 2.0), sentence("fair", 6.0)])
    page.write_score_page(tmp_path / "p.html", speakers, [], calibrated=True)
    assert {"best", "poor", "fair"} & set(Parsed(tmp_path / "p.html").texts) == {"poor", "fair"}
