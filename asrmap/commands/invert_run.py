"""`asrmap invert run`"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from asrmap.commands.options import checked
from asrmap.commands.voice_inputs import Batch
from asrmap.conversion.mapping import Estimate
from asrmap.formats.ema.est import write_est
from asrmap.formats.ema.tables import write_tsv
from asrmap.formats.mapping_models import read_inversion_model
from asrmap.formats.output import result_directory
from asrmap.formats.takes import Take, find_takes
from asrmap.inversion.model import InversionModel, cepstra_of, frame_times
from asrmap.signal.articulation import Track
from asrmap.training.transcripts import MAX_FAILED


@dataclass(frozen=True)
class Inverted:
    files: list[Path]
    batch: Batch

    def __str__(self) -> str:
        return (
            f"Wrote the articulation of {len(self.files)} recordings into {self.files[0].parent}{self.batch.summary}."
        )


@checked
def run_inversion(
    model: str | Path,
    recordings: str | Path,
    out: str | Path,
    *,
    format: Literal["tsv", "est"] = "tsv",
    estimate: Estimate = "best",
    plot: bool = False,
    max_failed: float = MAX_FAILED,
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
    files, (suffix, write) = [], (".ema", write_est) if format == "est" else (".tsv", write_tsv)
    with result_directory(out, force=force, names=[name + suffix for name in takes]) as folder:
        for name, track in batch.results(partial(_invert, inversion, estimate), takes):
            write(folder / (name + suffix), track)
            files.append(Path(out) / (name + suffix))
            if plot:
                from asrmap.report.articulation import plot_midsagittal, plot_trajectories

                plot_trajectories(folder / f"{name}.trajectories.png", {"estimated": track}, name)
                plot_midsagittal(folder / f"{name}.midsagittal.png", {"estimated": track}, name)
        batch.list_in(folder)
    return Inverted(files, batch)


def _invert(model: InversionModel, estimate: Estimate, _: str, take: Take) -> Track:
    cepstra = cepstra_of(take.samples(model.analysis.sample_rate), model.analysis)
    return model.layout.track(frame_times(len(cepstra), model.analysis), model.invert(cepstra, estimate=estimate))
