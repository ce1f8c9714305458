import pytest

from asrmap.corpus.labels import Interval, Labels
from asrmap.errors import InputError
from asrmap.formats.htk.mlf import mlf_entry, read_mlf, write_mlf

PHONES = [("quiet", 0, 0.1), ("2", 0.1, 0.2), ("ʃ", 0.2, 0.3), ("quiet", 0.3, 0.4), ("r\\", 0.4, 0.5), (".", 0.5, 0.6)]
WORDS = [("'em", 0.1, 0.3), ("1984", 0.4, 0.6)]
LABELS = Labels("věta.1", 0.6, tuple(map(Interval._make, PHONES)), tuple(map(Interval._make, WORDS)))


def read(folder, text):
    (folder / "labels.mlf").write_text(text)
    return read_mlf(folder / "labels.mlf")


def test_state_and_model_alignments_by_hvite_read_alike(htk):
    labels = read_mlf(htk / "expected/align/p2fa-en-16k.mlf")
    assert labels == read_mlf(htk / "expected/align/p2fa-en-16k-models.mlf")
    first = labels["bdl_a0005.plp_0_d_a_z"]
    assert first.phones[:2] == (("sil", 0, 0.07), ("W", 0.07, 0.15))
    assert first.words[:2] == (("WILL", 0.07, 0.3), ("WE", 0.3, 0.48))
    assert [word.label for word in read_mlf(htk / "expected/align/words.mlf")["bdl_a0005"].words] == [
        word.label for word in first.words
    ]


def test_round_trip_and_every_cut(tmp_path):
    write_mlf(tmp_path / "out.mlf", [mlf_entry(LABELS)])
    assert read_mlf(tmp_path / "out.mlf") == {LABELS.id: LABELS}
    whole = (tmp_path / "out.mlf").read_text()
    for length in {*range(len(whole) - 1)} - {7, 8}:  # the first line alone is an empty file
        with pytest.raises(InputError):
            read(tmp_path, whole[:length])


def test_alternatives_start_times_and_open_quotes(tmp_path):
    labels = read(tmp_path, '#!MLF!#\n"a.lab"\n0 x\n5000000 9000000 y\n///\n0 1 z\n.\n\n"*/b.lab"\n\'em\n42\n.\n')
    assert labels["a"].phones == (("x", 0, 0.5), ("y", 0.5, 0.9))
    assert [word.label for word in labels["b"].words] == ["'em", "42"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('"*/a.lab" -> "labels"', "2: labels in other folders"),
        ('"*/a.lab"\nx\n"*/b.lab"\n.', "4: the labels above do not end"),
        ('"x/a.lab"\n.\n"y/a.lab"\n.', "4: a has labels twice"),
        ('"a.lab"\n9 1 x\n.', "3: the label ends before it starts"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, f"#!MLF!#\n{text}\n")
