"""Accent conversion from audio: a learner's voice with a native's pronunciation.

Aryal and Gutierrez-Osuna pair frames that sound alike, not frames that come at the same place in a sentence, so the
mapping does not learn the learner's accent. The source is the native, the target is the learner, and their sentences
need not be the same.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from asrmap.arrays import Floats
from asrmap.conversion.mapping import fit_mapping
from asrmap.conversion.trajectory import with_deltas
from asrmap.conversion.voice import PAUSE_FRAMES, VoiceModel
from asrmap.gmm.neighbours import nearest, thinned
from asrmap.signal.vocoder import Speech, frequency_warp

WARPS = np.exp(np.linspace(-0.36, 0.36, 37))
WARP_FRAMES = 2000
MOST_FRAMES = 60_000  # of each speaker, as pairing compares all with all


def vocal_tract_warp(sources: Sequence[Speech], targets: Sequence[Speech], rate: int) -> float:
    """The scaling of the source's formants that brings the speakers' frames nearest to each other.

    Each is warped half way, so that no factor gains by smoothing one speaker's spectra.
    """
    ours, theirs = (
        thinned(np.concatenate([speech.cepstra[speech.speaking] for speech in speaker]), WARP_FRAMES)
        for speaker in (sources, targets)
    )

    def distance(factor: float) -> float:
        first, second = _warped(ours, factor**0.5, rate), _warped(theirs, factor**-0.5, rate)
        gaps = np.vstack([first - second[nearest(first, second)], second - first[nearest(second, first)]])
        return float(np.linalg.norm(gaps, axis=1).mean() / np.vstack([first, second]).std())

    return float(min(WARPS, key=distance))


def train_guise(sources: Sequence[Speech], targets: Sequence[Speech], rate: int) -> VoiceModel:
    """A control: the source with the target's pitch range and vocal tract length, and nothing else."""
    return replace(VoiceModel.between("guise", rate, sources, targets), warp=vocal_tract_warp(sources, targets, rate))


def train_accent(
    sources: Sequence[Speech],
    targets: Sequence[Speech],
    rate: int,
    *,
    keys: tuple[Sequence[Floats], Sequence[Floats]] | None = None,
    mixtures: int | None = None,
    seed: int = 0,
) -> VoiceModel:
    """Pair each frame with the other speaker's nearest, and learn from the pairs.

    Args:
        keys: For each speaker and utterance, the vectors by which frames are compared. By default they are the
            cepstra, normalised for vocal tract length and without the speaker's mean.
    """
    model = VoiceModel.between("posterior" if keys else "accent", rate, sources, targets)

    def gathered(speaker: Sequence[Speech], values: Sequence[Floats]) -> Floats:
        spoken = [frames[speech.span(PAUSE_FRAMES)] for speech, frames in zip(speaker, values, strict=True)]
        return thinned(np.concatenate(spoken), MOST_FRAMES)

    inputs, outputs = (gathered(side, [with_deltas(speech.shape) for speech in side]) for side in (sources, targets))
    if keys:
        ours, theirs = gathered(sources, keys[0]), gathered(targets, keys[1])
    else:
        half = vocal_tract_warp(sources, targets, rate) ** 0.5
        ours = _warped(gathered(sources, [speech.cepstra for speech in sources]), half, rate)
        theirs = _warped(gathered(targets, [speech.cepstra for speech in targets]), 1 / half, rate)
    pairs = [(inputs, outputs[nearest(ours, theirs)]), (inputs[nearest(theirs, ours)], outputs)]
    return model.with_mapping(fit_mapping(pairs, mixtures=mixtures, seed=seed), targets)


def _warped(cepstra: Floats, factor: float, rate: int) -> Floats:
    shapes = (cepstra @ frequency_warp(factor, rate))[:, 1:]
    return shapes - shapes.mean(axis=0)
