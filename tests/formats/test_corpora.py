import pickle
import unicodedata

import numpy as np
import pytest
import soundfile
from praatio import textgrid

from asrmap.errors import InputError, UtteranceError
from asrmap.formats.audio import write_audio
from asrmap.formats.corpora import read_corpus
from asrmap.formats.kaldi.tables import matrix_writer

RAMP = np.arange(16000, dtype=np.float32)


def make(folder, files):
    """A ramp of two seconds at 8 kHz for None, and otherwise the text."""
    for name, text in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_audio(path, RAMP, 8000) if text is None else path.write_bytes(text.encode())
    return folder


def summary(corpus):
    return [(utterance.id, utterance.speaker, utterance.text) for utterance in corpus]


def save_grid(path, tiers):
    grid = textgrid.Textgrid()
    for name, entries in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, entries, 0, 2))
    grid.save(str(path), "short_textgrid", True)


def test_real_corpus(shared):
    folder = shared / "bootstrap/targets/cs/train"
    corpus = read_corpus(folder)
    assert [f"{u.id} {u.text}" for u in corpus] == (folder / "text").read_text().splitlines()
    assert [f"{u.id} {u.speaker}" for u in corpus] == (folder / "utt2spk").read_text().splitlines()
    assert pickle.loads(pickle.dumps(corpus)) == corpus and not corpus.failures


def test_data_directory_as_people_type_it(tmp_path):
    files = {
        "my áudio/a.wav": None,
        "data/x/wav.scp": "".join(f"{n}\tmy áudio/a.wav \r\n" for n in ("1_2", "13_1", "Z", "a")),
    }
    files |= {
        "data/x/text": "\ufeff1_2  one \t two\r\n\r\n13_1\r\n../b no audio\r\nZ z",
        "data/x/spk2utt": "s 1_2 13_1\n",
    }
    corpus = read_corpus(make(tmp_path, files) / "data/x")
    assert summary(corpus) == [("13_1", "s", ""), ("1_2", "s", "one two"), ("Z", "Z", "z"), ("a", "a", None)]
    assert corpus.failures == (("../b", "has no line in wav.scp"),)
    assert np.array_equal(corpus.utterances[0].audio.read(8000), RAMP)


def test_audio_files_named_by_their_ids(tmp_path):
    decomposed = unicodedata.normalize("NFD", "é")
    files = dict.fromkeys(["a.1.wav", "s/b.flac", "s/c.wav", "t/c.wav", "d.wav", f"{decomposed}.wav", "._a.wav"])
    corpus = read_corpus(make(tmp_path, files | {"text": "a.1 A\nb B\ns/c C\nt/c T\nd.wav D\né E\n"}))
    assert [(u.id, u.text) for u in corpus] == [
        ("a.1", "A"),
        ("b", "B"),
        ("d.wav", "D"),
        ("s/c", "C"),
        ("t/c", "T"),
        ("é", "E"),
    ]
    assert not corpus.failures


def test_segments_equal_kaldis(kaldi, tmp_path):
    segments = "a r 0 0.5\nb r 0.29 1.13\nc r 1.5 -1\nd r 1.8 2.3\n"
    corpus = read_corpus(make(tmp_path, {"r.wav": None, "wav.scp": "r r.wav", "segments": segments}))
    kaldi(
        "extract-segments scp:wav.scp segments ark,scp:$PWD/cut.ark,cut.scp && mkdir k && mv cut.scp k/wav.scp",
        tmp_path,
    )
    for ours, theirs in zip(corpus, read_corpus(tmp_path / "k"), strict=True):
        samples, expected = ours.audio.read(8000), theirs.audio.read(8000)
        assert abs(samples[0] - expected[0]) <= 1 and abs(samples[-1] - expected[-1]) <= 1  # Kaldi's times are float32
        assert (ours.recording, ours.start) == ("r", samples[0] / 8000)


def test_a_command_runs_once_for_all_its_segments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"r.wav": None, "wav.scp": "r echo >> runs; cat r.wav |", "segments": "a r 0 1\nb r 1 -1\n"}
    corpus = read_corpus(make(tmp_path, files))
    assert np.array_equal(np.concatenate([utterance.audio.read(8000) for utterance in corpus]), RAMP)
    assert (tmp_path / "runs").read_text() == "\n"


