"""The main job through the command line, on the synthetic demo corpus and the built-in model."""

import csv
import re
import shutil

import numpy as np
import pytest
import soundfile

import asrmap
from asrmap.commands.demo import DATA

TRAIN, TEST, LEXICON = DATA / "train", DATA / "test", DATA / "lexicon.txt"
SMALL = ["--max-states", 200, "--max-gaussians", 2000, "--iterations", 1]


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def error_rate(model, tmp_path, **options):
    return asrmap.recognize(model, TEST, LEXICON, tmp_path / "heard", force=True, **options).errors.rate


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return asrmap.demo(tmp_path_factory.mktemp("demo") / "out")


@pytest.fixture
def corpus(tmp_path):
    return shutil.copytree(TEST, tmp_path / "corpus")


def test_the_demo_learns_from_its_audio(demo, tmp_path):
    assert demo.held_out.after.errors.rate < demo.held_out.before.errors.rate
    assert demo.held_out.after.log_likelihood > demo.held_out.before.log_likelihood
    assert "held out" in str(demo)
    assert error_rate(demo.out, tmp_path) == pytest.approx(demo.held_out.after.errors.rate, abs=1)
    names = {"final.mdl", "tree", "final.occs", "phones.txt", "topo", "mfcc.conf", "final.mat", "mapping.tsv"}
    assert names <= {path.name for path in demo.out.iterdir()}


def test_the_same_bytes_with_any_number_of_jobs(cli, tmp_path):
    for jobs in 1, 2:
        printed = cli("bootstrap", TEST, LEXICON, tmp_path / str(jobs), *SMALL, "--nj", jobs)
    assert "on the training speech" in printed.out
    for name in "final.mdl", "tree", "mapping.tsv":
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes()
    assert asrmap.read_model(tmp_path / "1").gaussian_count <= 2000
    assert "--force" in cli("bootstrap", TEST, LEXICON, tmp_path / "1", status=1).err


def test_no_adapt_keeps_the_sources_gaussians(cli, tmp_path):
    cli("bootstrap", TEST, LEXICON, tmp_path / "out", *SMALL, "--no-adapt", "--criterion", 2, "--n-best", 2)
    ours, theirs = (asrmap.read_model(spec).bank.components for spec in (tmp_path / "out", "builtin:multilingual"))
    known = {row.tobytes() for row in np.round(theirs.means * 7).astype(int)}
    assert all(row.tobytes() in known for row in np.round(ours.means * 7).astype(int))
    places = [(row["target_phone"], row["target_state"]) for row in rows(tmp_path / "out/mapping.tsv")]
    assert max(map(places.count, places)) == 2


@pytest.mark.parametrize("level", ["state", "phone"])
def test_the_stages_with_an_edit_between(cli, tmp_path, level):
    cli("confusion", TEST, LEXICON, tmp_path / "counts", "--level", level, "--compete", "--iterations", 1)
    counted = rows(tmp_path / "counts/confusion.tsv")
    assert sum(float(row["joint"]) for row in counted) == pytest.approx(1)
    assert {row["source"] for row in counted} == {"multilingual", "(target)"}
    cli("map", tmp_path / "counts", tmp_path / "mapping.tsv", "--criterion", 3)
    kept = [line for line in (tmp_path / "mapping.tsv").read_text("utf-8").splitlines() if not line.startswith("tʃ\t")]
    (tmp_path / "mapping.tsv").write_text("\r\n".join([*kept, "tʃ\t\t\tt ʃ\t\t1\t"]), "utf-8-sig")
    cli("assemble", tmp_path / "mapping.tsv", LEXICON, tmp_path / "out", "--max-states", 0)
    edited = [row for row in rows(tmp_path / "out/mapping.tsv") if row["target_phone"] == "tʃ"]
    assert {(row["target_state"], row["source_phone"]) for row in edited} == {
        ("0", "t"),
        ("1", "t"),
        ("1", "ʃ"),
        ("2", "ʃ"),
    }
    assert not asrmap.read_model(tmp_path / "out").tying.context_dependent


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("zz\t\ta\t1", "the lexicon has no phone 'zz'"),
        ("a\t\tzz\t1", "no source has the phone 'zz'"),
        ("a\t3\ta\t1", "states 0 to 2"),
        ("a\t\ta\t-1", "must not be negative"),
    ],
)
def test_a_wrong_mapping_is_named_with_its_line(cli, tmp_path, row, message):
    (tmp_path / "mapping.tsv").write_text(f"target_phone\ttarget_state\tsource_phone\tweight\n{row}\n")
    error = cli("assemble", tmp_path / "mapping.tsv", LEXICON, tmp_path / "out", status=1).err
    assert "mapping.tsv:2: " in error and message in error
    assert not (tmp_path / "out").exists()


