"""`asrmap invert train`"""

from dataclasses import dataclass
from pathlib import Path

from asrmap.commands.invert_inputs import read_spoken
from asrmap.commands.options import checked
from asrmap.commands.voice_inputs import Batch, common_rate
from asrmap.conversion.mapping import check_options
from asrmap.formats.ema.channels import EmaOptions, Unit
from asrmap.formats.mapping_models import write_inversion_model
from asrmap.formats.output import result_file
from asrmap.formats.takes import find_takes
from asrmap.inversion.model import InversionModel, analysis_at, train_reference
from asrmap.training.transcripts import MAX_FAILED


@dataclass(frozen=True)
class TrainedInversion:
    model: InversionModel
    recordings: int
    batch: Batch

    def __str__(self) -> str:
        done = f"Normalised by {self.model.normalisation}" if self.model.normalisation else "Trained"
        made = f"{len(self.model.mapping.mixture)} Gaussians, sensors {' '.join(self.model.layout.sensors)}"
        return f"{done} on {self.recordings} recordings{self.batch.summary}: {made}."


@checked
def train_inversion(
    corpus: str | Path,
    out: str | Path,
    *,
    mixtures: int | None = None,
    sensors: str | None = None,
    axes: str | None = None,
    ema_rate: float | None = None,
    ema_unit: Unit | None = None,
    resample: bool = False,
    seed: int = 0,
    max_failed: float = MAX_FAILED,
    force: bool = False,
) -> TrainedInversion:
    """Learn the movements of one speaker's articulators from their speech.

    Example: asrmap invert train mocha/fsew0 fsew0.inversion

    Args:
        corpus: A folder of one speaker's audio and EMA, paired by file name.
        out: The model file to write.
        mixtures: How many Gaussians. By default one for every 8 s of speech, up to 64.
        sensors: The sensors to use, such as tt,tb,td,ul,ll,li. By default all that move.
        axes: The mid-sagittal plane, such as xz. By default the axes with the most movement.
        ema_rate: The frames a second of EMA files that have no times.
        ema_unit: The unit of the EMA, in place of that of its format.
        resample: Accept recordings of different sample rates.
        seed: Of the first clustering.
        max_failed: The share of recordings that may be unusable.
        force: Replace an earlier model.
    """
    check_options(mixtures, seed)
    batch, ema = Batch(max_failed), EmaOptions(ema_rate, ema_unit)
    with result_file(out, force=force) as file:
        takes = find_takes(corpus)
        analysis = analysis_at(common_rate(takes, resample=resample))
        spoken, layout = read_spoken(takes, analysis, ema, batch, sensors=sensors, axes=axes)
        model = train_reference(list(spoken.values()), analysis, layout, mixtures=mixtures, seed=seed)
        write_inversion_model(file, model)
    return TrainedInversion(model, len(spoken), batch)
