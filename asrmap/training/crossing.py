"""Carrying a model from its front end to another, on audio that both are computed from."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats, Ints
from asrmap.corpus.analysis import analyse
from asrmap.corpus.corpus import Corpus
from asrmap.corpus.passes import map_shards
from asrmap.corpus.splitting import whole_speakers
from asrmap.errors import AsrmapError
from asrmap.gmm.posteriors import component_shares, statistics_of
from asrmap.gmm.statistics import Priors, update_bank
from asrmap.gmm.transforms import with_ones
from asrmap.hmm.graph import state_loop
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.search import Searcher, scorer_of
from asrmap.signal.front_end import FrontEnd, apply_transform
from asrmap.signal.htk_features import HtkAnalysis
from asrmap.signal.kaldi_features import KaldiAnalysis
from asrmap.training.adaptation import state_groups
from asrmap.training.estimation import variance_floor
from asrmap.training.speech import Speech

MAX_UTTERANCES = 200  # a corpus with more is sampled
MIN_FRAMES = 1500
PRIOR_COUNT = 30.0  # frames that the regression is worth against a Gaussian's own
CONTEXT, MFA_RATE = 3, 16000  # MFA splices no more frames on each side, and hears no other rate
STATE_SWITCH = -8.0
PAUSE_WEIGHT = 0.1  # of a frame of silence in the regression


@dataclass(frozen=True, eq=False)
class FramePairs:
    """The same moments in a model's own features and in others, with the state that recognition gave each."""

    own: Floats
    other: Floats
    states: Ints


class Wanted(NamedTuple):
    """A front end to cross to. Unless it is `whole`, only its analysis and normalisation are fixed."""

    front_end: FrontEnd
    whole: bool


def for_toolkit(front_end: FrontEnd, toolkit: str) -> Wanted | None:
    """The usual features of "htk", "kaldi" or "mfa", if that toolkit cannot compute the given ones."""
    analysis = front_end.analysis
    if analysis is None:
        return None
    rate = MFA_RATE if toolkit == "mfa" else analysis.sample_rate
    if toolkit == "htk":
        usual = HtkAnalysis("MFCC_0_D_A_Z", rate, window_size=250000.0, num_chans=26, use_power=True)
        return None if isinstance(analysis, HtkAnalysis) else Wanted(FrontEnd(usual), whole=True)
    fits_mfa = (analysis.sample_rate, front_end.normalisation) == (rate, "mean") and max(front_end.splice) <= CONTEXT
    if isinstance(analysis, KaldiAnalysis) and (toolkit == "kaldi" or fits_mfa):
        return None
    return Wanted(FrontEnd(KaldiAnalysis(sample_rate=rate, use_energy=False), "mean"), whole=False)


def onto(model: AcousticModel, wanted: Wanted, corpus: Corpus) -> AcousticModel:
    """Cross to a front end, with a transform of spliced frames if that is left open."""
    own, front_end = model.front_end, wanted.front_end
    if wanted.whole:
        return cross(model, front_end, corpus)
    if (own.analysis, own.normalisation) == (front_end.analysis, front_end.normalisation) and max(
        own.splice
    ) <= CONTEXT:
        return replace(model, front_end=replace(own, analysis=front_end.analysis))
    return cross(model, replace(front_end, splice=(CONTEXT, CONTEXT)), corpus, project=True)


def cross(model: AcousticModel, front_end: FrontEnd, corpus: Corpus, *, project: bool = False) -> AcousticModel:
    """The model on another front end. No transcripts are needed.

    A regression from old features to new moves every Gaussian, and single-pass re-estimation corrects those that
    the audio reaches. With `project`, the new front end gains the transform that comes nearest to the old features,
    which loses far less where the format allows one.
    """
    model = model.speaker_independent
    if not project and not model.front_end.differences(front_end):
        return model
    return _carried(model, front_end, _frame_pairs(model, front_end, corpus), project=project)