def test_own_phones_need_a_table_or_alignments(cli, demo, tmp_path):
    names = {phone: f"ph{number:02}x" for number, phone in enumerate(asrmap.read_lexicon(LEXICON).phones)}
    lines = (line.split() for line in LEXICON.read_text("utf-8").splitlines())
    own = tmp_path / "own.txt"
    own.write_text("".join(" ".join([word, *map(names.get, phones)]) + "\n" for word, *phones in lines))
    assert "--phone-table" in cli("seed", own, tmp_path / "seed", status=1).err

    (tmp_path / "table.txt").write_text("".join(f"{name} {phone}\n" for phone, name in names.items()), "utf-8")
    cli("seed", own, tmp_path / "seed", "--phone-table", tmp_path / "table.txt", "--max-states", 0)
    assert "ph00x" in asrmap.read_model(tmp_path / "seed").units.phones

    cli("align", demo.out, TRAIN, LEXICON, tmp_path / "ali")
    lines = (line.split() for line in (tmp_path / "ali/phones.ctm").read_text("utf-8").splitlines())
    (tmp_path / "own.ctm").write_text(
        "".join(" ".join([*rest, names.get(phone, phone)]) + "\n" for *rest, phone in lines)
    )
    result = asrmap.bootstrap(TRAIN, own, tmp_path / "out", alignments=tmp_path / "own.ctm", dev=TEST, max_states=0)
    assert result.held_out.after.errors.rate < 50 < result.held_out.before.errors.rate


@pytest.mark.parametrize("kind", [".", "aligned.mlf", "ali.1.gz"])
def test_each_kind_of_alignment_is_counted_as_it_is(demo, tmp_path, kind):
    asrmap.align(demo.out, TEST, LEXICON, tmp_path / "ali", mlf=True, ali=kind == "ali.1.gz")
    found = asrmap.confusion(
        TEST, LEXICON, tmp_path / "out", alignments=tmp_path / "ali" / kind, iterations=1
    ).confusion
    lines = (line.split() for line in (tmp_path / "ali/phones.ctm").read_text("utf-8").splitlines())
    frames = round(100 * sum(float(fields[3]) for fields in lines if fields[4] == "a"))
    assert found.counts[[place.phone == "a" for place in found.targets]].sum() == pytest.approx(frames, abs=4)


def test_what_cannot_be_used_is_listed(cli, corpus, tmp_path):
    ids = [line.split()[0] for line in (corpus / "text").read_text().splitlines()]
    (corpus / f"audio/{ids[0]}.opus").write_bytes(b"not audio")
    (corpus / f"audio/{ids[1]}.opus").unlink()
    soundfile.write(corpus / f"audio/{ids[1]}.wav", np.random.default_rng(0).normal(0, 0.1, 2000), 16000)
    (corpus / "text").write_text((corpus / "text").read_text().rstrip() + " zzz\n")
    lexicon = tmp_path / "lexicon.txt"
    lexicon.write_text(LEXICON.read_text("utf-8") + "unheard ʁ y\n", "utf-8")
    out = tmp_path / "out"

    error = cli("bootstrap", corpus, lexicon, out, *SMALL, "--max-failed", 0.1, status=1).err
    assert "2 of 18 utterances" in error and (out / "failed.tsv").exists() and not (out / "final.mdl").exists()
    printed = cli("bootstrap", corpus, lexicon, out, *SMALL)
    reasons = {row["utterance"]: row["reason"] for row in rows(out / "failed.tsv")}
    assert "cannot be read as audio" in reasons[ids[0]] and "too short" in reasons[ids[1]] and len(reasons) == 2
    assert "zzz (1)" in printed.err and rows(out / "missing_words.tsv") == [{"word": "zzz", "count": "1"}]
    assert re.search("phonology alone: .*y, .*ʁ", printed.out)

    cli("align", out, corpus, lexicon, tmp_path / "ali")
    assert (tmp_path / "ali/words.ctm").read_text("utf-8").count("zzz") == 1
    assert (tmp_path / "ali/phones.ctm").read_text("utf-8").count("spn") == 1


