import io
import logging
import time

import numpy as np
import pytest

from asrmap.corpus import passes, progress
from asrmap.corpus.analysis import analyse
from asrmap.corpus.corpus import Corpus, Utterance
from asrmap.corpus.passes import corpus_shards, map_shards, sum_shards
from asrmap.corpus.workers import parallel
from asrmap.formats.corpus_sources import HeldFeatures
from asrmap.signal.front_end import FrontEnd


def test_results_keep_their_order_and_passes_may_nest():
    with parallel(2):
        assert list(map_shards(lambda n: sum_shards(abs, range(n + 1)), range(9))) == np.cumsum(range(9)).tolist()


@pytest.mark.parametrize("normalisation", ["none", "mean", "mean and variance"])
def test_a_large_speaker_is_cut_up_and_normalised_as_a_whole(monkeypatch, normalisation):
    monkeypatch.setattr(passes, "SHARD_UTTERANCES", 4)
    monkeypatch.setattr(passes, "SPEAKER_UTTERANCES", 8)
    rng, front_end = np.random.default_rng(0), FrontEnd(None, normalisation)
    frames = [rng.normal(50 + n, [3, 0, 9], (20 * (n != 7), 3)).astype(np.float32) for n in range(23)]
    corpus = Corpus(tuple(Utterance(f"{n:02}", "ab"[n < 2], features=HeldFeatures(f)) for n, f in enumerate(frames)))
    shards = corpus_shards(corpus, front_end)
    assert max(map(len, shards)) == 5
    assert max(map(len, corpus_shards(corpus))) >= 21
    parts, (whole, failures) = [analyse(shard, front_end) for shard in shards], analyse(corpus, front_end)
    found = {item.utterance.id: item.frames for done, _ in parts for item in done}
    assert [failure for _, failed in parts for failure in failed] == failures != []
    assert len(found) == len(whole)
    for item in whole:
        np.testing.assert_allclose(found[item.utterance.id], item.frames, atol=1e-4)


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
