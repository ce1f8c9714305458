"""The page that shows what a bootstrap did, and what to record or mend next."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats
from asrmap.mapping.confusion import Confusion
from asrmap.mapping.criteria import PlaceMapping
from asrmap.mapping.inventory import Place, Target, speech_mask
from asrmap.report.heat_map import HeatMap
from asrmap.report.page import write_page
from asrmap.training.alignment import is_speech
from asrmap.training.speech import Speech

FEW_FRAMES = 50  # about six occurrences
WORST = 10
MIN_COLUMN_SHARE = 0.1  # of a row's frames


class Suspect(NamedTuple):
    log_likelihood: float
    id: str
    phones_a_second: float
    text: str


def write_bootstrap_report(
    path: Path,
    target: Target,
    confusion: Confusion,
    mapping: PlaceMapping,
    speech: Speech,
    *,
    phone_frames: dict[str, int],
    missing_words: Counter[str],
    summary: str,
) -> None:
    by_phone = confusion.by_phone()
    phones: dict[str, list[list[tuple[Place, float]]]] = {}
    for place, weights in zip(mapping.targets, mapping.weights, strict=True):
        best = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        phones.setdefault(place.phone, []).append([(mapping.sources[n], weights[n]) for n in best])
    shares: Counter[str] = Counter()
    for place, share in zip(mapping.sources, mapping.weights[speech_mask(mapping.targets)].mean(axis=0), strict=True):
        shares[place.source] += share
    scarce = sorted((frames, phone) for phone, frames in phone_frames.items() if frames < FEW_FRAMES)
    write_page(
        path, "bootstrap.html", title="Bootstrap report", summary=summary, phones=phones, frames=phone_frames,
        shares=shares.most_common(), speech=speech, speakers=len({item.speaker for item in speech}),
        scarce=[(phone, frames, target.lexicon.examples(phone, 4)) for frames, phone in scarce],
        missing=missing_words.most_common(), worst=_worst_aligned(target, speech), soft=not confusion.counts.any(),
        by_phone=_heat_map(by_phone), by_state=_heat_map(confusion) if confusion.level == "state" else None,
    )  # fmt: skip


def _heat_map(confusion: Confusion) -> HeatMap:
    """Only the columns that matter to some row. Sources are named if there are several."""
    counts: Floats = confusion.counts if confusion.counts.any() else confusion.soft_counts
    rows = np.flatnonzero(speech_mask(confusion.targets))
    shares = counts[rows] / np.maximum(counts[rows].sum(axis=1, keepdims=True), 1)
    columns = np.flatnonzero(
        (shares >= np.minimum(MIN_COLUMN_SHARE, shares.max(axis=1, keepdims=True).clip(1e-9))).any(axis=0)
    )
    shares, places = shares[:, columns], [confusion.sources[column] for column in columns]
    several = len({place.source for place in confusion.sources}) > 1
    names = [str(place) if place.steps else place.phone for place in (confusion.targets[row] for row in rows)]
    headings = [(one.source if several else "", one.phone, f"[{one.step}]" if one.steps else "") for one in places]
    return HeatMap.of(names, headings, shares**0.6, 100 * shares, "{:.0f} %".format)


def _worst_aligned(target: Target, speech: Speech) -> list[Suspect]:
    spoken, suspects = is_speech(target.units), []
    for item in speech:
        if (path := item.path) and (frames := spoken[path.by_frame(path.units)]).any():
            rate = spoken[path.units].sum() / (frames.mean() * item.duration)
            suspects.append(Suspect(float(path.log_likelihoods[frames].mean()), item.id, rate, " ".join(item.words)))
    return sorted(suspects)[:WORST]
