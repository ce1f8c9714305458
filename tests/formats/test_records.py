import json
import zipfile
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from asrmap import read_model
from asrmap.corpus.corpus import Failure
from asrmap.errors import InputError
from asrmap.formats.record_parts import Unwritable
from asrmap.formats.records import fingerprint, read_record, write_record
from asrmap.gmm.likelihoods import StateScorer
from tests.models import random_model


def again(tmp_path, value, kind="result"):
    write_record(tmp_path / "file", kind, value)
    return read_record(tmp_path / "file", kind)


def test_values_keep_their_types(tmp_path):
    arrays = [np.arange(6.0).reshape(2, 3).T, np.arange(9, dtype=np.int32)[::2], np.zeros((0, 3)), np.array(["ʃ"])]
    value = [None, True, 1, -np.inf, "ʃ", b"\0", (1,), {2}, {(1, 2): [3]}, Counter("aab"), Failure("a", "b")]
    value += [np.float32(0.5), np.float64(2), np.bool_(True), frozenset("a"), *arrays]
    assert repr(again(tmp_path, value)) == repr(value)


def test_a_bound_pass_gives_the_same_answer(tmp_path):
    rng = np.random.default_rng(0)
    job = partial(StateScorer(random_model(rng).streams).log_likelihoods, states=np.arange(3))
    frames = rng.normal(size=(5, 4))
    assert np.array_equal(again(tmp_path, job, "job")(frames), job(frames))
    with pytest.raises(InputError, match="not a result file"):
        again(tmp_path, job, "result")


@pytest.mark.parametrize(
    "name", ["kaldi/mfa-2022-en/acoustic_g2p_output_model.zip", "htk/voxforge-en", "htk/p2fa-en-16k"]
)
def test_real_models_come_back_whole(tmp_path, shared, name):
    model = read_model(shared / name)
    assert fingerprint(again(tmp_path, model)) == fingerprint(model)


def test_fingerprints_follow_content_alone():
    model, part = random_model(np.random.default_rng(0)), [1.5]
    assert fingerprint([part, part, {"a": 1, "b": 2}]) == fingerprint([[1.5], [1.5], {"b": 2, "a": 1}])
    means = model.bank.components.means.copy()
    means[-1, -1] += 1e-12
    values = [model, model.with_bank(model.bank.with_components(means=means)), replace(model, grammar_scale=1.0)]
    values += [1, 1.0, "1", [1], (1,), {"a": 1, "b": 2}, {"a": 2, "b": 1}, np.zeros((2, 1)), np.zeros((1, 2))]
    assert len({fingerprint(value) for value in values}) == len(values)


@pytest.mark.parametrize("value", [lambda: 0, json.dumps, np.array([None]), object(), read_model])
def test_foreign_values_are_not_written(tmp_path, value):
    with pytest.raises(Unwritable):
        write_record(tmp_path / "file", "job", value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "node",
    [
        ["function", "json:dumps"],
        ["function", "asrmap.corpus.workers:os.getcwd"],
        ["function", "asrmap.formats.text:read_text"],
        ["function", "asrmap.commands.align:align"],
        ["function", "asrmap.job:run_job"],
        ["asrmap.hmm.search:Searcher"],
        ["asrmap.corpus.corpus:Corpus", 1],
        ["array", "O", "C", 0, 0],
        ["array", "<f8", "C", 0, 10**12],
        ["list", [5]],
    ],
)
def test_only_asrmaps_records_and_passes_are_read(tmp_path, node):
    write_record(tmp_path / "good", "job", [])
    with zipfile.ZipFile(tmp_path / "good") as good, zipfile.ZipFile(tmp_path / "bad", "w") as bad:
        label = json.loads(good.read("header.json"))
        label["header"]["nodes"] = [node]
        bad.writestr("header.json", json.dumps(label))
        bad.writestr("data.npy", good.read("data.npy"))
    with pytest.raises(InputError, match="not a job file"):
        read_record(tmp_path / "bad", "job")
