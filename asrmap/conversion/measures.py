"""How close converted speech is to a speaker's own."""

from collections.abc import Mapping, Sequence

import numpy as np

from asrmap.arrays import Floats
from asrmap.gmm.neighbours import nearest, thinned
from asrmap.signal.dtw import warp
from asrmap.signal.vocoder import DECIBELS, Speech

REFERENCE_FRAMES = 4000


def distortion(converted: Sequence[Speech], targets: Sequence[Speech]) -> float:
    """Mel-cepstral distortion in dB, without the gain, along the DTW path where the target speaks."""
    distances = []
    for ours, theirs in zip(converted, targets, strict=True):
        own, other = warp(ours.shape, theirs.shape)
        distances.append(np.linalg.norm(ours.shape[own] - theirs.shape[other], axis=1)[theirs.speaking[other]])
    return float(DECIBELS * np.concatenate(distances).mean())


def variance_ratio(converted: Sequence[Floats], targets: Sequence[Floats]) -> float:
    """Each coefficient's variance within utterances over the target's, averaged over the coefficients."""
    ours, theirs = (np.mean([frames.var(axis=0) for frames in side], axis=0) for side in (converted, targets))
    return float(np.mean(ours / theirs))


def speaker_distance(converted: Mapping[str, Speech], speaker: Mapping[str, Speech]) -> float | None:
    """The mean distortion in dB from each frame to the nearest frame of the speaker's other sentences."""
    lengths = [int(speech.speaking.sum()) for speech in speaker.values()]
    pool = thinned(np.concatenate([speech.shape[speech.speaking] for speech in speaker.values()]), REFERENCE_FRAMES)
    owners = thinned(np.repeat(list(speaker), lengths), REFERENCE_FRAMES)
    distances = []
    for name, speech in converted.items():
        if not len(others := pool[owners != name]):
            return None
        frames = speech.shape[speech.speaking]
        distances.append(np.linalg.norm(frames - others[nearest(frames, others)], axis=1))
    return float(DECIBELS * np.concatenate(distances).mean())
