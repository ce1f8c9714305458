"""A model that turns one speaker's speech into another's, and ordinary voice conversion."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from asrmap.arrays import Floats
from asrmap.conversion.mapping import Estimate, Mapping
from asrmap.conversion.parallel import fit_parallel
from asrmap.conversion.trajectory import GlobalVariance, with_deltas
from asrmap.errors import AsrmapError
from asrmap.phonetics.phone_classes import NASAL, phone_classes
from asrmap.signal.articulation import Articulation, Layout
from asrmap.signal.vocoder import FRAME_PERIOD, PITCH_RANGE, Speech, frequency_warp

Method = Literal["voice", "accent", "posterior", "articulatory", "equivalent", "guise", "resynthesis"]
PAUSE_FRAMES = 10  # kept at each end of a training sentence, so that the mapping learns silence too
LEAST_SECONDS = 5.0


class Pitch(NamedTuple):
    """The mean and standard deviation of a speaker's log F0."""

    mean: float
    deviation: float

    @property
    def hertz(self) -> float:
        return float(np.exp(self.mean))

    @staticmethod
    def of(speaker: Sequence[Speech]) -> "Pitch":
        voiced = np.log(np.concatenate([speech.f0[(speech.f0 > 0) & speech.speaking] for speech in speaker]))
        if len(voiced) < 2:
            raise AsrmapError("a speaker's recordings have no voiced speech")
        return Pitch(float(voiced.mean()), max(float(voiced.std()), 0.01))


@dataclass(frozen=True, eq=False)
class VoiceModel:
    """Converts speech that was analysed at `rate`.

    Attributes:
        mapping: To the target's cepstra, from the source's or, if there is a `layout`, from `articulatory_inputs`.
        warp: Without a mapping, the factor by which formants are moved.
        pellets: (sensors, 3, 2) affine maps of each sensor's (x, y, 1) into the mouth that the mapping knows.
    """

    method: Method
    rate: int
    source_pitch: Pitch
    target_pitch: Pitch
    mapping: Mapping | None = None
    warp: float = 1.0
    layout: Layout | None = None
    pellets: Floats | None = None

    @staticmethod
    def between(method: Method, rate: int, sources: Sequence[Speech], targets: Sequence[Speech]) -> "VoiceModel":
        """A model that converts F0 alone."""
        for name, speaker in (("source", sources), ("target", targets)):
            if (seconds := FRAME_PERIOD * sum(speech.speaking.sum() for speech in speaker)) < LEAST_SECONDS:
                problem = f"too little data: the {name} speaks for {seconds:.1f} s, and {LEAST_SECONDS:g} s are needed"
                raise AsrmapError(f"{problem}; give more recordings")
        return VoiceModel(method, rate, Pitch.of(sources), Pitch.of(targets))

    def with_mapping(self, mapping: Mapping, targets: Sequence[Speech]) -> "VoiceModel":
        variance = GlobalVariance.of([speech.shape[speech.speaking] for speech in targets])
        return replace(self, mapping=replace(mapping, global_variance=variance))

    def convert(
        self,
        speech: Speech,
        articulation: Articulation | None = None,
        *,
        estimate: Estimate = "best",
        global_variance: bool = True,
    ) -> Speech:
        """The target's F0 range and spectral shape, with the source's timing, intonation and gain."""
        speech = self.with_target_pitch(speech)
        if self.mapping is None:
            return replace(speech, cepstra=speech.cepstra @ frequency_warp(self.warp, self.rate))
        if self.layout is None:
            inputs = with_deltas(speech.shape)
        else:
            assert articulation is not None
            inputs = articulatory_inputs(speech, self.moved(articulation), self.target_pitch)
        shape = self.mapping.convert(inputs, estimate=estimate, speaking=speech.speaking if global_variance else None)
        return replace(speech, cepstra=np.column_stack([speech.cepstra[:, 0], shape]))

    def with_target_pitch(self, speech: Speech) -> Speech:
        scores = (np.log(np.maximum(speech.f0, 1)) - self.source_pitch.mean) / self.source_pitch.deviation
        log_f0 = self.target_pitch.mean + scores * self.target_pitch.deviation
        f0 = np.exp(log_f0.clip(np.log(PITCH_RANGE[0]), np.log(2 * PITCH_RANGE[1])))
        return replace(speech, f0=np.where(speech.f0 > 0, f0, 0))

    def moved(self, articulation: Articulation) -> Articulation:
        if self.pellets is None:
            return articulation
        points = articulation.positions.reshape(len(articulation.positions), -1, 2)
        moved = np.einsum("tsi,sij->tsj", points, self.pellets[:, :2]) + self.pellets[:, 2]
        return replace(articulation, positions=moved.reshape(articulation.positions.shape))


def articulatory_inputs(speech: Speech, articulation: Articulation, pitch: Pitch) -> Floats:
    """Positions, log F0 (bridged where there is no voice), energy and nasality, with their deltas."""
    assert articulation.phones is not None
    frames, voiced = np.arange(len(speech.f0)), np.flatnonzero(speech.f0)
    log_f0 = np.interp(frames, voiced, np.log(speech.f0[voiced])) if len(voiced) else np.full(len(frames), pitch.mean)
    nasality = phone_classes([articulation.phones])[0] == NASAL
    return with_deltas(np.column_stack([articulation.positions, log_f0, speech.level / 5, nasality]))


def train_parallel(
    sources: Sequence[Speech], targets: Sequence[Speech], rate: int, *, mixtures: int | None = None, seed: int = 0
) -> VoiceModel:
    """Ordinary voice conversion, from the same sentences. It learns the target's accent with their voice."""
    model = VoiceModel.between("voice", rate, sources, targets)
    ours, theirs = ([speech.trimmed(PAUSE_FRAMES).shape for speech in speaker] for speaker in (sources, targets))
    return model.with_mapping(fit_parallel(ours, theirs, mixtures=mixtures, seed=seed), targets)
