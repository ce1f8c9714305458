"""How well scores agree with people's ratings."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from asrmap.hmm.model import AcousticModel
from asrmap.scoring.calibration import fit_calibration
from asrmap.scoring.evidence import Listener
from asrmap.scoring.examples import Example
from asrmap.scoring.ratings import Rating
from asrmap.scoring.scores import SentenceScore, sentence_score, speaker_scores
from asrmap.threads import on_threads

Triple = tuple[float, float | None, float | None]  # rating, score and posterior


class Correlation(NamedTuple):
    """Pearson's r with the ratings. NaN with fewer than three items, or where all are alike."""

    items: int
    score: float
    posterior: float


@dataclass(frozen=True)
class Agreement:
    """By level: phone, word, sentence and speaker."""

    levels: dict[str, Correlation]

    def __str__(self) -> str:
        rows = [
            f"{name:<10}{r.items:>7}{r.score:>8.3f}{r.posterior:>11.3f}" for name, r in self.levels.items() if r.items
        ]
        return "\n".join(["Pearson r   rated   score  posterior", *rows])


def agreement_of(sentences: Iterable[SentenceScore], ratings: Mapping[str, Rating]) -> Agreement:
    levels: dict[str, list[Triple]] = {"phone": [], "word": [], "sentence": [], "speaker": []}
    for speaker in speaker_scores(sentence for sentence in sentences if sentence.id in ratings):
        for sentence in speaker.sentences:
            rating = ratings[sentence.id]
            levels["sentence"].append((rating.score, sentence.score, sentence.posterior))
            for rated, word in zip(rating.words, sentence.words, strict=True):
                levels["word"].append((rated.score, word.score, word.posterior))
                paired = zip(rated.of_phones([phone.phone for phone in word.phones]), word.phones, strict=True)
                levels["phone"] += [(value, phone.score, phone.posterior) for value, phone in paired]
        mean = float(np.mean([ratings[sentence.id].score for sentence in speaker.sentences]))
        levels["speaker"].append((mean, speaker.score, speaker.posterior))
    return Agreement({name: _correlation(triples) for name, triples in levels.items()})


def cross_validate(
    model: AcousticModel,
    examples: Sequence[Example],
    speaker_of: Mapping[str, str],
    ratings: Mapping[str, Rating],
    folds: int,
) -> Agreement | None:
    """Score each group of speakers with a calibration fitted on the others. None if there are no two groups."""
    speakers, numbers = np.unique([speaker_of[example.item.id] for example in examples], return_inverse=True)
    folds = min(folds, len(speakers))
    if folds < 2:
        return None
    listener, sentences, groups = Listener(model), [], list(zip(examples, numbers % folds, strict=True))
    others = ([example for example, group in groups if group != fold] for fold in range(folds))
    for fold, calibration in enumerate(on_threads(partial(fit_calibration, model), others)):
        sentences += [
            sentence_score(listener, item, evidence, calibration)._replace(speaker=speaker_of[item.id])
            for (item, evidence, _, spoilt), group in groups
            if group == fold and not spoilt
        ]
    return agreement_of(sentences, ratings)


def _correlation(triples: list[Triple]) -> Correlation:
    values = np.array(triples, float).reshape(-1, 3)
    values = values[~np.isnan(values).any(axis=1)]
    if len(values) < 3:
        return Correlation(len(values), math.nan, math.nan)
    with np.errstate(invalid="ignore", divide="ignore"):
        return Correlation(len(values), *np.corrcoef(values.T)[0, 1:].tolist())
