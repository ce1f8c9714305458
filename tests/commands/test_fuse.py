"""`fuse` and `model distance` on other people's models and real speech."""

import csv
import sys
from collections import Counter

import pytest

import asrmap
from asrmap.formats.lexicons import write_lexicon
from asrmap.phonetics.conversion import in_phone_set
from asrmap.training.transcripts import words_of


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.fixture(scope="module")
def british(shared, tmp_path_factory):
    """A minute of British speech, with CMUdict's and Britfone's entries for its words."""
    folder, source = tmp_path_factory.mktemp("british"), shared / "accents/uk/train"
    (folder / "audio").mkdir()
    for name in ("text", "utt2spk"):
        lines = (source / name).read_text("utf-8").splitlines()[30:54]
        (folder / name).write_text("\n".join(lines).lower() + "\n", "utf-8")
    for line in lines:
        (folder / f"audio/{line.split()[0]}.opus").symlink_to(source / f"audio/{line.split()[0]}.opus")
    for name, path in ("us", "cmudict-dict/cmudict.dict.gz"), ("uk", "britfone/britfone.main.3.0.1.csv"):
        lexicon = asrmap.read_lexicon(shared / "lexicons" / path)
        used = lexicon.only(word for said in words_of(asrmap.read_corpus(folder), lexicon).values() for word in said)
        write_lexicon(in_phone_set(used, "beep") if name == "uk" else used, folder / f"{name}.lexicon")
    return folder


@pytest.fixture(scope="module")
def models(shared):
    """Kaldi's positional triphones in IPA, and HTK's monophones with stress digits on other features."""
    return {"kaldi": shared / "bootstrap/models/english-tri", "htk": shared / "htk/p2fa-en-16k"}


def test_kaldi_decodes_with_the_result(models, british, shared, kaldi, cli, tmp_path):
    arguments = models["kaldi"], models["htk"], british, british / "uk.lexicon", tmp_path
    printed = cli("fuse", *arguments, "--base-lexicon", british / "us.lexicon", "--nj", 1)
    assert "to monophones, without its contexts" in printed.err
    assert "another front end" in printed.err
    rows, model = rows_of(tmp_path / "fusion.tsv"), asrmap.read_model(tmp_path)
    assert set(Counter(row["phone"] for row in rows).values()) == {7}
    isolated = {row["phone"] + "_other" for row in rows if row["class"] == "isolated"}
    assert set(model.units.speech_phones) == isolated | set(asrmap.read_model(models["kaldi"]).units.speech_phones)
    assert model.bank.sizes.max() == 16
    assert next(row["candidate"] for row in rows if row["phone"] == "N") == "n"

    # The judge reads its references as plain words.
    lexicon, corpus = asrmap.read_lexicon(tmp_path / "lexicon.txt"), tmp_path / "judged"
    corpus.mkdir()
    for name in ("audio", "utt2spk"):
        (corpus / name).symlink_to(british / name)
    texts = words_of(asrmap.read_corpus(british), lexicon)
    (corpus / "text").write_text("".join(f"{key} {' '.join(said)}\n" for key, said in texts.items()), "utf-8")
    judged = kaldi(f"{sys.executable} {shared.parent}/tools/kaldi_wer.py {tmp_path} {tmp_path}/lexicon.txt {corpus}")
    own = asrmap.recognize(tmp_path, british, tmp_path / "lexicon.txt", tmp_path / "heard", nj=1).errors.rate
    assert float(judged.split()[-1]) == pytest.approx(own, abs=8)
    assert own < 85


@pytest.mark.parametrize(("base", "other", "format"), [("htk", "kaldi", None), ("kaldi", "kaldi", "mfa")])
def test_the_mixed_model_in_other_formats(models, british, tmp_path, base, other, format):
    inputs = models[base], models[other], british, british / "uk.lexicon"
    result = asrmap.fuse(*inputs, tmp_path, base_lexicon=british / "us.lexicon", format=format, mixed=True, nj=1)
    model = asrmap.read_model(tmp_path)
    assert (result.format, model.gaussian_count) == (format or "htk", result.sizes["mixed"].gaussians)
    assert len(model.units.speech_phones) == sum(result.distances.values.shape)
    heard = asrmap.recognize(tmp_path, british, tmp_path / "lexicon.txt", tmp_path / "heard", nj=1)
    assert heard.errors.rate < 85


def test_errors_name_the_input_at_fault(models, british, shared, cli, tmp_path):
    (tmp_path / "odd.txt").write_text("ship ʃ ǂ p\n", "utf-8")
    rest = british, british / "uk.lexicon", tmp_path / "out", "--base-lexicon", tmp_path / "odd.txt"
    assert "odd.txt: the model lacks" in cli("fuse", *models.values(), *rest, status=1).err
    assert "voxforge-en: does not say" in cli("fuse", models["htk"], shared / "htk/voxforge-en", *rest, status=1).err
    assert "--suffix" in cli("fuse", *models.values(), *rest, "--suffix", "_B", status=2).err
    assert not (tmp_path / "out/fusion.tsv").exists()


def test_distance_crosses_front_ends(models, british, cli, tmp_path):
    assert "--corpus" in cli("model", "distance", *models.values(), status=1).err
    result = asrmap.model_distance(*models.values(), corpus=british, out=tmp_path, nj=1)
    assert result.shared["ʃ"] == "SH"
    assert result.scores[0].nearest > len(result.shared) / 2
    assert [row["measure"] for row in rows_of(tmp_path / "measures.tsv")] == [one.measure for one in result.scores]
    assert len(rows_of(tmp_path / "distances.tsv")) == len(result.distances.rows)
    assert (tmp_path / "distances.png").read_bytes().startswith(b"\x89PNG")


def test_each_state_is_at_divergence_one_from_itself(shared):
    model = shared / "bootstrap/models/english-mono"
    table = asrmap.model_distance(model, model, level="state", measure="euclidean-divergence").distances
    assert len(table.rows) == asrmap.read_model(model).state_count
    several = asrmap.read_model(model).bank.sizes[[int(name.split("/")[-1]) for name in table.rows]] > 1
    assert table.values.diagonal()[several] == pytest.approx(1)
    assert (table.values.min(axis=1) == table.values.diagonal()).all()
