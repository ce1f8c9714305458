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
WARP_FRAMES = 1500
MOST_FRAMES = 60_000  # of each speaker, as pairing compares all with all


def vocal_tract_warp(sources: Sequence[Speech], targets: Sequence[Speech], rate: int) -> float:
    """The scaling of the source's formants that brings the speakers' frames nearest to each other."""
    ours, theirs = (
        thinned(np.concatenate([speech.cepstra[speech.speaking] for speech in speaker]), WARP_FRAMES)
        for speaker in (sources, targets)
    )

    def distance(factor: float) -> float:
        first, second = _normalised(ours, theirs, factor, rate)
        spread = np.sqrt(first.var(axis=0).sum() + second.var(axis=0).sum())
        return float(np.linalg.norm(_gaps(first, second), axis=1).mean() / spread)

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
            cepstra, normalised for vocal tract length.
    """
    model = VoiceModel.between("posterior" if keys else "accent", rate, sources, targets)

    def gathered(speaker: Sequence[Speech], values: Sequence[Floats]) -> Floats:
        spoken = [frames[speech.span(PAUSE_FRAMES)] for speech, frames in zip(speaker, values, strict=True)]
        return thinned(np.concatenate(spoken), MOST_FRAMES)

    inputs, outputs = (gathered(side, [with_deltas(speech.shape) for speech in side]) for side in (sources, targets))
    if keys:
        ours, theirs = gathered(sources, keys[0]), gathered(targets, keys[1])
    else:
        ours, theirs = (gathered(side, [speech.cepstra for speech in side]) for side in (sources, targets))
        ours, theirs = _normalised(ours, theirs, vocal_tract_warp(sources, targets, rate), rate)
    pairs = [(inputs, outputs[nearest(ours, theirs)]), (inputs[nearest(theirs, ours)], outputs)]
    return model.with_mapping(fit_mapping(pairs, mixtures=mixtures, seed=seed), targets)


def _normalised(ours: Floats, theirs: Floats, factor: float, rate: int) -> tuple[Floats, Floats]:
    """Two speakers' spectral shapes, each warped half way, and without the constant difference between them.

    The difference of their means depends on what they said, so it is corrected by that of neighbouring frames.
    """
    first, second = (
        (ours @ frequency_warp(factor**0.5, rate))[:, 1:],
        (theirs @ frequency_warp(factor**-0.5, rate))[:, 1:],
    )
    first += second.mean(axis=0) - first.mean(axis=0)
    for _ in range(2):
        first -= _gaps(thinned(first, WARP_FRAMES), thinned(second, WARP_FRAMES)).mean(axis=0)
    return first, second


def _gaps(first: Floats, second: Floats) -> Floats:
    return np.vstack([first - second[nearest(first, second)], first[nearest(second, first)] - second])
