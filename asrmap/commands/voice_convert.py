"""`asrmap voice convert`"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from asrmap.arrays import Floats
from asrmap.commands.options import checked
from asrmap.commands.voice_inputs import Batch, articulation_beside, track_beside
from asrmap.conversion.mapping import Estimate
from asrmap.conversion.voice import VoiceModel
from asrmap.corpus.workers import parallel
from asrmap.formats.analysis_cache import cached_analysis
from asrmap.formats.audio import write_audio
from asrmap.formats.ema.channels import EmaOptions, Unit
from asrmap.formats.mapping_models import read_voice_model
from asrmap.formats.output import result_directory
from asrmap.formats.takes import Take, find_takes
from asrmap.signal.vocoder import synthesise
from asrmap.training.transcripts import MAX_FAILED


@dataclass(frozen=True)
class ConvertedVoice:
    files: list[Path]
    batch: Batch

    def __str__(self) -> str:
        return f"Converted {len(self.files)} recordings into {self.files[0].parent}{self.batch.summary}."


@checked
def convert_voice(
    model: str | Path,
    recordings: str | Path,
    out: str | Path,
    *,
    estimate: Estimate = "best",
    no_global_variance: bool = False,
    ema_rate: float | None = None,
    ema_unit: Unit | None = None,
    max_failed: float = MAX_FAILED,
    nj: int | None = None,
    force: bool = False,
) -> ConvertedVoice:
    """Give recordings of the source speaker the target's voice: OUT/<name>.wav.

    Example: asrmap voice convert bdl-slt.voice arctic/bdl_test converted

    Args:
        model: A file from `voice train`.
        recordings: An audio file or a folder of them, with EMA and labels if the model is driven by articulation.
        out: The folder to write.
        estimate: 'best' is the most likely trajectory through each frame's likeliest Gaussian, and 'em' that through
            all Gaussians. 'mmse' converts each frame alone, and has no global variance.
        no_global_variance: Leave the trajectories smooth. That lowers the distortion, and sounds muffled.
        ema_rate: The frames a second of EMA files that have no times.
        ema_unit: The unit of the EMA, in place of that of its format.
        max_failed: The share of recordings that may be unusable.
        nj: How many jobs to run at once. By default, one for each core.
        force: Replace an earlier result.
    """
    batch, ema = Batch(max_failed), EmaOptions(ema_rate, ema_unit)
    voice, takes = read_voice_model(Path(model)), find_takes(recordings, without=out)
    files = []
    with result_directory(out, force=force, names=[f"{name}.wav" for name in takes]) as folder:
        with parallel(nj):
            convert = partial(_convert, voice, ema, estimate, not no_global_variance)
            for name, audio in batch.results(convert, takes, forked=True):
                write_audio(folder / f"{name}.wav", audio, voice.rate)
                files.append(Path(out) / f"{name}.wav")
        batch.list_in(folder)
    return ConvertedVoice(files, batch)


def _convert(
    model: VoiceModel, ema: EmaOptions, estimate: Estimate, global_variance: bool, _: str, take: Take
) -> Floats:
    samples = take.samples(model.rate)
    speech = cached_analysis(samples, model.rate)
    moves = articulation_beside(take, speech, track_beside(take, speech, ema), model.layout) if model.layout else None
    converted = model.convert(speech, moves, estimate=estimate, global_variance=global_variance)
    return synthesise(converted, samples, speech, model.rate)
