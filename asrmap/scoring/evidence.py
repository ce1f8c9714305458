"""What a model hears in each phone of a recording: He's posterior, likelihood ratios, durations and pauses.

Wei He, "Acoustic Model Fusion Method of British and American Compatible Mode", section 4.
"""

from dataclasses import dataclass, replace

import numpy as np

from asrmap.arrays import Floats, Ints
from asrmap.corpus.corpus import Corpus
from asrmap.gmm.sizing import moments
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.monophones import mean_durations
from asrmap.hmm.path import Path
from asrmap.scoring.rivals import Matches, Rivals
from asrmap.training.alignment import align_shard
from asrmap.training.spoken import Shard, Spoken

LOWEST = -50.0  # the floor of a phone's log posterior, and the raw score of what was not said at all
OFFSET_PRIOR_COUNT = 20.0  # frames that speak for no offset
LEAST_CONTRAST = 0.15  # below this a recording holds no speech
FEW_PHONES = 5  # a shorter text has little contrast of its own, so that with the pauses counts too


@dataclass(frozen=True, eq=False)
class Evidence:
    """The P phones of speech in one recording.

    Attributes:
        segments: (P,) their places in the path.
        words: (P,) the numbers of their words.
        phones: (P,) which of the rival phones each should be.
        heard: (P,) the rival that fits each best.
        posteriors: (P,) the mean log of Eq. 5.
        measures: (P,) arrays by name, for calibration.
        seconds: (P,) how long each lasts.
        pauses: (P,) the seconds of silence after each, short of the last.
        contrast: How far the features move with the text's states: 1 as far as the model expects, 0 not at all.
        stray: How much better speech would explain the pauses, in log likelihood for each frame of the text.
    """

    segments: Ints
    words: Ints
    phones: Ints
    heard: Ints
    posteriors: Floats
    measures: dict[str, Floats]
    seconds: Floats
    pauses: Floats
    contrast: float
    stray: float

    @property
    def word_of(self) -> Ints:
        """(P,) each phone's word, counting only the words that have phones."""
        return np.unique(self.words, return_inverse=True)[1]


def apart(corpus: Corpus) -> Corpus:
    """Each utterance as a speaker of its own, so that no recording's score depends on another."""
    return replace(corpus, utterances=tuple(replace(utterance, speaker=utterance.id) for utterance in corpus))


class Listener:
    """A model, with what is derived from it once."""

    def __init__(self, model: AcousticModel) -> None:
        self.model, self.rivals = model, Rivals(model)
        self._durations = mean_durations(model)
        states = [moments(bank) for bank in model.speaker_independent.streams]
        self._means = np.hstack([state.means for state in states])
        self._precisions = 1 / np.hstack([state.covariances for state in states])

    def listen(self, shard: Shard) -> list[tuple[Spoken, Evidence | None]]:
        """Align each recording. There is no evidence where it is too short for its text, or holds no speech."""
        first = align_shard(self.model.speaker_independent, shard)
        aligned = align_shard(self.model, [self._centred(item) for item in first])
        return [(item, self._evidence(item, item.path) if item.path else None) for item in aligned]

    def _centred(self, item: Spoken) -> Spoken:
        """Shift the frames to where their speech fits best. A short recording's own mean depends on its pauses."""
        if item.path is None:
            return item
        front_end, spoken = self.model.front_end, self.rivals.column_of[item.path.by_frame(item.path.units)] >= 0
        if not spoken.any():
            return item
        width = item.frames.shape[1]
        moves = np.vstack([front_end.expand(row[None]) for row in np.eye(width + 1, width, dtype=np.float32)])
        moves = moves[:-1] - moves[-1]  # what a step in each coefficient does to the features
        states = item.path.states[spoken]
        precisions = self._precisions[states]
        pull = moves @ ((self._means[states] - item.features(front_end)[spoken]) * precisions).sum(axis=0)
        curvature = (moves * precisions.mean(axis=0)) @ moves.T * (len(states) + OFFSET_PRIOR_COUNT)
        offset = np.linalg.solve(curvature + 1e-9 * np.eye(width), pull)
        return replace(item, frames=item.frames + offset.astype(np.float32))

    def _evidence(self, item: Spoken, path: Path) -> Evidence | None:
        features, columns = item.features(self.model.front_end), self.rivals.column_of[path.units]
        segments, spoken = np.flatnonzero(columns >= 0), path.by_frame(columns) >= 0
        if not len(segments):
            return None
        contrast = self._contrast(features[spoken], path.states[spoken])
        if len(segments) < FEW_PHONES:
            contrast = max(contrast, self._contrast(features, path.states))
        if not contrast >= LEAST_CONTRAST:
            return None
        matches, lengths = self.rivals.match(features, path), np.diff(path.edges)
        heard, measures = _ratios(matches, columns)
        measures["loss"] = matches.means(np.maximum(matches.free - path.log_likelihoods[matches.frames], 0))
        entered = np.diff(path.steps, prepend=-1) != 0
        entered[path.edges[:-1]] = True
        expected = np.add.reduceat(entered * self._durations[path.states], path.edges[:-1])
        measures["stretch"] = np.log(lengths / expected)
        measures["squeezed"] = 1.0 * np.logical_and.reduceat(entered, path.edges[:-1])

        words = np.full(len(columns), -1)
        for word in path.words:
            words[word.first : word.end] = word.number
        period, between = self.model.front_end.frame_period, words < 0
        silence = np.cumsum(lengths * between)[segments] * period
        return Evidence(
            segments,
            words[segments],
            columns[segments],
            heard[segments],
            measures.pop("posterior")[segments],
            {name: values[segments] for name, values in measures.items()},
            lengths[segments] * period,
            np.diff(silence, append=silence[-1]),
            contrast,
            float((measures["loss"] * lengths)[between].sum() / spoken.sum()),
        )

    def _contrast(self, features: Floats, states: Ints) -> float:
        """The slope of the features on their states' means."""
        expected = self._means[states] - self._means[states].mean(axis=0)
        weighted = expected * self._precisions.mean(axis=0)
        return float((features * weighted).sum() / ((expected * weighted).sum() + 1e-6))


def _ratios(matches: Matches, columns: Ints) -> tuple[Ints, dict[str, Floats]]:
    """For each segment the best rival, and measures of its own phone against the others."""
    forced, segments = np.maximum(matches.forced, -1e9), np.arange(len(columns))
    forced -= forced.max(axis=1, keepdims=True)
    own = forced[np.arange(len(forced)), np.repeat(columns, np.diff(matches.edges))]
    log_posteriors = own - np.log(np.exp(forced).sum(axis=1))  # Eq. 5, with equal priors
    fits = matches.means(forced)
    heard, leads = fits.argmax(axis=1), (fits[segments, columns, None] - fits).clip(LOWEST, -LOWEST)
    measures = {
        "posterior": np.maximum(matches.means(log_posteriors), LOWEST),
        "probability": matches.means(np.exp(log_posteriors)),
        "peak": np.maximum(np.maximum.reduceat(log_posteriors, matches.edges[:-1]), LOWEST),
        "rank": np.log1p((leads < 0).sum(axis=1)),
        "over all": leads.mean(axis=1),
        "over silence": leads[:, -1].copy(),
    }
    leads[segments, columns] = -LOWEST
    return heard, measures | {"over best": leads.min(axis=1)}
