"""What a calibration learns from: rated recordings, and copies of them with faults that raters seldom meet."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats
from asrmap.hmm.network import PAUSE, Variant
from asrmap.scoring.evidence import Evidence, Listener
from asrmap.scoring.ratings import Rating
from asrmap.training.spoken import Shard, Spoken


class Targets(NamedTuple):
    """For the sentence, each word of the text and each phone of the evidence. NaN where there is no rating."""

    sentence: float
    words: Floats
    phones: Floats


class Example(NamedTuple):
    item: Spoken
    evidence: Evidence
    targets: Targets
    spoilt: bool = False


class _Fault(NamedTuple):
    """A recording, the text that it is held against, and which phones of that text were said."""

    frames: Floats
    words: list[list[str]]
    said: list[list[bool]]


def examples_of(listener: Listener, ratings: Mapping[str, Rating], shard: Shard) -> list[Example]:
    """An example for each recording that holds speech, and one for each spoilt copy of it."""
    names, rng = listener.rivals.phones, np.random.default_rng(0)
    examples, copies, copy_targets = [], list[Spoken](), []
    for item, evidence in listener.listen(shard):
        if evidence is None:
            continue
        words = [[names[n] for n in evidence.phones[evidence.words == word]] for word in range(len(item.words))]
        targets = _targets(ratings[item.id], words)
        examples.append(Example(item, evidence, targets))
        if not all(words):  # one is not in the lexicon
            continue
        others = [word[0].phones for other in shard if other.words != item.words for word in other.variants]
        spoken = [list(word) for word in others if set(word) <= set(listener.model.units.speech_phones)]
        for fault in _faults(item, evidence, words, spoken, listener.model.units.speech_phones, rng):
            variants = [[Variant(tuple(word))] for word in fault.words]
            [frames] = listener.model.front_end.normalise([fault.frames])
            copies.append(replace(item, speaker=str(len(copies)), frames=frames, variants=variants))
            copy_targets.append(_lowered(targets, words, fault.said))
    for (item, evidence), targets in zip(listener.listen(copies), copy_targets, strict=True):
        examples += [Example(item, evidence, targets, spoilt=True)] if evidence else []
    return examples


def _targets(rating: Rating, words: list[list[str]]) -> Targets:
    phones = [score for rated, word in zip(rating.words, words, strict=True) for score in rated.of_phones(word)]
    return Targets(rating.score, np.array([word.score for word in rating.words]), np.array(phones))


def _faults(
    item: Spoken,
    evidence: Evidence,
    words: list[list[str]],
    other_words: list[list[str]],
    phones: list[str],
    rng: np.random.Generator,
) -> Iterator[_Fault]:
    """A wholly wrong text or a recording cut short; one wrong word or phone; and now and then only the pauses."""
    assert item.path
    place = rng.integers(len(words))

    def with_words(new: dict[int, list[str]]) -> _Fault:
        text = [new.get(number, word) for number, word in enumerate(words)]
        return _Fault(
            item.frames, text, [[n not in new or word == words[n]] * len(word) for n, word in enumerate(text)]
        )

    def other_word() -> list[str]:
        return other_words[rng.integers(len(other_words))]

    if other_words and rng.random() < 0.5:
        yield with_words({number: other_word() for number in range(len(words))})
    elif len(evidence.segments) > 3:
        count = len(evidence.segments)
        cut, at_end = int(count * rng.uniform(0.25, 0.75)), rng.random() < 0.75
        edge = item.path.edges[evidence.segments[cut]]
        kept = iter((np.arange(count) < cut) == at_end)
        frames = item.frames[:edge] if at_end else item.frames[edge:]
        yield _Fault(frames, words, [[next(kept) for _ in word] for word in words])
    if other_words and rng.random() < 0.5:
        yield with_words({int(place): other_word()})
    else:
        text = [list(word) for word in words]
        text[place][rng.integers(len(text[place]))] = phones[rng.integers(len(phones))]
        same = [[a == b for a, b in zip(*pair, strict=True)] for pair in zip(text, words, strict=True)]
        yield _Fault(item.frames, text, same)
    pauses = item.frames[item.path.by_frame(item.path.tags) == PAUSE]
    if len(pauses) and rng.random() < 0.25:
        yield _Fault(np.resize(pauses, item.frames.shape), words, [[False] * len(word) for word in words])


def _lowered(targets: Targets, words: list[list[str]], said: list[list[bool]]) -> Targets:
    """Each rating times the square of the share of its phones that were said."""
    rated = np.split(targets.phones, np.cumsum([len(word) for word in words])[:-1])
    phones = [np.where(kept, old if any(kept) else 0, 0) for old, kept in zip(rated, said, strict=True)]
    shares = np.array([np.mean(kept) for kept in said])
    whole = float(np.concatenate(said).mean())
    return Targets(targets.sentence * whole**2, np.where(shares, targets.words * shares**2, 0), np.concatenate(phones))
