"""`asrmap model distance`, and making two models comparable."""

import logging
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from asrmap.commands.options import checked
from asrmap.corpus.workers import parallel
from asrmap.errors import AsrmapError, InputError
from asrmap.formats.models import read_model
from asrmap.formats.output import result_directory
from asrmap.formats.spreadsheet import write_table
from asrmap.fusion.comparison import (
    Distances,
    MeasureScore,
    phone_distances,
    score_measure,
    shared_phones,
    state_distances,
)
from asrmap.gmm.distances import DEFAULT_MEASURE, MEASURES, Measure
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.monophones import as_monophones

logger = logging.getLogger(__name__)

FILES = ("distances.tsv", "distances.png", "measures.tsv")


@dataclass(frozen=True, eq=False)
class Compared:
    """`shared` pairs the phones that both models have, and `scores` ranks the measures on them, the best first."""

    distances: Distances
    shared: dict[str, str]
    scores: list[MeasureScore]

    def __str__(self) -> str:
        table = self.distances
        lines = [f"The three nearest in the second model, by {table.measure}:"]
        for name, row in zip(table.rows, table.values, strict=True):
            nearest = "".join(f"{f'{table.columns[n]} {row[n]:.2f}':<19} " for n in row.argsort(kind="stable")[:3])
            lines.append(f"  {name:<12} {nearest}".rstrip())
        if not self.shared:
            return "\n".join([*lines, "The models share no phone, so the measures cannot be ranked."])
        lines.append(f"Measures, by how clearly each of the {len(self.shared)} shared phones is nearest to itself:")
        lines += [f"  {name:<25} score {score:6.2f}, {count} nearest" for name, score, count in self.scores]
        return "\n".join(lines)


@checked
def model_distance(
    first: str | Path,
    second: str | Path,
    *,
    measure: Measure = DEFAULT_MEASURE,
    level: Literal["hmm", "state"] = "hmm",
    corpus: str | Path | None = None,
    out: str | Path | None = None,
    nj: int | None = None,
    force: bool = False,
) -> Compared:
    """Measure how far the phones or states of two models lie apart, and rank the six measures.

    Example: asrmap model distance exp/american exp/british --out exp/distances

    Args:
        first: A Kaldi, HTK or MFA model, or builtin:NAME.
        second: The model to compare it with.
        measure: The distance to show.
        level: Compare the speech phones' HMMs, with triphones reduced to monophones, or every state as it is.
        corpus: Any speech, with or without text. Needed if the models' features differ, to cross the second to the
            first's.
        out: A folder for the whole matrix (distances.tsv), its heat map (distances.png) and measures.tsv.
        nj: How many jobs to run at once. By default, one for each core.
        force: Replace an earlier result.
    """
    with result_directory(out, force=force, names=FILES) if out else nullcontext() as folder, parallel(nj):
        ours, theirs = read_pair(first, second)
        if differences := ours.front_end.differences(theirs.front_end):
            if corpus is None:
                raise AsrmapError(
                    f"the models have different features ({'; '.join(differences)}); "
                    "give --corpus with a minute or more of any speech, to cross the second to the first's"
                )
            from asrmap.formats.corpora import read_corpus
            from asrmap.training.crossing import cross

            logger.info("Carrying %s to the front end of %s", second, first)
            theirs = cross(theirs, ours.front_end, read_corpus(corpus))
        monophones = reduced(ours, first), reduced(theirs, second)
        tables, shared = phone_distances(*monophones, *MEASURES), shared_phones(*monophones)
        scores = sorted((score_measure(table, shared) for table in tables if shared), key=lambda one: -one.score)
        shown = tables[MEASURES.index(measure)] if level == "hmm" else state_distances(ours, theirs, measure)
        if folder:
            from asrmap.report.distances import plot_distances

            rows = ((name, *row.round(4).tolist()) for name, row in zip(shown.rows, shown.values, strict=True))
            write_table(folder / "distances.tsv", (measure, *shown.columns), rows)
            ranking = ((name, round(score, 2), count, len(shared)) for name, score, count in scores)
            write_table(folder / "measures.tsv", ("measure", "score", "nearest", "shared_phones"), ranking)
            plot_distances(folder / "distances.png", shown, Path(first).name, Path(second).name)
    return Compared(shown, shared, scores)


def reduced(model: AcousticModel, name: str | Path) -> AcousticModel:
    """The model as monophones. Says what that loses."""
    if not model.units.speech_phones:
        raise AsrmapError(f"{name} has only pauses and noises; give a model with speech phones")
    losses = {
        "contexts": model.tying.context_dependent,
        "word positions": model.units.positional,
        "speaker adaptation": model.unadapted is not None,
    }
    if lost := [loss for loss, applies in losses.items() if applies]:
        logger.info("Reduced %s to monophones, without its %s", name, ", ".join(lost))
    return as_monophones(model)


def read_pair(first: str | Path, second: str | Path) -> tuple[AcousticModel, AcousticModel]:
    """Two models whose features are the same, or are known well enough to be crossed."""
    ours, theirs = read_model(first), read_model(second)
    unknown = [name for name, model in ((first, ours), (second, theirs)) if model.front_end.analysis is None]
    if unknown and (ours.dimension != theirs.dimension or ours.front_end.differences(theirs.front_end)):
        raise InputError(
            unknown[0],
            "does not say how its features were computed, so it cannot be compared with the other model: "
            "put its feature configuration beside it (mfcc.conf for Kaldi, config for HTK)",
        )
    return ours, theirs
