"""Models, features and search together give what HVite gave."""

import re

import numpy as np
import pytest
import soundfile

from asrmap.formats.htk.config import read_analysis
from asrmap.formats.htk.mlf import read_mlf
from asrmap.formats.htk.model import read_htk_model
from asrmap.formats.htk.names import split_names
from asrmap.hmm.graph import compile_network
from asrmap.hmm.network import Network, Variant
from asrmap.hmm.search import Searcher, force_align, scorer_of

UTTERANCES = "bdl_a0005", "slt_a0008"
REWRITTEN = [f"{name}{form}" for name in ("plain", "streams", "fullcov", "macros", "tiedmix") for form in ("", ".bin")]
RUNS = [  # answer, model, dictionary, features
    ("p2fa-en-16k", "p2fa-en-16k", "p2fa-en-16k", "plp_0_d_a_z"),
    ("p2fa-en-16k-nosil", "p2fa-en-16k", "p2fa-en-16k", "plp_0_d_a_z"),
    ("sppas-eng", "sppas-eng", "sppas-eng", "mfcc_0_d_n_z"),
    ("voxforge-en", "voxforge-en", "voxforge-en", "mfcc_0_d_n_z"),
    ("rewritten-octal", "rewritten/octal.mmf", "rewritten-octal", "mfcc_0_d_a"),
    *((f"rewritten-{name}", f"rewritten/{name}.mmf", "rewritten", "mfcc_0_d_a") for name in REWRITTEN),
]


def features_of(htk, model, settings):
    analysis = read_analysis(htk / f"expected/features/{settings}.cfg")
    assert model.front_end.analysis in (analysis, None)
    audio = [soundfile.read(htk / f"expected/wav/{name}.wav", dtype="int16")[0] for name in UTTERANCES]
    return [analysis.compute(samples) for samples in audio]


def state_lines(path):
    """For each utterance, rows of first frame, step and score."""
    blocks = re.split(r'^".*\n', path.read_text(), flags=re.MULTILINE)[1:]
    rows = [re.findall(r"^(\d+) \d+ s(\d) (\S+)", block, re.MULTILINE) for block in blocks]
    return [np.array(found, float) / [100000, 1, 1] - [0, 2, 0] for found in rows]


def assert_same_phones(model, path, labels):
    assert [model.units.symbols[unit] for unit in path.units] == [phone.label for phone in labels.phones]
    assert path.edges[1:].tolist() == [round(phone.end * 100) for phone in labels.phones]


@pytest.mark.parametrize(("answer", "source", "dictionary", "settings"), RUNS, ids=[run[0] for run in RUNS])
def test_alignments_are_those_of_hvite(htk, answer, source, dictionary, settings):
    folder, model = htk / "expected/align", read_htk_model(htk / source)
    words = {}
    for line in (folder / f"{dictionary}.dict").read_text().splitlines():
        word, *phones = split_names(line, folder)
        words.setdefault(word, []).append(Variant(tuple(phones)))
    transcripts = [[words[word.label] for word in one.words] for one in read_mlf(folder / "words.mlf").values()]
    paths = force_align(model, transcripts, features_of(htk, model, settings), "none" if "nosil" in answer else "ends")

    totals = re.findall(r"Ac=(\S+)", (folder / f"{answer}.log").read_text())
    expected = read_mlf(folder / f"{answer}.mlf").values(), state_lines(folder / f"{answer}.mlf"), totals
    for path, labels, states, total in zip(paths, *expected, strict=True):
        assert_same_phones(model, path, labels)
        starts = states[:, 0].astype(int)
        lengths = np.diff(starts, append=len(path))
        assert path.steps.tolist() == np.repeat(states[:, 1], lengths).tolist()
        assert path.score == pytest.approx(float(total), abs=0.1)  # the trace has one decimal

        # A state's score is its frames' densities, its self-loops and the arc that leaves it.
        contexts = np.zeros((len(path.units), 2), int)
        for _, first, end in path.words:
            contexts[first + 1 : end, 0], contexts[first : end - 1, 1] = (
                path.units[first : end - 1],
                path.units[first + 1 : end],
            )
        segments = np.searchsorted(path.edges, starts, "right") - 1
        for start, length, segment, score in zip(starts, lengths, segments, states[:, 2], strict=True):
            matrix, step = (
                model.hmm(path.units[segment], *contexts[segment]).topology.transitions,
                path.steps[start] + 1,
            )
            following = -1 if start + length == path.edges[segment + 1] else path.steps[start + length] + 1
            moves = np.log([*[matrix[step, step]] * (length - 1), matrix[step, following]]).sum()
            assert path.log_likelihoods[start : start + length].sum() + moves == pytest.approx(score, abs=0.01 * length)


def test_phone_loop_is_that_of_hvite(htk):
    folder, model = htk / "expected/recognise", read_htk_model(htk / "sppas-eng")
    network = Network(model)
    network.add_phone_loop((folder / "phones").read_text().split(), -10.0)
    searcher = Searcher(compile_network(network), scorer_of(model))
    totals = re.findall(r"Ac=(\S+)", (folder / "sppas-eng.log").read_text())
    expected = read_mlf(folder / "sppas-eng.mlf").values()
    for frames, labels, total in zip(features_of(htk, model, "mfcc_0_d_n_z"), expected, totals, strict=True):
        path = searcher.best_path(frames)
        assert_same_phones(model, path, labels)
        assert path.score + 10 * len(path.units) == pytest.approx(float(total), abs=0.1)
