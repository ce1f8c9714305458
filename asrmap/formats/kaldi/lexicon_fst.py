"""The lexicon as a transducer from units to words, in OpenFst's binary form: `L.fst` and `L_disambig.fst`."""

import struct
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np

from asrmap.arrays import Floats, Ints, offsets_of

_ARC = np.dtype([("input", "<i4"), ("output", "<i4"), ("cost", "<f4"), ("target", "<i4")])
_MAGIC, _VERSION = 2125659606, 2
_PROPERTIES = 0x4000_0003  # expanded, mutable, and sorted by output label
_START, _LOOP, _PAUSE, _AFTER_PAUSE = range(4)


def disambiguation_marks(spellings: Sequence[tuple[int, ...]]) -> list[int]:
    """n for the symbol #n after each spelling that equals or begins another, and 0 after the rest."""
    counts = Counter(spellings)
    prefixes = {first for first, second in pairwise(sorted(counts)) if second[: len(first)] == first}
    used: Counter[tuple[int, ...]] = Counter()
    marks = []
    for spelling in spellings:
        if counts[spelling] > 1 or spelling in prefixes:
            used[spelling] += 1
        marks.append(used.get(spelling, 0))
    return marks


def lexicon_fst(
    spellings: Sequence[tuple[int, ...]],
    words: Ints,
    costs: Floats,
    pause: Sequence[int],
    backoff: tuple[int, int] | None = None,
) -> bytes:
    """A loop over words, with a pause half of the time before the first and after each.

    `pause` is its unit, perhaps with a disambiguation symbol, or empty for none. `backoff` is the pair of labels
    that lets the grammar's #0 through.
    """
    half = np.log(2) if pause else 0
    fixed = [(_START, 0, 0, half, _LOOP), *([(_LOOP, *backoff, 0, _LOOP)] if backoff else [])]
    if pause:
        stops = [_PAUSE, _AFTER_PAUSE][: len(pause)]
        fixed += [(_START, 0, 0, half, _PAUSE)]
        fixed += [(at, label, 0, 0, to) for at, label, to in zip(stops, pause, [*stops[1:], _LOOP], strict=True)]
    edges = offsets_of([len(spelling) for spelling in spellings])
    first, last = edges[:-1], edges[1:] - 1
    arcs = np.zeros(edges[-1], _ARC)
    arcs["input"] = np.fromiter(chain.from_iterable(spellings), np.int32, len(arcs))
    arcs["output"][first], arcs["cost"][first] = words, costs
    arcs["cost"][last] += half
    inner = np.ones(len(arcs), bool)
    inner[last] = False
    arcs["target"] = np.where(inner, _PAUSE + len(pause) - 1 + np.cumsum(inner), _LOOP)
    sources = np.roll(arcs["target"], 1)
    pausing = last if pause else last[:0]
    to_pause = arcs[pausing]
    to_pause["target"] = _PAUSE
    sources = np.concatenate([sources, sources[pausing], [arc[0] for arc in fixed]])
    return _packed(sources, np.concatenate([arcs, to_pause, np.array([arc[1:] for arc in fixed], _ARC)]))


def _packed(sources: Ints, arcs: np.ndarray) -> bytes:
    """In 32-bit words, each state is its final cost, a 64-bit count of arcs, and those arcs."""
    order = np.lexsort((arcs["output"], sources))
    counts = np.bincount(sources)
    starts = offsets_of(3 + 4 * counts)
    body = np.zeros(starts[-1], "<i4")
    body.view("<f4")[starts[:-1]] = np.where(np.arange(len(counts)) == _LOOP, 0, np.inf)
    body[starts[:-1] + 1] = counts
    of_arcs = np.ones(len(body), bool)
    of_arcs[starts[:-1, None] + np.arange(3)] = False
    body[of_arcs] = arcs[order].view("<i4")
    head = struct.pack(
        "<ii6si8siiQqqq", _MAGIC, 6, b"vector", 8, b"standard", _VERSION, 0, _PROPERTIES, _START, len(counts), 0
    )
    return head + body.tobytes()
