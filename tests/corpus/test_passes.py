import io
import logging
import multiprocessing
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from asrmap.corpus import progress, shelf
from asrmap.corpus.analysis import analyse
from asrmap.corpus.corpus import Corpus, Utterance
from asrmap.corpus.passes import map_shards, sum_shards
from asrmap.corpus.shards import Shards
from asrmap.corpus.splitting import corpus_shards
from asrmap.corpus.workers import parallel
from asrmap.errors import AsrmapError, InputError
from asrmap.formats.corpus_sources import HeldFeatures
from asrmap.signal.front_end import FrontEnd


def test_results_keep_their_order_and_passes_may_nest():
    with parallel(2):
        assert list(map_shards(lambda n: sum_shards(abs, range(n + 1)), range(9))) == np.cumsum(range(9)).tolist()


def test_forked_workers_share_a_pass_unless_the_caller_has_threads():
    shards = Shards(range(6), lambda number: -number, forked=True)

    def work(number):
        time.sleep(0.05)
        return number, os.getpid()

    with parallel(2):
        numbers, processes = zip(*map_shards(work, shards), strict=True)
        assert numbers == (0, -1, -2, -3, -4, -5)
        assert len(set(processes) - {os.getpid()}) == 2
        with ThreadPoolExecutor(1) as theirs:
            theirs.submit(int).result()
            assert {process for _, process in map_shards(work, shards)} == {os.getpid()}
    assert not multiprocessing.active_children()


def test_a_forked_workers_error_or_death_is_one_error():
    def refuse(number):
        raise InputError("file", "is bad", number)

    shards = Shards([7, 8], forked=True)
    with parallel(2):
        with pytest.raises(InputError, match="file:7: is bad"):
            list(map_shards(refuse, shards))
        with pytest.raises(AsrmapError, match="was killed"):
            list(map_shards(lambda _: os.kill(os.getpid(), signal.SIGKILL), shards))


@pytest.mark.parametrize("held", [0, 1 << 20])
@pytest.mark.parametrize("normalisation", ["none", "mean", "mean and variance"])
def test_a_large_speaker_is_cut_up_and_normalised_as_a_whole(monkeypatch, normalisation, held):
    monkeypatch.setattr(shelf, "HELD_BYTES", held)
    rng, front_end = np.random.default_rng(0), FrontEnd(None, normalisation)
    frames = [rng.normal(50 + n, [3, 1, 9], (20 * (n != 7), 3)).astype(np.float32) for n in range(23)]
    corpus = Corpus(tuple(Utterance(f"{n:02}", "ab"[n < 2], features=HeldFeatures(f)) for n, f in enumerate(frames)))
    shards = corpus_shards(corpus, front_end)
    assert list(map(len, shards)) == [2, 5, 5, 5, 6]
    assert list(map(len, corpus_shards(corpus, front_end, least=11))) == [23]
    parts, (whole, failures) = [analyse(shard, front_end) for shard in shards], analyse(corpus, front_end)
    found = {item.utterance.id: item.frames for done, _ in parts for item in done}
    assert [failure for _, failed in parts for failure in failed] == failures != []
    assert len(found) == len(whole)
    for item in whole:
        np.testing.assert_allclose(found[item.utterance.id], item.frames, atol=1e-4)


def test_a_shelf_gives_back_what_it_was_given(monkeypatch):
    monkeypatch.setattr(shelf, "HELD_BYTES", 100)
    arrays = [np.arange(6.0).reshape(2, 3).T, np.zeros((0, 4), np.float32), np.arange(9, dtype=np.int32)[::2]]
    store = shelf.Shelf()
    places = [store.put(*arrays) for _ in range(3)]
    assert places[0].take()[0] is arrays[0] and places[1].take()[0] is not arrays[0]
    assert [repr(place.take()) for place in reversed(places)] == [repr(arrays)] * 3


def test_a_shelf_with_no_room_says_where(monkeypatch, tmp_path):
    monkeypatch.setattr(shelf, "HELD_BYTES", 0)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    with pytest.raises(AsrmapError, match=r"gone: No such.*TMPDIR"):
        shelf.Shelf().put(np.ones(3))


def test_only_slow_passes_write_lines(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "asrmap")
    with parallel(1):
        list(map_shards(abs, range(3)))
        assert not caplog.messages
        monkeypatch.setattr(progress, "LINE_INTERVAL", 0)
        list(map_shards(abs, range(3)))
    assert [message[:11] for message in caplog.messages] == [f"abs: {n} of 3" for n in (1, 2, 3)]


def test_a_terminal_gets_a_bar(monkeypatch, caplog):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    caplog.set_level(logging.INFO, "asrmap")
    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "BAR_DELAY", 0)
    with parallel(1):
        list(map_shards(time.sleep, [0.2, 0.2]))
    assert "sleep" in terminal.getvalue() and "100%" in terminal.getvalue()
    assert not caplog.messages
