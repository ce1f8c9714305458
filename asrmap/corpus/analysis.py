"""The frames of a shard's utterances, read or computed, and normalised by speaker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats
from asrmap.corpus.corpus import Corpus, Failure, Utterance
from asrmap.errors import UtteranceError
from asrmap.signal.front_end import Analysis, FrontEnd

SILENT_RANGE = 2.5  # in steps of 16-bit audio: no more than dither


@dataclass(frozen=True)
class SpeakerPart(Corpus):
    """Some utterances of one speaker. `moments` has the sums of 1, x and x squared over all that speaker's frames."""

    moments: Floats | None = None


class Analysed(NamedTuple):
    """An utterance's frames, normalised by speaker: `FrontEnd.expand` makes the model's features of them."""

    utterance: Utterance
    frames: Floats
    duration: float


def analyse(corpus: Corpus, front_end: FrontEnd, *, spoken: bool = False) -> tuple[list[Analysed], list[Failure]]:
    """Read and analyse a shard. Audio is preferred to stored features, whose origin is less sure.

    If every utterance must be `spoken`, a silent one fails, and stays out of its speaker's mean.
    """
    done: list[Analysed] = []
    failures: list[Failure] = []
    for utterances in corpus.by_speaker().values():
        speaker = list(_analyse_each(utterances, front_end, failures, spoken))
        if isinstance(corpus, SpeakerPart) and corpus.moments is not None:
            normalised = [_normalised_by(corpus.moments, front_end, item.frames) for item in speaker]
        else:
            normalised = front_end.normalise([item.frames for item in speaker])
        done += [item._replace(frames=frames) for item, frames in zip(speaker, normalised, strict=True)]
    return done, failures


def speaker_moments(front_end: FrontEnd, utterances: Sequence[Utterance]) -> Floats:
    moments = np.zeros((3, 1))
    for item in _analyse_each(utterances, front_end, []):
        frames = item.frames.astype(np.float64)
        moments = moments + np.stack([np.ones_like(frames), frames, frames * frames]).sum(axis=1)
    return moments


def _normalised_by(moments: Floats, front_end: FrontEnd, frames: Floats) -> Floats:
    """Two frames with the speaker's mean and variance show what the front end would do to all of them."""
    mean, square = moments[1:] / moments[0]
    spread = np.sqrt(np.maximum(square - mean * mean, 1e-10))
    low, high = front_end.normalise([np.stack([mean - spread, mean + spread])])[0]
    return ((frames - mean) * ((high - low) / (2 * spread)) + (high + low) / 2).astype(np.float32)


def _analyse_each(
    utterances: Sequence[Utterance], front_end: FrontEnd, failures: list[Failure], spoken: bool = False
) -> Iterator[Analysed]:
    for utterance in utterances:
        try:
            yield _analyse_one(utterance, front_end, spoken)
        except UtteranceError as error:
            failures.append(Failure(utterance.id, str(error)))


def _analyse_one(utterance: Utterance, front_end: FrontEnd, spoken: bool) -> Analysed:
    analysis = front_end.analysis
    if utterance.audio is not None and (analysis is not None or utterance.features is None):
        analysis = front_end.known_analysis()
        samples = utterance.audio.read(analysis.sample_rate)
        edge = min(len(samples) // 4, analysis.sample_rate // 20)  # where resampling makes a constant ring
        if spoken and len(samples) and np.ptp(samples[edge : len(samples) - edge]) < SILENT_RANGE:
            raise UtteranceError("the audio is silent")
        frames, duration = analysis.compute(samples), len(samples) / analysis.sample_rate
    elif utterance.features is not None:
        _check_origin(utterance, analysis)
        frames = utterance.features.read()
        duration = len(frames) * front_end.frame_period
        if analysis is not None and frames.shape[1] != analysis.dimension:
            raise UtteranceError(f"has {frames.shape[1]} stored values a frame; the model needs {analysis.dimension}")
    else:
        raise UtteranceError("has neither audio nor features")
    if not len(frames):
        raise UtteranceError("the audio is shorter than one frame")
    if not np.isfinite(frames).all():
        raise UtteranceError("its features are not all finite numbers")
    return Analysed(utterance, frames, duration)


def _check_origin(utterance: Utterance, analysis: Analysis | None) -> None:
    """Any 13 values a frame would load, so features that are known to be from another analysis are refused."""
    if analysis is not None and (origin := getattr(utterance.features, "origin", None)):
        origin.require(analysis)
