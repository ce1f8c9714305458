from pathlib import PurePath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from praatio import textgrid

from asrmap.corpus.corpus import Corpus, Utterance
from asrmap.corpus.labels import Interval, Labels
from asrmap.errors import InputError
from asrmap.formats.corpus_sources import Recording, Segment
from asrmap.formats.htk.mlf import mlf_entry, write_mlf
from asrmap.formats.labels import ctm_lines, file_name, file_names, read_labels
from asrmap.formats.textgrids import write_textgrid

PHONES = (Interval("sil", 0, 0.1), Interval('"a', 0.1, 0.25), Interval("ř", 0.25, 0.5), Interval("sil", 0.5, 0.75))
LABELS = Labels("u", 0.75, PHONES, (Interval('"ař!', 0.1, 0.5),))


def corpus_of(*ids):
    return Corpus(tuple(Utterance(name, name) for name in ids))


@pytest.mark.parametrize("duration", [0.7312925170068027, 0.75, 0.765])
def test_praatio_reads_a_textgrid_that_ends_with_the_audio(duration, tmp_path):
    write_textgrid(path := tmp_path / "u.TextGrid", Labels("u", duration, PHONES, LABELS.words))
    grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=True, reportingMode="error")
    assert [entry.label for entry in grid.getTier("words").entries] == ["", '"ař!', ""]
    assert [entry.label for entry in grid.getTier("phones").entries[:4]] == [phone.label for phone in PHONES]
    for tier in grid.tiers:
        assert duration - 1e-8 < tier.entries[-1].end == grid.maxTimestamp <= duration
        assert [entry.start for entry in tier.entries] == [0] + [entry.end for entry in tier.entries[:-1]]


@pytest.mark.parametrize("form", ["short_textgrid", "long_textgrid"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_textgrids_from_praatio(form, encoding, tmp_path):
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.PointTier("tones", [(0.3, "H*")], 0, 0.75))
    for name, intervals in {"Ann - phones": PHONES, "Ann - words": LABELS.words}.items():
        grid.addTier(textgrid.IntervalTier(name, [(start, end, label) for label, start, end in intervals], 0, 0.75))
    grid.save(str(path := tmp_path / "u.TextGrid"), form, True)
    path.write_text(path.read_text("utf-8"), encoding, newline="\r\n")
    assert read_labels(path, corpus_of("u")) == read_labels(tmp_path, corpus_of("u")) == {"u": LABELS}


def test_a_textgrid_cut_off_anywhere_is_an_error(tmp_path):
    write_textgrid(path := tmp_path / "u.TextGrid", LABELS)
    whole = path.read_bytes()
    for size in range(0, len(whole) - 1, 3):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError):
            read_labels(path, corpus_of("u"))


def test_awkward_ids_come_back_from_every_format(tmp_path):
    ids = ["../up", "a/b", "a%2Fb", "my file", "A/B", "x" * 300]
    (tmp_path / "grids").mkdir()
    for name in file_names(ids, ".TextGrid").values():
        write_textgrid(tmp_path / "grids" / name, LABELS)
    (tmp_path / "phones.ctm").write_text("".join(line for name in ids for line in ctm_lines(name, PHONES)))
    for place in ("grids", "phones.ctm"):
        found = read_labels(tmp_path / place, corpus_of(*ids))
        assert {name: labels.phones for name, labels in found.items()} == dict.fromkeys(ids, PHONES)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.sets(st.text("aA./%2FE \\\0é", max_size=4) | st.text("ab", max_size=2).map(lambda end: "é" * 150 + end)))
def test_file_names_are_safe_and_distinct(ids):
    names = file_names(ids).values()
    assert len({name.casefold() for name in names}) == len({file_name(name) for name in ids}) == len(ids)
    for name in names:
        assert PurePath(name).parts == (name,) and not name.startswith(".") and "\0" not in name
        assert len(name.encode()) <= 200


def test_ordinary_ids_are_their_own_file_names():
    assert [file_name(name, ".lab") for name in ("cs001-0.1", "můj hlas")] == ["cs001-0.1.lab", "můj hlas.lab"]


def test_ctm_lines():
    intervals = [Interval("a", 0, 0.0104), Interval("", 0.0104, 0.0208), Interval("b c", 0.0208, 0.0312)]
    assert ctm_lines("r", intervals, start=2.0) == ["r 1 2.000 0.010 a\n", "r 1 2.021 0.010 b_c\n"]


def test_mlf(tmp_path):
    write_mlf(tmp_path / "aligned", [mlf_entry(LABELS)])
    assert read_labels(tmp_path / "aligned", corpus_of("u"))["u"].phones == PHONES


def test_kaldi_alignments_equal_ali_to_phones(shared, kaldi, tmp_path):
    folder = shared / "kaldi/punjabi/mono"
    kaldi(f"ali-to-phones --ctm-output final.mdl 'ark:gunzip -c ali.1.gz |' {tmp_path}/a.ctm", folder)
    corpus = corpus_of(*{line.split()[0] for line in (tmp_path / "a.ctm").read_text().splitlines()})
    ours, theirs = read_labels(folder, corpus), read_labels(tmp_path / "a.ctm", corpus)
    for name, labels in theirs.items():
        assert [phone.end for phone in ours[name].phones] == pytest.approx([phone.end for phone in labels.phones])


def test_labels_of_a_recording_are_cut_to_its_segments(tmp_path, caplog):
    (path := tmp_path / "a.ctm").write_text(";; note\nr A 1,5 1 y 0.9\nr A 0 1.5 x\nr B 0 3 z\n")
    spans = {"a": (1.0, 2.0, 0), "b": (2.0, None, 0), "c": (0.0, 1.0, 1), "d": (5.0, 6.0, 0)}
    segments = {name: Segment(Recording("r", channel=channel), *span) for name, (*span, channel) in spans.items()}
    corpus = Corpus(tuple(Utterance(n, n, audio=s, recording="r", start=s.start) for n, s in segments.items()))
    found = {name: labels.phones for name, labels in read_labels(path, corpus).items()}
    assert found == {"a": (("x", 0, 0.5), ("y", 0.5, 1)), "b": (("y", 0, 0.5),), "c": (("z", 0, 1),)}
    assert "1 of 4 utterances: d" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("u 1 0 1 a\nu 1 1 b\n", "a.ctm:2"),
        ("u 1 0 -1 a\n", "a.ctm:1"),
        ("other 1 0 1 a\n", "names other, and the corpus u"),
        ("u A 0 1 a\nu B 0 1 b\n", "several times"),
    ],
)
def test_faults_are_named(text, message, tmp_path):
    (tmp_path / "a.ctm").write_text(text)
    with pytest.raises(InputError, match=message):
        read_labels(tmp_path / "a.ctm", corpus_of("u"))
