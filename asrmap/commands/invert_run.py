"""`asrmap invert run`"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from asrmap.commands.voice_inputs import Batch
from asrmap.conversion.mapping import Estimate
from asrmap.formats.ema.est import write_est
from asrmap.formats.ema.tables import write_tsv
from asrmap.formats.mapping_models import read_inversion_model
from asrmap.formats.output import result_directory
from asrmap.formats.takes import Take, find_takes
from asrmap.inversion.model import cepstra_of, frame_times


@dataclass(frozen=True)
class Inverted:
    files: list[Path]
    batch: Batch

    def __str__(self) -> str:
        return (
            f"Wrote the articulation of {len(self.files)} recordings into {self.files[0].parent}{self.batch.summary}."
        )


def run_inversion(
    model: str | Path,
    recordings: str | Path,
    out: str | Path,
    *,
    format: Literal["tsv", "est"] = "tsv",
    estimate: Estimate = "best",
    plot: bool = False,
    max_failed: float = 0.2,
    force: bool = False,
) -> Inverted:
    """Estimate the positions of the articulators, in mm every 10 ms: OUT/<name>.tsv, or OUT/<name>.ema.

    Example: asrmap invert run fsew0.inversion speech.wav movements --plot

    Args:
        model: A file from `invert train` or `invert normalize`.
        recordings: An audio file or a folder of them.
        out: The folder to write.
        format: A table, or a binary track of the Edinburgh Speech Tools.
        estimate: 'best' is the most likely trajectory through each frame's likeliest Gaussian, and 'em' that through
            all Gaussians. 'mmse' estimates each frame alone.
        plot: Draw <name>.trajectories.png and <name>.midsagittal.png too.
        max_failed: The share of recordings that may be unusable.
        force: Replace an earlier result.
    """
    batch, inversion, takes = Batch(max_failed), read_inversion_model(Path(model)), find_takes(recordings, without=out)
    analysis, (suffix, write) = inversion.analysis, (".ema", write_est) if format == "est" else (".tsv", write_tsv)
    with result_directory(out, force=force, names=[name + suffix for name in takes]) as folder:

        def invert(name: str, take: Take) -> None:
            cepstra = cepstra_of(take.samples(analysis.sample_rate), analysis)
            positions = inversion.invert(cepstra, estimate=estimate)
            track = inversion.layout.track(frame_times(len(cepstra), analysis), positions)
            write(folder / (name + suffix), track)
            if plot:
                from asrmap.report.articulation import plot_midsagittal, plot_trajectories

                plot_trajectories(folder / f"{name}.trajectories.png", {"estimated": track}, name)
                plot_midsagittal(folder / f"{name}.midsagittal.png", {"estimated": track}, name)

        done = batch.each(invert, takes)
        batch.list_in(folder)
    return Inverted([Path(out) / (name + suffix) for name in done], batch)
