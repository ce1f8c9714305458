"""LDA and MLLT: a front end that projects spliced frames to where states are easiest to tell apart."""

from dataclasses import replace
from functools import partial

import numpy as np

from asrmap.arrays import Floats
from asrmap.corpus.passes import sum_shards
from asrmap.gmm.posteriors import component_shares, summed_by
from asrmap.gmm.transforms import (
    TransformStatistics,
    discriminant_transform,
    fmllr_statistics,
    mllt_statistics,
    with_ones,
)
from asrmap.hmm.model import AcousticModel
from asrmap.signal.front_end import FrontEnd
from asrmap.training.alignment import aligned_frames, is_speech
from asrmap.training.speech import Speech
from asrmap.training.spoken import Shard

TRANSFORM_FRAMES = 200_000  # enough for a matrix of a few thousand numbers


def lda_front_end(model: AcousticModel, speech: Speech, context: int, dimension: int) -> FrontEnd:
    """Splice `context` frames on each side, and keep the directions that separate the states of speech."""
    spliced = replace(model.front_end, delta_order=0, splice=(context, context), transform=None)
    totals = sum_shards(partial(_class_totals, model, spliced), speech.aligned_shards())
    classes, scatter = totals[: model.state_count], totals[model.state_count :]
    return replace(
        spliced, transform=discriminant_transform(classes[:, -1], classes[:, :-1], scatter[:-1, :-1], dimension)
    )


def _class_totals(model: AcousticModel, spliced: FrontEnd, shard: Shard) -> Floats:
    """Each state's sum of frames and count, and below them the scatter of all frames."""
    totals = []
    for frames in aligned_frames(shard, spliced):
        spoken = is_speech(model.units)[frames.units]
        inputs = with_ones(frames.features[spoken])
        precise = inputs.astype(np.float64)
        totals.append(np.vstack([summed_by(frames.states[spoken], inputs, model.state_count), precise.T @ precise]))
    return np.sum(totals, axis=0)


def with_mllt(model: AcousticModel, speech: Speech) -> AcousticModel:
    """Rotate the front end's transform and the means together."""
    rotation = _statistics(model, speech, mllt=True).best_transform(sweeps=30)
    return _transformed(model, rotation, model.bank.components.means @ rotation.T)


def with_fitted_transform(model: AcousticModel, speech: Speech, prior_count: float) -> AcousticModel:
    """One fMLLR transform for all the speech, which goes into the front end. It fits variances as well as means."""
    matrix = _statistics(model, speech, mllt=False).best_transform(prior_count)
    return _transformed(model, matrix[:, :-1], model.bank.components.means - matrix[:, -1])


def _transformed(model: AcousticModel, matrix: Floats, means: Floats) -> AcousticModel:
    assert model.front_end.transform is not None
    front_end = replace(model.front_end, transform=matrix @ model.front_end.transform)
    return replace(model.with_bank(model.bank.with_components(means=means)), front_end=front_end)


def _statistics(model: AcousticModel, speech: Speech, *, mllt: bool) -> TransformStatistics:
    stride = max(1, sum(map(len, speech.paths)) // (2 * TRANSFORM_FRAMES))
    return sum_shards(partial(_transform_shard, mllt, model, stride), speech.aligned_shards())


def _transform_shard(mllt: bool, model: AcousticModel, stride: int, shard: Shard) -> TransformStatistics:
    found = []
    for frames in aligned_frames(shard, model.front_end):
        rows = np.flatnonzero(is_speech(model.units)[frames.units])[::stride]
        shares = component_shares(model.bank, frames.features[rows], frames.states[rows])
        found.append(
            (mllt_statistics if mllt else fmllr_statistics)(model.bank.components, shares, frames.features[rows])
        )
    return sum(found[1:], found[0])