def test_the_wrong_lexicon_and_wrong_calls(cli, tmp_path):
    (tmp_path / "other.txt").write_text("hello h e l o\n")
    assert (
        "words are not in the lexicon" in cli("bootstrap", TEST, tmp_path / "other.txt", tmp_path / "out", status=1).err
    )
    for wrong in ("--n-best", 0), ("--criterion", 4), ("--nj", 0), ("--max-failed", 20), ("--iterations", 0):
        cli("bootstrap", TEST, LEXICON, tmp_path / "out", *wrong, status=2)
    assert not (tmp_path / "out").exists()


def test_htk_output_runs_on_htk_features(cli, tmp_path):
    cli("bootstrap", TRAIN, LEXICON, tmp_path / "out", *SMALL, "--format", "htk")
    assert re.search("TARGETKIND = MFCC(_[0DAZ]){4}", (tmp_path / "out/config").read_text())
    assert error_rate(tmp_path / "out", tmp_path) < 40


def test_telephone_speech_gets_the_narrowband_model(cli, corpus, tmp_path):
    for clip in sorted((corpus / "audio").iterdir()):
        soundfile.write(clip.with_suffix(".wav"), soundfile.read(clip)[0][::2], 8000)
        clip.unlink()
    cli("bootstrap", corpus, LEXICON, tmp_path / "out", *SMALL)
    assert asrmap.read_model(tmp_path / "out").front_end.analysis.sample_rate == 8000
    assert {row["source"] for row in rows(tmp_path / "out/mapping.tsv")} == {"multilingual-8k"}


def test_conversion_with_a_corpus_or_a_budget(cli, demo, tmp_path):
    (tmp_path / "mfcc.conf").write_text("--num-mel-bins=30\n--num-ceps=16\n")
    before = error_rate(demo.out, tmp_path)
    cli("model", "convert", demo.out, tmp_path / "out", "--format", "kaldi", "--corpus", TRAIN, "--front-end",
        tmp_path / "mfcc.conf", "--max-gaussians", 5000)  # fmt: skip
    model = asrmap.read_model(tmp_path / "out")
    assert model.front_end.analysis.num_ceps == 16 and model.gaussian_count <= 5000
    assert error_rate(tmp_path / "out", tmp_path) < before + 8


@pytest.mark.parametrize("own_lda_minutes", [1, 20])
def test_ample_speech_mixes_in_a_model_of_its_own(monkeypatch, tmp_path, own_lda_minutes):
    options = {"dev": TEST, "max_states": 200, "max_gaussians": 2000, "iterations": 1}
    monkeypatch.setattr("asrmap.mapping.bootstrap.AMPLE_MINUTES", 1)
    monkeypatch.setattr("asrmap.mapping.ample_speech.OWN_LDA_MINUTES", own_lda_minutes)
    result = asrmap.bootstrap(TRAIN, LEXICON, tmp_path / "out", **options)
    assert result.model.front_end.differences(asrmap.read_model("builtin:multilingual").front_end)
    assert result.model.gaussian_count <= 2000
    assert error_rate(tmp_path / "out", tmp_path) < 20
