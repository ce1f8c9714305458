"""Pronunciation scores as JSON lines and as TextGrids."""

import json
from collections.abc import Iterable
from pathlib import Path

from asrmap.corpus.labels import Interval, Labels
from asrmap.formats.textgrids import write_textgrid
from asrmap.scoring.scores import PhoneScore, SentenceScore

VERSION = 1


def write_scores(path: Path, sentences: Iterable[SentenceScore]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        for sentence in sentences:
            words = [word._asdict() | {"phones": [p._asdict() for p in word.phones]} for word in sentence.words]
            record = sentence._asdict() | {"words": words, "version": VERSION}
            file.write(json.dumps(record, ensure_ascii=False, allow_nan=False) + "\n")


def write_score_textgrid(path: Path, sentence: SentenceScore) -> None:
    """Labels read `THINK 6.2` and `TH 3.9 (S)`. A recording that was not aligned has its problem as its one label."""
    words = tuple(
        Interval(word.text if word.score is None else f"{word.text} {word.score:.1f}", word.start, word.end)
        for word in sentence.words
    )
    if sentence.problem:
        words = (Interval(f"{sentence.problem} {sentence.score:.1f}", 0.0, sentence.duration),)
    phones = tuple(Interval(_label(p), p.start, p.end) for word in sentence.words for p in word.phones)
    write_textgrid(path, Labels(sentence.id, sentence.duration, phones, words))


def _label(phone: PhoneScore) -> str:
    return f"{phone.phone} {phone.score:.1f}" + (f" ({phone.heard})" if phone.heard != phone.phone else "")
