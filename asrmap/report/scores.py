"""The page of `asrmap score`: words and phones coloured by their scores."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from asrmap.corpus.corpus import Failure
from asrmap.report.page import write_page
from asrmap.scoring.scores import PhoneScore, SentenceScore, SpeakerScore

CALIBRATED_STEPS, RAW_STEPS = (3, 5, 7, 8.5), (-12, -8, -5, -3)  # where the colour changes
MOST_SENTENCES = 1000  # a browser is slow with more
WEAKEST_PHONES, LEAST_INSTANCES = 8, 5


class WeakPhone(NamedTuple):
    phone: str
    score: float
    instances: int
    instead: list[tuple[str | None, int]]


def write_score_page(
    path: Path, speakers: Sequence[SpeakerScore], failures: Sequence[Failure], *, calibrated: bool
) -> None:
    steps = CALIBRATED_STEPS if calibrated else RAW_STEPS
    sentences = [sentence for speaker in speakers for sentence in speaker.sentences]
    shown = {sentence.id for sentence in sorted(sentences, key=lambda one: one.score)[:MOST_SENTENCES]}
    write_page(
        path,
        "scores.html",
        title="Pronunciation scores",
        speakers=[(speaker, [one for one in speaker.sentences if one.id in shown]) for speaker in speakers],
        total=len(sentences),
        shown=len(shown),
        weakest=_weakest_phones(sentences),
        failures=sorted(failures),
        calibrated=calibrated,
        steps=steps,
        band=lambda score: "unscored" if score is None else f"b{bisect_right(steps, round(score, 1))}",
    )


def _weakest_phones(sentences: Sequence[SentenceScore]) -> list[WeakPhone]:
    instances: dict[str, list[PhoneScore]] = {}
    for phone in (phone for one in sentences if not one.problem for word in one.words for phone in word.phones):
        instances.setdefault(phone.phone, []).append(phone)
    found = [
        WeakPhone(
            name,
            fmean(phone.score for phone in own),
            len(own),
            Counter(phone.heard for phone in own if phone.heard != name).most_common(3),
        )
        for name, own in instances.items()
        if len(own) >= LEAST_INSTANCES
    ]
    return sorted(found, key=lambda phone: phone.score)[:WEAKEST_PHONES]
