"""From speech to the movements of one speaker's articulators, for that speaker or, normalised, for another.

Uchida, Saito, Minematsu and Hirose, "Statistical acoustic-to-articulatory mapping unified with speaker normalization
based on voice conversion".
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from asrmap.arrays import Bools, Floats
from asrmap.conversion.mapping import Estimate, Mapping, fit_mapping
from asrmap.conversion.parallel import align, fit_parallel
from asrmap.conversion.trajectory import with_deltas
from asrmap.errors import UtteranceError
from asrmap.inversion.unification import unify
from asrmap.signal.articulation import Articulation, Layout
from asrmap.signal.front_end import FrontEnd
from asrmap.signal.kaldi_features import KaldiAnalysis
from asrmap.signal.pca import principal_components
from asrmap.signal.vocoder import SPEECH_RANGE_DB, span_of

Normalisation = Literal["unification", "concatenation"]
CEPSTRA, MEL_BINS, CONTEXT, COMPONENTS = 25, 26, 5, 75
PAUSE_FRAMES = 5  # kept at each end: further into a silence, sound says nothing of the mouth


class Spoken(NamedTuple):
    """An utterance of the model speaker."""

    cepstra: Floats
    articulation: Articulation

    @property
    def span(self) -> slice:
        return speech_span(self.cepstra)

    @property
    def usable(self) -> Bools:
        """The frames that were measured, but for the silence at each end."""
        inside = np.zeros(len(self.cepstra), bool)
        inside[self.span] = True
        return inside & self.articulation.measured


@dataclass(frozen=True, eq=False)
class InversionModel:
    """`mapping` takes the front end's features to positions. In concatenation, `voice` converts the cepstra first."""

    front_end: FrontEnd
    layout: Layout
    mapping: Mapping
    normalisation: Normalisation | None = None
    voice: Mapping | None = None

    @property
    def analysis(self) -> KaldiAnalysis:
        assert isinstance(self.front_end.analysis, KaldiAnalysis)
        return self.front_end.analysis

    def invert(self, cepstra: Floats, *, estimate: Estimate = "best") -> Floats:
        """(T, 2 * sensors) positions in mm."""
        if self.voice:
            cepstra = self.voice.convert(with_deltas(cepstra), estimate=estimate)
        return self.mapping.convert(self.front_end.expand(cepstra), estimate=estimate)


def analysis_at(rate: int) -> KaldiAnalysis:
    return KaldiAnalysis(sample_rate=rate, num_mel_bins=MEL_BINS, num_ceps=CEPSTRA, use_energy=False, cepstral_lifter=0)


def cepstra_of(samples: Floats, analysis: KaldiAnalysis) -> Floats:
    """MFCCs whose first is measured against the utterance's loud frames, so that a recording's gain is no matter."""
    cepstra = analysis.compute(samples)
    if len(cepstra) < 2 or np.ptp(samples) < 1:
        raise UtteranceError("is silent, or shorter than two frames")
    cepstra[:, 0] -= np.percentile(cepstra[:, 0], 95)
    return cepstra


def frame_times(count: int, analysis: KaldiAnalysis) -> Floats:
    """The centre of each frame, in seconds."""
    return np.arange(count) * analysis.frame_period + analysis.frame_length / 2000


def speech_span(cepstra: Floats) -> slice:
    decibels = cepstra[:, 0] * 10 / np.log(10) / np.sqrt(MEL_BINS)
    return span_of(decibels > -SPEECH_RANGE_DB, PAUSE_FRAMES)


def train_reference(
    utterances: Sequence[Spoken], analysis: KaldiAnalysis, layout: Layout, *, mixtures: int | None = None, seed: int = 0
) -> InversionModel:
    """The model of one speaker, for that speaker's speech."""
    front_end = _fit_front_end([spoken.cepstra for spoken in utterances], analysis)
    return InversionModel(front_end, layout, fit_mapping(_pairs(utterances, front_end), mixtures=mixtures, seed=seed))


def concatenated(
    reference: InversionModel, others: Sequence[Floats], own: Sequence[Floats], *, seed: int = 0
) -> InversionModel:
    """Convert the voice, then invert. `others` and `own` are the two speakers' cepstra of the same sentences."""
    voice = fit_parallel(_trimmed(others), _trimmed(own), seed=seed)
    return replace(reference, normalisation="concatenation", voice=voice)


def unified(
    model: InversionModel, others: Sequence[Floats], own: Sequence[Floats], utterances: Sequence[Spoken]
) -> InversionModel:
    """One mapping from the other speaker's speech. `model` is the concatenated one, whose voice aligns the pairs."""
    front_end, pairs = _fit_front_end(others, model.analysis), []
    for other, ours in zip(_trimmed(others), _trimmed(own), strict=True):
        theirs_at, ours_at = align(other, ours, model.voice)
        pairs.append(np.hstack([model.front_end.expand(ours)[ours_at], front_end.expand(other)[theirs_at]]))
    articulated = np.concatenate([np.hstack(pair, dtype=np.float32) for pair in _pairs(utterances, model.front_end)])
    mapping = unify(model.mapping, np.concatenate(pairs), articulated)
    return InversionModel(front_end, model.layout, mapping, "unification")


def _fit_front_end(utterances: Sequence[Floats], analysis: KaldiAnalysis) -> FrontEnd:
    stacking = FrontEnd(analysis, splice=(CONTEXT, CONTEXT))
    return replace(stacking, transform=principal_components(map(stacking.expand, _trimmed(utterances)), COMPONENTS))


def _trimmed(utterances: Sequence[Floats]) -> list[Floats]:
    return [cepstra[speech_span(cepstra)] for cepstra in utterances]


def _pairs(utterances: Sequence[Spoken], front_end: FrontEnd) -> list[tuple[Floats, Floats]]:
    return [
        (front_end.expand(spoken.cepstra)[spoken.usable], with_deltas(spoken.articulation.positions)[spoken.usable])
        for spoken in utterances
    ]
