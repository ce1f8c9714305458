"""`asrmap invert evaluate`"""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from asrmap.commands.invert_inputs import read_cepstra, read_spoken
from asrmap.commands.options import checked
from asrmap.commands.voice_inputs import Batch, common_rate
from asrmap.conversion.mapping import check_options
from asrmap.corpus.workers import parallel
from asrmap.errors import UsageError
from asrmap.formats.ema.channels import EmaOptions, Unit
from asrmap.formats.output import result_directory
from asrmap.formats.spreadsheet import write_table
from asrmap.formats.takes import find_takes, paired
from asrmap.inversion.evaluation import Accuracy, Estimates, cross_validate
from asrmap.inversion.model import analysis_at, frame_times
from asrmap.report.articulation import MEASURED, plot_midsagittal, plot_trajectories
from asrmap.signal.articulation import Layout
from asrmap.signal.kaldi_features import KaldiAnalysis
from asrmap.training.transcripts import MAX_FAILED

FILES = ("summary.tsv", "sensors.tsv", "phone_classes.tsv", "trajectories.png", "midsagittal.png")


@dataclass(frozen=True)
class InversionMeasures:
    """`differences` holds the mean difference in the RMSE of an utterance, and its standard error."""

    conditions: dict[str, Accuracy]
    differences: dict[tuple[str, str], tuple[float, float]]
    recordings: int
    batch: Batch

    def __str__(self) -> str:
        lines = [f"Cross-validated on {self.recordings} recordings{self.batch.summary}."]
        for name, found in self.conditions.items():
            lines.append(f"{name:<14} RMSE {found.rmse:.2f} mm   correlation {found.correlation:.3f}")
        for (first, second), (mean, error) in self.differences.items():
            lines.append(f"{first} against {second}: {mean:+.3f} mm an utterance, standard error {error:.3f}")
        return "\n".join(lines)


@checked
def evaluate_inversion(
    corpus: str | Path,
    out: str | Path,
    *,
    speaker: str | Path | None = None,
    folds: int = 5,
    mixtures: int | None = None,
    sensors: str | None = None,
    axes: str | None = None,
    ema_rate: float | None = None,
    ema_unit: Unit | None = None,
    resample: bool = False,
    seed: int = 0,
    max_failed: float = MAX_FAILED,
    nj: int | None = None,
    force: bool = False,
) -> InversionMeasures:
    """Cross-validate inversion: RMSE and correlation overall, by sensor and by phone class, and two plots.

    Example: asrmap invert evaluate mocha/fsew0 exp/fsew0 --speaker mocha/msak0

    Args:
        corpus: A folder of the model speaker's audio and EMA, and phone labels for the table of classes.
        out: The folder to write.
        speaker: Another speaker's audio of the same sentences, paired by file name. This adds the conditions
            baseline, concatenation and unification to the reference.
        folds: Into how many parts the sentences are divided.
        mixtures: How many Gaussians. By default one for every 8 s of training speech, up to 64.
        sensors: The sensors to use, such as tt,tb,td,ul,ll,li. By default all that move.
        axes: The mid-sagittal plane, such as xz. By default the axes with the most movement.
        ema_rate: The frames a second of EMA files that have no times.
        ema_unit: The unit of the EMA, in place of that of its format.
        resample: Accept recordings of different sample rates.
        seed: Of the first clustering.
        max_failed: The share of recordings that may be unusable.
        nj: How many folds to run at once. By default, one for each core.
        force: Replace an earlier result.
    """
    check_options(mixtures, seed)
    if folds < 2:
        raise UsageError(f"--folds {folds}: give 2 or more")
    batch, ema = Batch(max_failed), EmaOptions(ema_rate, ema_unit)
    with result_directory(out, force=force, names=FILES) as folder, parallel(nj):
        ours, theirs = find_takes(corpus, without=out), find_takes(speaker) if speaker else {}
        pairs = paired(ours, theirs) if theirs else {}
        analysis = analysis_at(common_rate(ours, theirs, resample=resample))
        spoken, layout = read_spoken(ours, analysis, ema, batch, sensors=sensors, axes=axes)
        voices = read_cepstra(theirs, analysis, batch) if theirs else {}
        names = [name for name in spoken if not theirs or pairs[name] in voices]
        utterances, others = [spoken[name] for name in names], [voices[pairs[name]] for name in names if theirs]
        estimates = cross_validate(utterances, others, analysis, layout, folds=folds, mixtures=mixtures, seed=seed)
        _write_tables(folder, estimates, layout)
        _write_plots(folder, estimates, layout, analysis, names[0])
        batch.list_in(folder)
    compared = [(later, earlier) for earlier, later in pairwise(list(estimates.conditions)[1:])]
    overall = {name: estimates.overall(name) for name in estimates.conditions}
    return InversionMeasures(overall, {pair: estimates.difference(*pair) for pair in compared}, len(names), batch)


def _write_tables(folder: Path, estimates: Estimates, layout: Layout) -> None:
    tables = {
        "sensors": {name: {"all": estimates.overall(name)} for name in estimates.conditions},
        "sensor": {name: estimates.by_sensor(name, layout) for name in estimates.conditions},
        "phone class": {name: estimates.by_class(name) for name in estimates.conditions},
    }
    for file, (column, table) in zip(FILES, tables.items(), strict=False):
        rows = [
            (condition, part, found.frames, round(found.rmse, 3), round(found.correlation, 3))
            for condition, parts in table.items()
            for part, found in parts.items()
        ]
        write_table(folder / file, ("condition", column, "frames", "rmse_mm", "correlation"), rows)


def _write_plots(folder: Path, estimates: Estimates, layout: Layout, analysis: KaldiAnalysis, name: str) -> None:
    """Of the first utterance."""
    first = estimates.utterances[0]
    shown = {MEASURED: np.where(first.articulation.measured[:, None], first.articulation.positions, np.nan)}
    shown |= {condition: found[0] for condition, found in estimates.conditions.items()}
    times = frame_times(len(first.cepstra), analysis)[first.span]
    tracks = {label: layout.track(times, positions[first.span]) for label, positions in shown.items()}
    plot_trajectories(folder / "trajectories.png", tracks, f"{name}, held out")
    plot_midsagittal(folder / "midsagittal.png", tracks, f"{name}, held out")
