"""Reading the corpora of the invert commands."""

import logging
from collections.abc import Mapping

from asrmap.arrays import Floats
from asrmap.commands.voice_inputs import Batch, split_names
from asrmap.formats.ema.channels import EmaOptions
from asrmap.formats.takes import Take
from asrmap.inversion.model import Spoken, cepstra_of, frame_times
from asrmap.signal.articulation import Layout, Track, choose_layout
from asrmap.signal.kaldi_features import KaldiAnalysis

logger = logging.getLogger(__name__)


def read_cepstra(takes: Mapping[str, Take], analysis: KaldiAnalysis, batch: Batch) -> dict[str, Floats]:
    return batch.each(lambda _, take: cepstra_of(take.samples(analysis.sample_rate), analysis), takes)


def read_spoken(
    takes: Mapping[str, Take],
    analysis: KaldiAnalysis,
    options: EmaOptions,
    batch: Batch,
    *,
    layout: Layout | None = None,
    sensors: str | None = None,
    axes: str | None = None,
) -> tuple[dict[str, Spoken], Layout]:
    """The model speaker's utterances. Without a `layout`, one is chosen from `sensors`, `axes` and the data."""

    def read(_: str, take: Take) -> tuple[Floats, Track]:
        samples = take.samples(analysis.sample_rate)
        return cepstra_of(samples, analysis), take.track(options, len(samples) / analysis.sample_rate)

    found = batch.each(read, takes)
    chosen = layout or choose_layout([track for _, track in found.values()], split_names(sensors), axes)

    def sample(name: str, take: Take) -> Spoken:
        cepstra, track = found[name]
        return Spoken(cepstra, chosen.sample(track, frame_times(len(cepstra), analysis), take.phones()))

    spoken = batch.each(sample, {name: takes[name] for name in found})
    if lost := sum(int((~item.articulation.measured[item.span]).sum()) for item in spoken.values()):
        logger.info("%d frames of speech are not used, as a sensor dropped out or the EMA had ended.", lost)
    return spoken, chosen
