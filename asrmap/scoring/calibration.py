"""From evidence to the raters' scale of 0 to 10."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats
from asrmap.hmm.model import AcousticModel
from asrmap.scoring.evidence import Evidence
from asrmap.scoring.examples import Example, Targets
from asrmap.scoring.features import Norms, rows_of
from asrmap.scoring.regression import Regressor, Settings

# Chosen by speaker-wise cross-validation on the training speakers of egs/learners.
SETTINGS = (Settings(8, 3, 1000, 30), Settings(6, 3, 300, 8), Settings(4, 5, 5, 1))  # phones, words, sentence
SPOILT_WEIGHT = 0.1


class Levels(NamedTuple):
    """The scores of a recording's phones, of those words that have any, and of the sentence."""

    phones: Floats
    words: Floats
    sentence: float


@dataclass(frozen=True, eq=False)
class Calibration:
    """It holds for the one model that has its `fingerprint`. `regressors` are for phones, words and the sentence."""

    fingerprint: str
    norms: Norms
    regressors: tuple[Regressor, ...]

    def levels(self, evidence: Evidence) -> Levels:
        rows = rows_of(evidence, self.norms)
        phones, words, sentence = (one.predict(block) for one, block in zip(self.regressors, rows, strict=True))
        return Levels(phones, words, float(sentence[0]))


def raw_levels(evidence: Evidence) -> Levels:
    """Eq. 5. Every phone counts once, however short, or words that were left out would hardly count."""
    word_of = evidence.word_of
    words = np.bincount(word_of, evidence.posteriors) / np.bincount(word_of)
    return Levels(evidence.posteriors, words, float(evidence.posteriors.mean()))


def fingerprint_of(model: AcousticModel) -> str:
    digest = hashlib.sha256(" ".join(model.units.symbols).encode())
    for bank in model.streams:
        digest.update(bank.components.means.astype("<f4").tobytes())
    return digest.hexdigest()


def fit_calibration(model: AcousticModel, examples: Sequence[Example]) -> Calibration:
    """A level that nobody rated learns from the level above: phones from their words, words from their sentences."""
    targets = [rated_levels(example.evidence, example.targets) for example in examples]
    real = [number for number, example in enumerate(examples) if not example.spoilt]
    if all(np.isnan(targets[n].words).all() for n in real):
        targets = [one._replace(words=np.nan_to_num(one.words, nan=one.sentence)) for one in targets]
    if all(np.isnan(targets[n].phones).all() for n in real):
        words_of = (example.evidence.word_of for example in examples)
        targets = [
            one._replace(phones=np.where(np.isnan(one.phones), one.words[word_of], one.phones))
            for one, word_of in zip(targets, words_of, strict=True)
        ]
    ratings = np.concatenate([targets[n].phones for n in real])
    norms = Norms.of([examples[n].evidence for n in real], ratings, len(model.units.speech_phones))
    rows = [rows_of(example.evidence, norms) for example in examples]
    weights = np.array([SPOILT_WEIGHT if example.spoilt else 1.0 for example in examples])
    regressors = tuple(
        Regressor.fit(np.vstack(blocks), np.hstack(wanted), np.repeat(weights, list(map(len, blocks))), settings)
        for blocks, wanted, settings in zip(zip(*rows, strict=True), zip(*targets, strict=True), SETTINGS, strict=True)
    )
    return Calibration(fingerprint_of(model), norms, regressors)


def rated_levels(evidence: Evidence, targets: Targets) -> Levels:
    return Levels(targets.phones, targets.words[np.unique(evidence.words)], targets.sentence)
