"""Cutting a corpus into shards of whole speakers, and a large speaker into parts that are normalised as one."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats
from asrmap.corpus.analysis import Analysed, SpeakerPart, analyse_speaker, normalised
from asrmap.corpus.corpus import Corpus, Failure, Utterance
from asrmap.corpus.passes import map_shards
from asrmap.corpus.shards import Shards, packed, shard_size
from asrmap.corpus.shelf import Shelf, Shelved
from asrmap.signal.front_end import FrontEnd, moments_of

Part = tuple[Utterance, ...]


class _Shelved(NamedTuple):
    utterances: Part
    failures: list[Failure]
    durations: dict[str, float]
    frames: Shelved
    moments: Floats | None = None


def whole_speakers(corpus: Corpus) -> Shards[Corpus]:
    groups = packed(corpus.by_speaker().values(), shard_size(len(corpus)))
    return Shards([Corpus(tuple(group)) for group in groups], forked=True)


def corpus_shards(corpus: Corpus, front_end: FrontEnd, *, spoken: bool = False, least: int = 1) -> Shards[Corpus]:
    """Shards for `analyse` with the same arguments. The parts of a speaker have at `least` so many utterances.

    Parts are analysed at once, in a pass of their own, and wait on a shelf until the speaker's mean is known.
    """
    size, speakers = shard_size(len(corpus)), list(corpus.by_speaker().values())
    part_size = max(size, least)
    small = packed((group for group in speakers if len(group) <= 2 * part_size), size)
    plans: list[Corpus | _Shelved] = [Corpus(tuple(group)) for group in small]
    if large := [_parts(group, len(group) // part_size) for group in speakers if len(group) > 2 * part_size]:
        plans += _shelved(large, front_end, spoken)
    plans.sort(key=lambda plan: plan.utterances[0].id)
    return Shards(plans, partial(_shard, front_end), forked=True)


def _parts(speaker: Sequence[Utterance], count: int) -> list[Part]:
    return [tuple(speaker[len(speaker) * n // count : len(speaker) * (n + 1) // count]) for n in range(count)]


def _shelved(speakers: list[list[Part]], front_end: FrontEnd, spoken: bool) -> Iterator[_Shelved]:
    everyone = Shards[Part]([part for parts in speakers for part in parts], forked=True)
    shelf, results = Shelf(), map_shards(partial(analyse_speaker, front_end, spoken), everyone)
    kept, own, stored = [], dict[str, Floats](), dict[str, Floats]()
    for part, (done, failures, moments) in zip(everyone, results, strict=True):
        speaker, frames = part[0].speaker, [item.frames for item in done]
        kept.append(_Shelved(part, failures, {item.utterance.id: item.duration for item in done}, shelf.put(*frames)))
        if frames:
            own[speaker] = own.get(speaker, np.zeros(1)) + moments_of(frames)
        if moments is not None:
            stored[speaker] = moments
    own |= stored
    return (plan._replace(moments=own.get(plan.utterances[0].speaker)) for plan in kept)


def _shard(front_end: FrontEnd, plan: Corpus | _Shelved) -> Corpus:
    if isinstance(plan, Corpus):
        return plan
    read = [utterance for utterance in plan.utterances if utterance.id in plan.durations]
    done = list(map(Analysed, read, plan.frames.take(), plan.durations.values()))
    return SpeakerPart(plan.utterances, tuple(plan.failures), tuple(normalised(done, front_end, plan.moments)))