def test_a_segment_may_name_a_channel(tmp_path):
    soundfile.write(tmp_path / "r.wav", np.full((800, 2), [10, 30], np.int16), 8000)
    corpus = read_corpus(make(tmp_path, {"segments": "a r 0 -1 0\nb r 0 -1 1\nc r 0 -1\n"}))
    assert [utterance.audio.read(8000)[0] for utterance in corpus] == [10, 30, 20]


def test_what_cannot_be_used_is_listed_or_fails_alone(tmp_path):
    scp = f"r r.wav\np cat {tmp_path}/r.wav; echo oops >&2; false |\ngone gone.wav\n"
    segments = "back r 1 0.5\nlate r 1 9\nlost x 0 1\nmissing gone 0 1\npipe p 0 1\n"
    corpus = read_corpus(make(tmp_path, {"r.wav": None, "wav.scp": scp, "segments": segments, "text": "uncut a"}))
    assert [failure.id for failure in corpus.failures] == ["back", "lost", "uncut"]
    for utterance, reason in zip(corpus, ["ends at 2.00 s", "gone.wav", "status 1 .oops"], strict=True):
        with pytest.raises(UtteranceError, match=reason):
            utterance.audio.read(8000)


def test_stored_features(tmp_path):
    frames = RAMP[:60].reshape(20, 3)
    with matrix_writer(f"ark:{tmp_path}/f.ark") as write:
        write("a", frames)
    corpus = read_corpus(make(tmp_path, {"data/feats.scp": "a f.ark:2\nb f.ark:2[1:4]\nc f.ark:900\n"}) / "data")
    whole, part, beyond = (utterance.features for utterance in pickle.loads(pickle.dumps(corpus)))
    assert np.array_equal(whole.read(), frames) and np.array_equal(part.read(), frames[1:5])
    with pytest.raises(UtteranceError, match="cut off"):
        beyond.read()
    for rspecifier in (f"ark:{tmp_path}/f.ark", f"ark,s:cat {tmp_path}/f.ark |"):
        assert np.array_equal(read_corpus(rspecifier).utterances[0].features.read(), frames)


def test_folder_of_speakers(tmp_path):
    files = dict.fromkeys(["ann/1.wav", "ann/2.flac", "bo/1.WAV", "solo.wav", "bad.wav"])
    files |= {
        "ann/1.lab": "one\r\ntwo\r\n",
        "ann/2.TXT": "three",
        "bo/1.txt": "four",
        "bo/9.lab": "x",
        "README.txt": "",
    }
    (make(tmp_path, files) / "bad.lab").write_bytes(b"\xe9t\xe9")
    corpus = read_corpus(tmp_path)
    assert summary(corpus) == [
        ("2", "ann", "three"),
        ("ann-1", "ann", "one two"),
        ("bo-1", "bo", "four"),
        ("solo", "solo", None),
    ]
    assert [failure.id for failure in corpus.failures] == ["9", "bad"]
    assert summary(read_corpus(tmp_path / "ann/2.flac")) == [("2", "2", "three")]


def test_textgrid_transcripts(tmp_path):
    make(tmp_path, {"talk.wav": None, "word.wav": None})
    save_grid(
        tmp_path / "talk.TextGrid",
        {"Ann": [(0.1, 0.5, "a b"), (1.5, 2, "d")], "Bo": [(0.4, 1, "c")], "notes": [(0, 1, "x")]},
    )
    save_grid(tmp_path / "word.TextGrid", {"words": [(0.2, 0.5, "e"), (0.5, 1, "f")], "phones": [(0.2, 1, "p")]})
    corpus = read_corpus(tmp_path)
    assert [(u.speaker, u.text, u.start) for u in corpus] == [
        ("talk-Ann", "a b", 0.1),
        ("talk-Bo", "c", 0.4),
        ("talk-Ann", "d", 1.5),
        ("word", "e f", 0.0),
    ]
    assert np.array_equal(corpus.utterances[1].audio.read(8000), RAMP[3200:8000])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "no utterance"),
        ({"text": "a x"}, "a: has no audio file"),
        ({"a.wav": None, "text": "a x\nb y\na z"}, "text:3: .*line 1"),
        ({"a.wav": None, "utt2spk": "\na"}, "utt2spk:2"),
        ({"wav.scp": "a"}, "wav.scp:1"),
        ({"r.wav": None, "segments": ""}, "segments: is empty"),
        ({"r.wav": None, "segments": "a r 0 soon"}, "segments:1"),
        ({"r.wav": None, "segments": "a r nan 1"}, "segments:1"),
    ],
)
def test_faults_name_the_file_and_line(files, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_corpus(make(tmp_path, files))
