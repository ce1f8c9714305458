"""The scores of recordings, their words and their phones. Higher is better.

`posterior` is always the mean log of Eq. 5; `score` is that too, unless a calibration made it 0 to 10.
"""

from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

import numpy as np

from asrmap.scoring.calibration import Calibration, raw_levels
from asrmap.scoring.evidence import LOWEST, Evidence, Listener
from asrmap.training.alignment import labels_of
from asrmap.training.spoken import Spoken


class PhoneScore(NamedTuple):
    """`heard` is the phone that fits the segment best."""

    phone: str
    score: float
    start: float
    end: float
    posterior: float
    heard: str | None


class WordScore(NamedTuple):
    """A word that has no pronunciation has no phones and no score."""

    text: str
    score: float | None
    start: float
    end: float
    posterior: float | None
    phones: list[PhoneScore]


class SentenceScore(NamedTuple):
    """`problem` says why a recording got the lowest score without being aligned; its times are then all 0."""

    id: str
    score: float
    speaker: str
    duration: float
    posterior: float
    problem: str | None
    words: list[WordScore]


class SpeakerScore(NamedTuple):
    speaker: str
    score: float
    posterior: float
    sentences: list[SentenceScore]


def sentence_score(
    listener: Listener, item: Spoken, evidence: Evidence | None, calibration: Calibration | None
) -> SentenceScore:
    if evidence is None or item.path is None:
        return _unheard(listener, item, 0.0 if calibration else LOWEST)
    raw = raw_levels(evidence)
    levels = calibration.levels(evidence) if calibration else raw
    labels, names = labels_of(item, item.path, item.words, listener.model), listener.rivals.phones
    phones: list[list[PhoneScore]] = [[] for _ in item.words]
    columns = evidence.words, evidence.segments, evidence.heard, levels.phones.round(3), raw.phones.round(3)
    for word, segment, heard, score, posterior in zip(*(column.tolist() for column in columns), strict=True):
        phone, start, end = labels.phones[segment]
        phones[word].append(PhoneScore(phone, score, start, end, posterior, names[heard]))
    scored = iter(np.column_stack([levels.words, raw.words]).round(3).tolist())
    words = []
    for (text, start, end), own in zip(labels.words, phones, strict=True):
        score, posterior = next(scored) if own else (None, None)
        words.append(WordScore(text, score, start, end, posterior, own))
    score, posterior = round(levels.sentence, 3), round(raw.sentence, 3)
    return SentenceScore(item.id, score, item.speaker, item.duration, posterior, None, words)


def _unheard(listener: Listener, item: Spoken, lowest: float) -> SentenceScore:
    words, non_speech = [], listener.model.units.non_speech
    for text, variants in zip(item.words, item.variants, strict=True):
        phones = [PhoneScore(p, lowest, 0.0, 0.0, LOWEST, None) for p in variants[0].phones if p not in non_speech]
        words.append(WordScore(text, lowest if phones else None, 0.0, 0.0, LOWEST if phones else None, phones))
    problem = "no speech was heard" if item.path else "the recording is too short for its text"
    return SentenceScore(item.id, lowest, item.speaker, item.duration, LOWEST, problem, words)


def speaker_scores(sentences: Iterable[SentenceScore]) -> list[SpeakerScore]:
    """The mean of each speaker's sentences."""
    speakers: dict[str, list[SentenceScore]] = {}
    for sentence in sentences:
        speakers.setdefault(sentence.speaker, []).append(sentence)
    return [
        SpeakerScore(name, round(fmean(s.score for s in own), 3), round(fmean(s.posterior for s in own), 3), own)
        for name, own in sorted(speakers.items())
    ]