def cross_on_paths(model: AcousticModel, front_end: FrontEnd, speech: Speech) -> AcousticModel:
    """The same, for speech that is aligned with the model, and a front end with the model's analysis."""
    aligned = ((item, item.path) for item in speech if item.path)
    rows = [
        (item.features(model.front_end), item.features(front_end), path.states)
        for item, path in islice(aligned, 0, None, -(-len(speech) // MAX_UTTERANCES))
    ]
    return _carried(model, front_end, FramePairs(*map(np.concatenate, zip(*rows, strict=True))), project=False)


def _carried(model: AcousticModel, front_end: FrontEnd, pairs: FramePairs, *, project: bool) -> AcousticModel:
    weights = np.where(state_groups(model)[1][pairs.states], 1.0, PAUSE_WEIGHT)
    if project:
        transform = _regression(pairs.other, pairs.own, weights)
        front_end = replace(front_end, transform=transform)
        pairs = replace(pairs, other=apply_transform(transform, pairs.other))

    old, matrix = model.bank.components, _regression(pairs.own, pairs.other, weights)
    slopes, means = matrix[:, :-1], with_ones(old.means) @ matrix.T
    errors = pairs.other - with_ones(pairs.own) @ matrix.T
    unexplained = np.average(np.square(errors), axis=0, weights=weights)
    if old.is_full:
        variances = np.einsum("ij,kjl,il->ki", slopes, old.covariances, slopes, optimize=True) + unexplained
    else:
        variances = old.covariances @ np.square(slopes).T + unexplained
    bank = model.bank.with_components(means=means, covariances=variances)

    # Only what the regression misses is learnt from the audio, so its speakers and language leave little mark.
    shares = component_shares(model.bank, pairs.own, pairs.states)
    missed = statistics_of(shares, errors, len(old))
    counts = missed.counts[:, None]
    explained = variances - unexplained
    sums = missed.sums + counts * means
    squares = missed.squares + 2 * means * missed.sums + counts * (np.square(means) + explained)
    priors = Priors(PRIOR_COUNT, PRIOR_COUNT, np.inf)
    bank = update_bank(bank, replace(missed, sums=sums, squares=squares), priors, floor=variance_floor(bank))
    return replace(model.with_bank(bank), front_end=front_end, native={})


def _regression(inputs: Floats, outputs: Floats, weights: Floats) -> Floats:
    """The affine transform, by weighted least squares."""
    inputs = with_ones(inputs).astype(np.float64)
    scatter = (inputs.T * weights) @ inputs
    return np.linalg.solve(scatter + 1e-5 * np.diag(np.diag(scatter) + 1e-6), (inputs.T * weights) @ outputs).T


def _frame_pairs(model: AcousticModel, front_end: FrontEnd, corpus: Corpus) -> FramePairs:
    heard = [utterance for utterance in corpus if utterance.audio]
    sample = Corpus(tuple(heard[:: -(-len(heard) // MAX_UTTERANCES) or 1]))
    found = [
        pair for pairs in map_shards(partial(_shard_pairs, model, front_end), whole_speakers(sample)) for pair in pairs
    ]
    if sum(len(pair.states) for pair in found) < MIN_FRAMES:
        differences = "; ".join(model.front_end.differences(front_end))
        raise AsrmapError(
            f"the front ends differ ({differences}), and crossing them needs at least "
            f"{MIN_FRAMES * front_end.frame_period:.0f} s of readable audio; stored features will not do"
        )
    return FramePairs(*(np.concatenate([getattr(pair, name) for pair in found]) for name in ("own", "other", "states")))


def _shard_pairs(model: AcousticModel, front_end: FrontEnd, shard: Corpus) -> list[FramePairs]:
    others = {item.utterance.id: item.frames for item in analyse(shard, front_end)[0]}
    searcher = Searcher(state_loop(np.arange(model.state_count), STATE_SWITCH), scorer_of(model))
    pairs = []
    for utterance, frames, _ in analyse(shard, model.front_end)[0]:
        own = model.front_end.expand(frames)
        if utterance.id in others and (path := searcher.best_path(own, max_active=model.state_count)):
            other = front_end.expand(others[utterance.id])
            # Both analyses are centred on the audio, within half a frame.
            moments = (np.arange(len(own)) - (len(own) - 1) / 2) * model.front_end.frame_period
            nearest = np.rint(moments / front_end.frame_period + (len(other) - 1) / 2 - 0.01).astype(int)
            pairs.append(FramePairs(own, other.take(nearest, axis=0, mode="clip"), path.states))
    return pairs
