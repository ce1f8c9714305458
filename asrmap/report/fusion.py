"""The page that shows what became of each phone in a fusion, and why."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from asrmap.fusion.classes import MIN_OCCURRENCES, Settings, Verdict
from asrmap.fusion.comparison import Distances
from asrmap.phonetics.lexicon import Lexicon
from asrmap.report.heat_map import HeatMap
from asrmap.report.page import write_page
from asrmap.training.speech import Speech


def write_fusion_report(
    path: Path,
    verdicts: Sequence[Verdict],
    distances: Distances,
    settings: Settings,
    speech: Speech,
    lexicon: Lexicon,
    *,
    sizes: Mapping[str, tuple[int, int, int]],
    mixed: bool,
    missing_words: Counter[str],
) -> None:
    """`lexicon` is the other accent's. `sizes` has the phones, states and Gaussians of each model."""
    rare = sorted((one.occurrences, one.phone) for one in verdicts if one.occurrences < MIN_OCCURRENCES)
    write_page(
        path, "fusion.html", title="Fusion report", verdicts=verdicts, settings=settings, sizes=sizes, mixed=mixed,
        scarce=[(phone, count, lexicon.examples(phone, 4)) for count, phone in rare], enough=MIN_OCCURRENCES,
        unsure=[one.phone for one in verdicts if _is_unsure(one, settings)], measure=distances.measure,
        distances=_heat_map(distances), speech=speech, missing=missing_words.most_common(),
    )  # fmt: skip


def _is_unsure(verdict: Verdict, settings: Settings) -> bool:
    """Whether one standard error of the best candidate's share would change the class."""
    if verdict.occurrences < MIN_OCCURRENCES:
        return False
    best = max(verdict.probabilities.values())
    error = (best * (1 - best) / verdict.occurrences) ** 0.5
    return settings.class_of(best - error) != settings.class_of(best + error)


def _heat_map(distances: Distances) -> HeatMap:
    """Each row is shaded on its own scale: darkest at its nearest, and white from its median on."""
    values = distances.values
    nearest, median = values.min(axis=1, keepdims=True), np.median(values, axis=1, keepdims=True)
    shades = (1 - (values - nearest) / np.maximum(median - nearest, 1e-9)).clip(0, 1) ** 2
    return HeatMap.of(distances.rows, [("", name, "") for name in distances.columns], shades, values, "{:.2f}".format)
