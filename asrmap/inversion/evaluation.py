"""Cross-validation of inversion in Uchida's four conditions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from asrmap.arrays import Bools, Floats
from asrmap.conversion.parallel import align
from asrmap.corpus.passes import map_shards
from asrmap.errors import AsrmapError
from asrmap.inversion.model import Spoken, concatenated, train_reference, unified
from asrmap.phonetics.phone_classes import CLASSES, SILENCE, phone_classes
from asrmap.signal.articulation import Layout
from asrmap.signal.dtw import retimed
from asrmap.signal.kaldi_features import KaldiAnalysis


class Accuracy(NamedTuple):
    """The RMSE in mm and Pearson's correlation, each the mean of those of the coordinates."""

    frames: int
    rmse: float
    correlation: float


@dataclass(frozen=True, eq=False)
class Estimates:
    """Each condition's positions for every utterance, on the model speaker's time axis, from when it was held out."""

    utterances: Sequence[Spoken]
    conditions: dict[str, list[Floats]]

    def classes(self) -> list[NDArray[np.str_]]:
        """The phone class of each frame, empty where there are no labels."""
        phones = [spoken.articulation.phones for spoken in self.utterances]
        labelled = [frames for frames in phones if frames is not None]
        found = iter(phone_classes(labelled) if labelled else [])
        return [
            np.full(len(spoken.cepstra), "") if frames is None else next(found)
            for spoken, frames in zip(self.utterances, phones, strict=True)
        ]

    def scored(self) -> list[Bools]:
        return [item.usable & (kinds != SILENCE) for item, kinds in zip(self.utterances, self.classes(), strict=True)]

    def by_sensor(self, condition: str, layout: Layout) -> dict[str, Accuracy]:
        truth, estimate = self._frames(condition)
        columns = {name: slice(2 * place, 2 * place + 2) for place, name in enumerate(layout.sensors)}
        return {name: accuracy(truth[:, pair], estimate[:, pair]) for name, pair in columns.items()}

    def by_class(self, condition: str) -> dict[str, Accuracy]:
        truth, estimate = self._frames(condition)
        kinds = np.concatenate(self.classes())[np.concatenate(self.scored())]
        return {name: accuracy(truth[kinds == name], estimate[kinds == name]) for name in CLASSES if name in kinds}

    def overall(self, condition: str) -> Accuracy:
        return accuracy(*self._frames(condition))

    def difference(self, first: str, second: str) -> tuple[float, float]:
        """The mean over utterances of the first condition's RMSE less the second's, and its standard error."""
        gaps = []
        for index, (spoken, kept) in enumerate(zip(self.utterances, self.scored(), strict=True)):
            if kept.any():
                truth = spoken.articulation.positions[kept]
                ours, theirs = (accuracy(truth, self.conditions[name][index][kept]).rmse for name in (first, second))
                gaps.append(ours - theirs)
        return float(np.mean(gaps)), float(np.std(gaps, ddof=1) / np.sqrt(len(gaps)))

    def _frames(self, condition: str) -> tuple[Floats, Floats]:
        kept = np.concatenate(self.scored())
        truth = np.concatenate([spoken.articulation.positions for spoken in self.utterances])
        return truth[kept], np.concatenate(self.conditions[condition])[kept]


def accuracy(truth: Floats, estimate: Floats) -> Accuracy:
    covariances = ((truth - truth.mean(axis=0)) * (estimate - estimate.mean(axis=0))).mean(axis=0)
    correlations = covariances / np.maximum(truth.std(axis=0) * estimate.std(axis=0), 1e-12)
    return Accuracy(
        len(truth), float(np.sqrt(np.square(truth - estimate).mean(axis=0)).mean()), float(correlations.mean())
    )


def cross_validate(
    utterances: Sequence[Spoken],
    others: Sequence[Floats],
    analysis: KaldiAnalysis,
    layout: Layout,
    *,
    folds: int = 5,
    mixtures: int | None = None,
    seed: int = 0,
) -> Estimates:
    """Hold out every `folds`-th utterance in turn.

    With `others`, another speaker's cepstra of the same sentences, half of the training sentences give the
    articulation and the other half the pairs of voices, so that the two sets share no frames.
    """
    if len(utterances) < 2 * folds:
        raise AsrmapError(f"too little data: {len(utterances)} utterances, and {folds} folds need {2 * folds}")
    run_fold = partial(_fold, utterances, others, analysis, layout, folds=folds, mixtures=mixtures, seed=seed)
    results = {index: found for fold in map_shards(run_fold, range(folds)) for index, found in fold.items()}
    return Estimates(utterances, {name: [results[index][name] for index in sorted(results)] for name in results[0]})


def _fold(
    utterances: Sequence[Spoken],
    others: Sequence[Floats],
    analysis: KaldiAnalysis,
    layout: Layout,
    fold: int,
    *,
    folds: int,
    mixtures: int | None,
    seed: int,
) -> dict[int, dict[str, Floats]]:
    training = [index for index in range(len(utterances)) if index % folds != fold]
    held_out = range(fold, len(utterances), folds)
    articulated = [utterances[index] for index in (training[::2] if others else training)]
    reference = train_reference(articulated, analysis, layout, mixtures=mixtures, seed=seed)
    found = {index: {"reference": reference.invert(utterances[index].cepstra)} for index in held_out}
    if others:
        pairs = [others[index] for index in training[1::2]], [utterances[index].cepstra for index in training[1::2]]
        chained = concatenated(reference, *pairs, seed=seed)
        models = {
            "baseline": reference,
            "concatenation": chained,
            "unification": unified(chained, *pairs, articulated),
        }
        for index in held_out:
            path = align(others[index], utterances[index].cepstra, chained.voice)
            found[index] |= {name: retimed(model.invert(others[index]), *path) for name, model in models.items()}
    return found
