"""The rows that compare asrmap with itself: two jobs, start-up, and large inputs."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate

import numpy as np
import soundfile
from speed_data import Bench, Clip, rows
from speed_timing import Line, Timing, best_of

import asrmap
from asrmap.gmm.mixture import MixtureBank
from asrmap.hmm.tree import LEFT, Node, Split, map_leaves

LARGE_STATES, LARGE_MIXTURE = 10_000, 20


def _align(bench: Bench, corpus: str, nj: int = 2, model: str = "model") -> tuple[Timing, list[list[str]]]:
    """The timing, and the lines of words.ctm."""
    timing = bench.asrmap("align", f"{model} {corpus} lexicon.txt", "aligned", nj, together=True)
    return timing, rows(bench.work / "aligned/words.ctm")


def _all_words(bench: Bench, corpus: str, found: list[list[str]]) -> tuple[bool, str]:
    count = sum(len(line) - 1 for line in rows(bench.work / corpus / "text"))
    return len(found) == count, f"{len(found)} of {count} words"


def two_jobs(bench: Bench) -> Iterator[Line]:
    runs = [("align", bench.long, "phones.ctm"), ("recognize", bench.slow, "text"), ("train", bench.slow, "final.mdl")]
    runs += [("adapt", bench.long, "final.mdl"), ("bootstrap", bench.short, "final.mdl")]
    if bench.full:
        runs += [("bootstrap", bench.long, "final.mdl"), ("align", 10 * bench.long, "phones.ctm")]
    for command, minutes, file in runs:
        inputs = bench.inputs(command, bench.speech(minutes))
        turns = [[bench.asrmap(command, inputs, f"jobs-{nj}", nj) for nj in (1, 2)] for _ in range(3)]
        one, two = (min(timings, key=lambda timing: timing.seconds) for timings in zip(*turns, strict=True))
        same = len({(bench.work / f"jobs-{nj}" / file).read_bytes() for nj in (1, 2)}) == 1
        yield Line(f"{command} --nj 2", minutes, two, same, f"the bytes of {file}", "--nj 1", one)


def start_up(bench: Bench) -> Iterator[Line]:
    calls = {"--help": "bootstrap", "alignn 2>&1 || true": '"align"', f"model info {bench.model}": "states"}
    for call, expected in calls.items():
        ours = best_of(3, partial(bench.shell, f"asrmap {call}"))
        yield Line(f"asrmap {call.partition(' 2>')[0]}", None, ours, expected in ours.answer, f"prints {expected}")


def first_run(bench: Bench) -> Iterator[Line]:
    call = f"asrmap align {bench.model} {bench.speech(0.3)} lexicon.txt cold --force 2>&1"
    ours = bench.shell(f"rm -rf numba; NUMBA_CACHE_DIR=$PWD/numba {call}", cores=2)
    yield Line("align with nothing compiled", 0.3, ours, "Compiling" in ours.answer, "says that it compiles")


def hours(bench: Bench) -> Iterator[Line]:
    minutes = 10 * bench.long
    alone = bench.corpus(f"alone-{minutes:g}", (clip._replace(speaker="one") for clip in bench.clips(minutes)))
    corpora = ("", bench.long, bench.speech(bench.long)), ("", minutes, bench.speech(minutes))
    for name, size, corpus in (*corpora, (", one speaker", minutes, alone)):
        ours, found = _align(bench, corpus)
        yield Line(f"align --nj 2{name}", size, ours, *_all_words(bench, corpus, found))
    for command in ("adapt", "train", "bootstrap") if bench.full else ():
        for _, size, corpus in corpora:
            ours = bench.asrmap(command, bench.inputs(command, corpus), "ours", 2, together=True)
            short = bench.speech(bench.short)
            found = _align(bench, short, model="ours")[1]
            yield Line(f"{command} --nj 2", size, ours, *_all_words(bench, short, found))


def long_recording(bench: Bench) -> Iterator[Line]:
    """The clips end to end, with one transcript. Its words should fall where the clips' own alignments have them."""
    clips, file = list(bench.clips(bench.long)), bench.work / "wav" / f"whole-{bench.long:g}.wav"
    pieces = [soundfile.read(bench.wav(clip), dtype="int16")[0] for clip in clips]
    soundfile.write(file, np.concatenate(pieces), 16000)
    corpus = bench.corpus(file.stem, [Clip("whole", "one", " ".join(clip.text for clip in clips), file)])
    seconds = accumulate((len(piece) / 16000 for piece in pieces), initial=0.0)
    offsets = dict(zip((clip.id for clip in clips), seconds, strict=False))
    apart = _align(bench, bench.speech(bench.long))[1]
    expected = np.sort([offsets[key] + float(start) for key, _, start, *_ in apart])
    ours, found = _align(bench, corpus)
    starts = np.array([float(line[2]) for line in found])
    share = np.mean(np.abs(starts - expected) < 0.25) if len(starts) == len(expected) else 0
    yield Line("align one recording", bench.long, ours, share > 0.9, f"{share:.1%} of words within 0.25 s")


def _large_model(bench: Bench) -> str:
    """A synthetic model: each state of the usual one is split by its left neighbour, into jittered copies."""
    if not (bench.work / "large/final.mdl").exists():
        model, rng = asrmap.read_model(bench.work / bench.model), np.random.default_rng(0)
        copies = -(-LARGE_STATES // model.state_count) + 2  # some get no context that the tree above leaves them
        groups = [frozenset(range(first, len(model.units), copies)) for first in range(copies)]

        @cache
        def split(state: int) -> Node:
            node: Node = state * copies
            for copy in range(1, copies):
                node = Split(LEFT, groups[copy], state * copies + copy, node)
            return node

        mixtures = []
        for mixture in model.bank:
            for _ in range(copies):
                drawn = mixture.take(np.arange(LARGE_MIXTURE) % len(mixture)).normalised()
                noise = rng.normal(0, 0.1, drawn.means.shape) * np.sqrt(drawn.variances)
                mixtures.append(replace(drawn, means=drawn.means + noise))
        tying = replace(model.tying, tree=map_leaves(model.tying.tree, split), trained=None)
        large = replace(model.with_bank(MixtureBank.of(mixtures)), tying=tying, occupancies=None, native={})
        asrmap.write_model(large, bench.work / "large")
    return "large"


def large_source(bench: Bench) -> Iterator[Line]:
    corpus, large = bench.speech(bench.short), _large_model(bench)
    model = asrmap.read_model(bench.work / large)
    size = f"{model.state_count} states, {model.gaussian_count} Gaussians"
    ours, found = _align(bench, corpus, model=large)
    yield Line(f"align --nj 2 with {size}", bench.short, ours, *_all_words(bench, corpus, found))
    ours = bench.asrmap("bootstrap", f"--source {large} {corpus} lexicon.txt", "ours", 2, together=True)
    found = _align(bench, corpus, model="ours")[1]
    yield Line(f"bootstrap --nj 2 from {size}", bench.short, ours, *_all_words(bench, corpus, found))


ROWS = {
    "jobs": two_jobs,
    "start-up": start_up,
    "first-run": first_run,
    "hours": hours,
    "long-recording": long_recording,
    "large-source": large_source,
}
