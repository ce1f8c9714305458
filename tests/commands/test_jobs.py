import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

import asrmap
from asrmap.commands import job_stages
from asrmap.corpus import passes
from asrmap.formats import stages
from tests.conftest import missing
from tests.recipes import LEXICON, result_of, small_corpus, write_queue, write_script

TRAINING = ("--iterations", "2", "--nj", "2")


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """A corpus of three speakers, a model, and its alignments by a plain local run."""
    folder = tmp_path_factory.mktemp("jobs")
    corpus = small_corpus(folder / "corpus", 18)
    asrmap.train(corpus, LEXICON, folder / "model", iterations=2)
    asrmap.align(folder / "model", corpus, LEXICON, folder / "local", ali=True)
    return folder


@pytest.fixture
def here(prepared, tmp_path, monkeypatch):
    for name in "corpus", "model", "local":
        shutil.copytree(prepared / name, tmp_path / name)
    write_queue(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def always_saving(monkeypatch):
    for name, value in ("QUICK_RUN", 0), ("QUICK_PASS", 0), ("SAVING_SHARE", 1e9):
        monkeypatch.setattr(job_stages, name, value)


ALIGN = ("align", "model", "corpus", LEXICON, "out", "--ali")


def test_a_job_array_resumes_after_a_lost_job(here, cli, monkeypatch):
    call = (*ALIGN, "--nj", "2", "--cmd", "./queue.sh --mem 2G")
    monkeypatch.setenv("LOST_JOB", "2")
    assert "out/log/align.1.*.log" in cli(*call, status=1).err
    assert not (here / "out/phones.ctm").exists()
    monkeypatch.delenv("LOST_JOB")
    assert "2 of 3 shards kept" in cli(*call).err
    assert result_of(here / "out") == result_of(here / "local")
    assert "1 of 1 shards" in (here / "out/log/align.1.1.log").read_text()
    assert "Stopped: ./queue.sh failed" in (here / "out/log/asrmap.log").read_text()
    assert not (here / "out/stages").exists()


def test_a_stream_leaves_no_job_files(here, cli):
    before = set(here.iterdir())
    cli("features", "model", "corpus", "ark:local.ark")
    cli("features", "model", "corpus", "ark:jobs.ark", "--nj", "1", "--cmd", "./queue.sh")
    assert (here / "jobs.ark").read_bytes() == (here / "local.ark").read_bytes()
    assert {path.name for path in set(here.iterdir()) - before} == {"local.ark", "jobs.ark"}


@pytest.mark.slow
def test_statistics_from_job_arrays_give_the_same_model(here, cli):
    cli("train", "corpus", LEXICON, "out", *TRAINING, "--cmd", "./queue.sh")
    assert result_of(here / "out") == result_of(here / "model")
    assert (here / "out/num_jobs").read_text() == "2\n"


def interrupted(monkeypatch, cli, *call):
    """Run all of a command's passes, and stop it before there is a result."""

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("asrmap.formats.output._publish", stop)
        cli(*call, status=130)


def test_training_resumes_with_nothing_computed_again(here, cli, monkeypatch, always_saving):
    call = ("train", "corpus", LEXICON, "out", *TRAINING)
    interrupted(monkeypatch, cli, *call)
    monkeypatch.setattr("asrmap.corpus.workers._run_job", None)
    assert "(gather): kept" in cli(*call).err
    assert result_of(here / "out") == result_of(here / "model")
    assert not (here / "out/stages").exists()


@pytest.mark.parametrize(
    ("change", "kept"),
    [("nothing", "3"), ("audio", "2"), ("text", "2"), ("damage", "3"), ("option", None), ("stage", None)],
)
def test_a_rerun_notices_what_changed(here, cli, monkeypatch, always_saving, change, kept):
    interrupted(monkeypatch, cli, *ALIGN)
    options = {"option": ["--silence", "ends"], "stage": ["--stage", "1"]}.get(change, [])
    if change == "audio":
        shutil.copy(*sorted((here / "corpus/audio").iterdir())[:2])
    elif change == "text":
        text = (here / "corpus/text").read_text()
        (here / "corpus/text").write_text(re.sub(r" \S+\n", "\n", text, count=1))
    elif change == "damage":
        next((here / "out/stages/passes/1").iterdir()).write_bytes(b"PK")
    found = re.search(r"(\d) of 3 shards kept", cli(*ALIGN, *options).err)
    assert (found and found[1]) == kept
    cli("align", "model", "corpus", LEXICON, "fresh", "--ali", *options)
    assert result_of(here / "out") == result_of(here / "fresh")


def gated_corpus(folder, utterance):
    """Reading one utterance writes the reader's process id to `waiting`, and then waits for a file `open`."""
    gate = write_script(
        folder / "gate.sh",
        f"#!/bin/sh\necho $1 > {folder}/pid; mv {folder}/pid {folder}/waiting\n"
        f"for _ in $(seq 1200); do [ -e {folder}/open ] && break; sleep 0.05; done\n",
    )
    files = sorted((folder / "corpus/audio").iterdir())
    lines = [f"{file.stem} {file}\n" for file in files]
    lines[utterance] = f"{files[utterance].stem} {gate} $PPID; cat {files[utterance]} |\n"
    (folder / "corpus/wav.scp").write_text("".join(lines))


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_killed_process_resumes_in_another(here, cli):
    gated_corpus(here, -1)
    stages._code_digest.cache_clear()  # the sources may have been edited since this process began
    eager = "import asrmap.commands.job_stages as s, asrmap.cli; s.QUICK_RUN = s.QUICK_PASS = 0; s.SAVING_SHARE = 9"
    process = subprocess.Popen([sys.executable, "-c", f"{eager}; asrmap.cli.main()", *map(str, ALIGN), "--nj", "1"])
    try:
        wait_for(lambda: len(list(here.glob("out/stages/passes/1/[!.]*"))) == 2)
    finally:
        process.kill()
        process.wait()
        (here / "open").touch()
    assert "2 of 3 shards kept" in cli(*ALIGN).err
    assert result_of(here / "out") == result_of(here / "local")


def test_dask_gives_the_local_result_though_a_worker_is_killed(here, cli):
    try:
        from distributed import LocalCluster
    except ImportError:
        missing("needs the cluster extra")
    gated_corpus(here, 8)
    killed = []

    def kill_the_reader(workers):
        try:
            wait_for((here / "waiting").exists)
            if (reader := int((here / "waiting").read_text())) in workers:
                os.kill(reader, signal.SIGKILL)
                killed.append(reader)
        finally:
            (here / "open").touch()

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        killer = threading.Thread(target=kill_the_reader, args=([nanny.pid for nanny in cluster.workers.values()],))
        killer.start()
        cli("train", "corpus", LEXICON, "trained", *TRAINING, "--scheduler", cluster.scheduler_address)
        killer.join()
        cli(*ALIGN, "--scheduler", cluster.scheduler_address)
    assert killed
    assert result_of(here / "trained") == result_of(here / "model")
    assert result_of(here / "out") == result_of(here / "local")


def test_a_commands_own_nj_keeps_the_callers_executor(here):
    class Counting(ProcessPoolExecutor):
        jobs = 0

        def submit(self, *call):
            self.jobs += 1
            return super().submit(*call)

    with Counting(1, get_context("spawn")) as pool, asrmap.parallel(1, pool):
        asrmap.align("model", "corpus", LEXICON, "out", ali=True, nj=2)
    assert pool.jobs == 2
    assert result_of(here / "out") == result_of(here / "local")


def test_shelved_speech_and_forked_workers_give_the_same_results(here, cli, monkeypatch):
    monkeypatch.setattr("asrmap.corpus.shelf.HELD_BYTES", 0)
    monkeypatch.setattr("asrmap.training.speech.FORKED_SHARDS", 1)
    cli("train", "corpus", LEXICON, "trained", *TRAINING)
    cli(*ALIGN, "--nj", "2")
    assert result_of(here / "trained") == result_of(here / "model")
    assert result_of(here / "out") == result_of(here / "local")


def test_one_speaker_is_shared_out_among_jobs(here, cli):
    keys = [line.split()[0] for line in (here / "corpus/utt2spk").read_text().splitlines()]
    (here / "corpus/utt2spk").write_text("".join(f"{key} one\n" for key in keys))
    assert "(align): 4 shards" in cli(*ALIGN, "--nj", "2", "--cmd", "./queue.sh").err
    cli("align", "model", "corpus", LEXICON, "alone", "--ali", "--nj", "1")
    assert result_of(here / "out") == result_of(here / "alone")


def test_a_pass_that_files_cannot_hold_runs_here(here, caplog):
    with asrmap.jobs(cmd="./queue.sh"):
        assert passes.sum_shards(lambda number: number * 2, range(4)) == 12
    assert "runs on this machine" in caplog.text


@pytest.mark.parametrize(
    ("out", "options", "said"),
    [
        ("out", ["--cmd", "no-such-queue.pl"], "no such program"),
        ("out", ["--cmd", "./queue.sh", "--scheduler", "x"], "give one of them"),
        ("two words", ["--cmd", "./queue.sh"], "cannot take the path"),
        ("a;b", ["--cmd", "./queue.sh"], "cannot take the path"),
        ("JOBS", ["--cmd", "./queue.sh"], "cannot take the path"),
        ("out", ["--nj", "0"], "at least 1"),
    ],
)
def test_wrong_calls_write_nothing(here, cli, out, options, said):
    assert said in cli("align", "model", "corpus", LEXICON, out, *options, status=2).err
    assert not (here / out).exists()
