"""`asrmap voice train`"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from asrmap.arrays import Floats
from asrmap.commands.options import checked
from asrmap.commands.voice_inputs import Batch, articulation_beside, common_rate, split_names, track_beside
from asrmap.conversion.accent import train_accent, train_guise
from asrmap.conversion.articulatory import train_articulatory, train_equivalent
from asrmap.conversion.mapping import check_options
from asrmap.conversion.voice import Method, Pitch, VoiceModel, train_parallel
from asrmap.corpus.workers import parallel
from asrmap.errors import AsrmapError, UsageError, some
from asrmap.formats.ema.channels import EmaOptions, Unit
from asrmap.formats.mapping_models import write_voice_model
from asrmap.formats.output import result_file
from asrmap.formats.takes import Take, find_takes, paired
from asrmap.hmm.model import AcousticModel
from asrmap.signal.articulation import Articulation, Layout, Track, choose_layout
from asrmap.signal.vocoder import Speech
from asrmap.training.transcripts import MAX_FAILED


@dataclass(frozen=True)
class TrainedVoice:
    model: VoiceModel
    recordings: tuple[int, int]
    batch: Batch

    def __str__(self) -> str:
        model = self.model
        made = f"{len(model.mapping.mixture)} Gaussians" if model.mapping else f"formants scaled by {model.warp:.2f}"
        return (
            f"Trained by the method '{model.method}' on {self.recordings[0]} recordings of the source and "
            f"{self.recordings[1]} of the target{self.batch.summary}: {made}, "
            f"F0 from {model.source_pitch.hertz:.0f} to {model.target_pitch.hertz:.0f} Hz."
        )


class _Speaker(NamedTuple):
    takes: Mapping[str, Take]
    speech: dict[str, Speech]


@checked
def train_voice(
    source: str | Path,
    target: str | Path,
    out: str | Path,
    *,
    method: Method = "voice",
    mixtures: int | None = None,
    model: str | Path | None = None,
    resample: bool = False,
    sensors: str | None = None,
    axes: str | None = None,
    ema_rate: float | None = None,
    ema_unit: Unit | None = None,
    seed: int = 0,
    max_failed: float = MAX_FAILED,
    nj: int | None = None,
    force: bool = False,
) -> TrainedVoice:
    """Learn to give the source's speech the target's voice. To convert an accent, the source is the native speaker.

    Example: asrmap voice train arctic/bdl arctic/slt bdl-slt.voice

    Args:
        source: A folder of the recordings of the speaker whose speech will be converted.
        target: A folder of the recordings of the speaker whose voice is wanted.
        out: The model file to write.
        method: 'voice' needs the same sentences, paired by file name, and learns the target's accent too. 'accent'
            pairs frames that sound alike, and 'posterior' frames that an acoustic model hears alike; both take any
            sentences. 'articulatory' needs EMA and phone labels of both speakers, and 'equivalent' of the source.
            The controls are 'guise' (pitch and vocal tract length alone) and 'resynthesis' (no change).
        mixtures: How many Gaussians. By default one for every 4 s of paired frames, up to 64.
        model: The acoustic model of the method 'posterior'. By default builtin:english.
        resample: Accept recordings of different sample rates.
        sensors: The EMA sensors to use, such as tt,tb,td,ul,ll,li. By default all that move.
        axes: The mid-sagittal plane of the EMA, such as xz. By default the axes with the most movement.
        ema_rate: The frames a second of EMA files that have no times.
        ema_unit: The unit of the EMA, in place of that of its format.
        seed: Of the first clustering.
        max_failed: The share of recordings that may be unusable.
        nj: How many jobs to run at once. By default, one for each core.
        force: Replace an earlier model.
    """
    check_options(mixtures, seed)
    if model is not None and method != "posterior":
        raise UsageError("--model is for --method posterior")
    batch, ema = Batch(max_failed), EmaOptions(ema_rate, ema_unit)
    with result_file(out, force=force) as file, parallel(nj):
        takes = find_takes(source), find_takes(target)
        pairs = paired(*takes) if method == "voice" else {}
        rate = common_rate(*takes, resample=resample)
        acoustic = _acoustic_model(model) if method == "posterior" else None
        _check_ema(method, takes[: {"articulatory": 2, "equivalent": 1}.get(method, 0)], max_failed)
        ours, theirs = (_Speaker(side, batch.analyse(side, rate, nj)) for side in takes)
        sources, targets = list(ours.speech.values()), list(theirs.speech.values())
        if method == "voice":
            kept = [name for name in ours.speech if pairs[name] in theirs.speech]
            sources, targets = [ours.speech[name] for name in kept], [theirs.speech[pairs[name]] for name in kept]
            trained = train_parallel(sources, targets, rate, mixtures=mixtures, seed=seed)
        elif method in ("accent", "posterior"):
            keys = (_keys(acoustic, ours), _keys(acoustic, theirs)) if acoustic else None
            trained = train_accent(sources, targets, rate, keys=keys, mixtures=mixtures, seed=seed)
        elif method in ("articulatory", "equivalent"):
            tracks = _tracks(ours, ema, batch)
            layout = choose_layout(list(tracks.values()), split_names(sensors), axes)
            sources, moves = _articulated(ours, tracks, layout, batch)
            if method == "equivalent":
                trained = train_equivalent(sources, targets, rate, moves, layout, mixtures=mixtures, seed=seed)
            else:
                targets, own = _articulated(theirs, _tracks(theirs, ema, batch), layout, batch)
                trained = train_articulatory(sources, targets, rate, (moves, own), layout, mixtures=mixtures, seed=seed)
        elif method == "guise":
            trained = train_guise(sources, targets, rate)
        else:
            trained = VoiceModel(method, rate, Pitch.of(targets), Pitch.of(targets))
        write_voice_model(file, trained)
    return TrainedVoice(trained, (len(sources), len(targets)), batch)


def _acoustic_model(spec: str | Path | None) -> AcousticModel:
    from asrmap.formats.models import read_model

    model = read_model(spec or "builtin:english")
    model.front_end.known_analysis()
    return model


def _keys(model: AcousticModel, speaker: _Speaker) -> list[Floats]:
    from asrmap.conversion.posteriors import posterior_keys

    rate = model.front_end.known_analysis().sample_rate
    recordings = (speaker.takes[name].samples(rate) for name in speaker.speech)
    return posterior_keys(model, recordings, [len(speech.f0) for speech in speaker.speech.values()])


def _check_ema(method: Method, speakers: Sequence[Mapping[str, Take]], max_failed: float) -> None:
    """Before the slow analysis."""
    for takes in speakers:
        lacking = [take.audio for take in takes.values() if not (take.ema and take.labels)]
        if len(lacking) > max_failed * len(takes):
            raise AsrmapError(f"--method {method} needs EMA and phone labels of the same name as {some(lacking, 3)}")


def _tracks(speaker: _Speaker, options: EmaOptions, batch: Batch) -> dict[str, Track]:
    takes = {name: speaker.takes[name] for name in speaker.speech}
    return batch.each(lambda name, take: track_beside(take, speaker.speech[name], options), takes)


def _articulated(
    speaker: _Speaker, tracks: dict[str, Track], layout: Layout, batch: Batch
) -> tuple[list[Speech], list[Articulation]]:
    takes = {name: speaker.takes[name] for name in tracks}
    found = batch.each(lambda name, take: articulation_beside(take, speaker.speech[name], tracks[name], layout), takes)
    return [speaker.speech[name] for name in found], list(found.values())
