"""`score` and `calibrate` on learners' speech."""

import json
import shutil

import numpy as np
import pytest
from praatio import textgrid

import asrmap
from asrmap.formats.audio import read_audio, write_audio
from asrmap.formats.calibrations import builtin_calibration

GOOD, TEXT = "0024-000240010", "IT WAS GOOD FOR ME"  # rated 9.2


def lines(path):
    return {record["id"]: record for record in map(json.loads, path.read_text("utf-8").splitlines())}


def corpus_of(folder, recordings):
    (folder / "audio").mkdir(parents=True)
    for name, (samples, _) in recordings.items():
        write_audio(folder / "audio" / f"{name}.wav", samples, 16000)
    (folder / "text").write_text("".join(f"{name} {text}\n" for name, (_, text) in recordings.items()))
    (folder / "utt2spk").write_text("".join(f"{name} ann\n" for name in recordings))
    return folder


def part_of(source, folder, step):
    (folder / "audio").mkdir(parents=True)
    for name in ("text", "utt2spk"):
        kept = sorted((source / name).read_text().splitlines(keepends=True))[::step]
        (folder / name).write_text("".join(kept))
    for line in kept:
        shutil.copy(source / "audio" / f"{line.split()[0]}.opus", folder / "audio")
    return folder


@pytest.fixture(scope="module")
def learners(shared):
    return shared / "learners"


@pytest.fixture(scope="module")
def faults(learners, tmp_path_factory):
    samples, _ = read_audio(learners / "test" / "audio" / f"{GOOD}.opus")
    noise = np.random.default_rng(0).normal(0, 1, len(samples))
    recordings = {
        "good": (samples, TEXT),
        "padded": (np.r_[np.zeros(48000), samples, np.zeros(48000)], TEXT),
        "quiet": (samples / 8, TEXT),
        "unknown": (samples, "IT WAS GLORP FOR ME"),
        "one_word": (samples, "IT WAS SHARP FOR ME"),
        "wrong": (samples, "SHE CAN NEVER ACCEPT THAT"),
        "cut": (samples[: len(samples) * 45 // 100], TEXT),
        "short": (samples[:1600], TEXT),
        "zeros": (noise * 0, TEXT),
        "hiss": (noise * 20, TEXT),
        "noise": (noise * 3000, TEXT),
    }
    return corpus_of(tmp_path_factory.mktemp("faults"), recordings)


def test_the_shipped_calibration_is_for_the_shipped_model():
    assert builtin_calibration(asrmap.read_model("builtin:english")), "run stage 0 of egs/learners/run.sh"
    assert builtin_calibration(asrmap.read_model("builtin:multilingual")) is None


def test_faulty_recordings_score_low_and_stay_listed(cli, learners, faults, tmp_path):
    printed = cli("score", "builtin:english", faults, learners / "lexicon.txt", tmp_path, "--nj", 1)
    found = lines(tmp_path / "scores.jsonl")
    scores = {name: record["score"] for name, record in found.items()}
    assert len(scores) == 11 and "out of 10" in printed.out
    assert min(scores["good"], scores["padded"], scores["quiet"], scores["unknown"]) > 7
    assert max(scores["wrong"], scores["cut"]) < 4
    assert scores["short"] == scores["zeros"] == scores["hiss"] == scores["noise"] == 0
    assert min(found["one_word"]["words"], key=lambda word: word["score"])["text"] == "SHARP"
    assert [word["score"] is None for word in found["unknown"]["words"]] == [False, False, True, False, False]
    assert "GLORP" in (tmp_path / "missing_words.tsv").read_text()
    speaker, score, _, count = (tmp_path / "speakers.tsv").read_text().splitlines()[1].split("\t")
    assert (speaker, float(score), count) == ("ann", pytest.approx(np.mean(list(scores.values())), abs=1e-3), "11")
    grid = textgrid.openTextgrid(str(tmp_path / "good.TextGrid"), includeEmptyIntervals=False)
    words = [(word["start"], word["end"], f"{word['text']} {word['score']:.1f}") for word in found["good"]["words"]]
    assert [tuple(entry) for entry in grid.getTier("words").entries] == words


def test_a_score_does_not_depend_on_the_other_recordings(learners, faults, tmp_path):
    alone = corpus_of(tmp_path / "alone", {"good": (read_audio(faults / "audio" / "good.wav")[0], TEXT)})
    for corpus, out in (alone, "one"), (faults, "all"):
        asrmap.score("builtin:english", corpus, learners / "lexicon.txt", tmp_path / out)
    assert lines(tmp_path / "one" / "scores.jsonl")["good"] == lines(tmp_path / "all" / "scores.jsonl")["good"]


def test_raw_scores_are_log_posteriors(learners, faults, tmp_path):
    result = asrmap.score("builtin:english", faults, learners / "lexicon.txt", tmp_path, raw=True)
    scores = {sentence.id: sentence.score for sentence in result.sentences}
    assert all(sentence.score == sentence.posterior < 0 for sentence in result.sentences)
    assert max(scores[name] for name in ("wrong", "cut", "short", "zeros", "hiss", "noise")) < scores["good"] - 1


def test_a_calibration_from_sentence_ratings_carries_to_other_speakers(cli, learners, tmp_path):
    train, test = part_of(learners / "train", tmp_path / "train", 10), part_of(learners / "test", tmp_path / "test", 20)
    totals = {name: record["total"] for name, record in lines(learners / "scores.jsonl").items()}
    table, lexicon, own = tmp_path / "ratings.csv", learners / "lexicon.txt", tmp_path / "own.calibration"
    table.write_text("id,score\n" + "".join(f"{name},{total / 2}\n" for name, total in totals.items()))  # harsh raters
    assert "held out" in cli("calibrate", "builtin:english", train, lexicon, table, own, "--folds", 2).out
    result = asrmap.score("builtin:english", test, lexicon, tmp_path / "out", calibration=own, ratings=table)
    found, wanted = np.array([(sentence.score, totals[sentence.id] / 2) for sentence in result.sentences]).T
    assert result.agreement.levels["sentence"].score == pytest.approx(np.corrcoef(found, wanted)[0, 1])
    assert np.corrcoef(found, wanted)[0, 1] > 0.6 and abs(np.mean(found - wanted)) < 1

    other = ("score", "builtin:multilingual", test, lexicon, tmp_path / "other", "--calibration")
    assert "another model" in cli(*other, own, status=1).err
    assert "not a whole file" in cli(*other, table, status=1).err


def test_calibrate_refuses_ratings_that_it_cannot_use(cli, learners, faults, tmp_path):
    call = ("calibrate", "builtin:english", faults, learners / "lexicon.txt", tmp_path / "ratings", tmp_path / "out")
    for ratings, message in [
        ("id\tscore\nother\t5\n", "rates none of"),
        ("id\tscore\ngood\t9\n", "needs at least 30"),
    ]:
        (tmp_path / "ratings").write_text(ratings)
        assert message in cli(*call, status=1).err
        assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_agreement_with_the_raters(learners, tmp_path):
    inputs = "builtin:english", learners / "test", learners / "lexicon.txt", tmp_path
    levels = asrmap.score(*inputs, ratings=learners / "scores.jsonl").agreement.levels
    assert levels["sentence"].score >= 0.75 and levels["speaker"].score >= 0.90 and levels["phone"].score >= 0.45
