"""The frames of a shard's utterances, read or computed, and normalised by speaker."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats
from asrmap.corpus.corpus import Corpus, Failure, Utterance
from asrmap.errors import UtteranceError
from asrmap.signal.front_end import Analysis, FrontEnd, moments_of

SILENT_RANGE = 2.5  # in steps of 16-bit audio: no more than dither
SAME_MEANS = 0.05  # of a coefficient's standard deviation; compression and dither stay below it


class Analysed(NamedTuple):
    """An utterance's frames. Once they are normalised, `FrontEnd.expand` makes the model's features of them."""

    utterance: Utterance
    frames: Floats
    duration: float


@dataclass(frozen=True)
class SpeakerPart(Corpus):
    """Some utterances of a speaker who is too large for one shard, which an earlier pass has analysed."""

    normalised: tuple[Analysed, ...] = ()


def analyse(corpus: Corpus, front_end: FrontEnd, *, spoken: bool = False) -> tuple[list[Analysed], list[Failure]]:
    """Read, analyse and normalise a shard. Audio is preferred to stored features, whose origin is less sure.

    If every utterance must be `spoken`, a silent one fails, and stays out of its speaker's mean.
    """
    if isinstance(corpus, SpeakerPart):
        return list(corpus.normalised), list(corpus.failures)
    done: list[Analysed] = []
    failures: list[Failure] = []
    for utterances in corpus.by_speaker().values():
        speaker, failed, moments = analyse_speaker(front_end, spoken, utterances)
        done += normalised(speaker, front_end, moments)
        failures += failed
    return done, failures


def analyse_speaker(
    front_end: FrontEnd, spoken: bool, utterances: Sequence[Utterance]
) -> tuple[list[Analysed], list[Failure], Floats | None]:
    """Frames that are not yet normalised, and the speaker's stored moments if it has some that apply to them."""
    done, failures = [], []
    for utterance in utterances:
        try:
            done.append(_analyse_one(utterance, front_end, spoken))
        except UtteranceError as error:
            failures.append(Failure(utterance.id, str(error)))
    try:
        return done, failures, _stored_moments(done, front_end)
    except UtteranceError as error:
        return [], failures + [Failure(item.utterance.id, str(error)) for item in done], None


def normalised(speaker: list[Analysed], front_end: FrontEnd, moments: Floats | None) -> list[Analysed]:
    changed = front_end.normalise([item.frames for item in speaker], moments)
    return [item._replace(frames=frames) for item, frames in zip(speaker, changed, strict=True)]


def _stored_moments(speaker: list[Analysed], front_end: FrontEnd) -> Floats | None:
    """They describe the stored features, so they apply to audio only if it gives the same ones."""
    item = next((item for item in speaker if item.utterance.statistics and item.utterance.features), None)
    if item is None or front_end.normalisation == "none":
        return None
    utterance, width = item.utterance, item.frames.shape[1]
    assert utterance.statistics and utterance.features
    if not _takes_audio(utterance, front_end):
        return utterance.statistics.read(width)
    try:
        stored = utterance.features.read()
        if stored.shape[1] != width or abs(len(stored) - len(item.frames)) > 1:
            return None
        count, sums, squares = moments_of([item.frames])
        apart = np.square(stored.mean(axis=0, dtype=np.float64) - sums / count)
        same = apart <= SAME_MEANS**2 * (squares / count - np.square(sums / count))
        return utterance.statistics.read(width) if same.all() else None
    except UtteranceError:  # the audio is all that is needed
        return None


def _takes_audio(utterance: Utterance, front_end: FrontEnd) -> bool:
    return utterance.audio is not None and (front_end.analysis is not None or utterance.features is None)


def _analyse_one(utterance: Utterance, front_end: FrontEnd, spoken: bool) -> Analysed:
    analysis = front_end.analysis
    if utterance.audio and _takes_audio(utterance, front_end):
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
