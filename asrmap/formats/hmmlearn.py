"""Exchange with hmmlearn, one phone's HMM at a time. Needs the extra `hmmlearn`.

hmmlearn's HMMs never end, and ours do. So the exit becomes one more state, which emits `end_frame` and nothing else.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from asrmap.arrays import Floats
from asrmap.errors import UsageError
from asrmap.formats.phone_hmms import PhoneHmm, model_of, phone_hmm, transition_matrix
from asrmap.gmm.mixture import Mixture
from asrmap.hmm.model import AcousticModel
from asrmap.signal.front_end import FrontEnd

if TYPE_CHECKING:
    from hmmlearn.hmm import GMMHMM

_END = 1e6  # in every dimension: far from any feature
_PADDING = 1e-300  # the weight of Gaussians that only give all states one size; hmmlearn warns about zero


def end_frame(dimension: int) -> Floats:
    """The frame to put after the last one, so that `GMMHMM.score` counts just the paths that leave the HMM."""
    return np.full((1, dimension), _END)


def to_hmmlearn(
    model: AcousticModel, phone: str, *, left: str | None = None, right: str | None = None, end_state: bool = True
) -> "GMMHMM":
    """The HMM of a phone between its neighbours.

    Without `end_state` there are only the phone's own states, with their transitions given that it does not end.
    """
    from hmmlearn.hmm import GMMHMM

    matrix, mixtures = phone_hmm(model, phone, left, right)
    full, dimension = mixtures[0].is_full, model.dimension
    if end_state:
        end = Mixture(np.ones(1), end_frame(dimension), np.full((1, dimension), 1 / (2 * np.pi)))  # its density is 1
        mixtures, matrix = [*mixtures, end.as_full() if full else end], matrix[:, 1:].copy()
        matrix[-1, -1] = 1
    else:
        matrix = matrix[:-1, 1:-1].copy()
        matrix[1:] += np.diag(matrix[1:].sum(axis=1) == 0)  # a state that could only end stays
    matrix /= matrix.sum(axis=1, keepdims=True)
    size = max(map(len, mixtures))
    padded = [mixture.take(np.arange(size) % len(mixture)) for mixture in mixtures]
    hmm = GMMHMM(len(mixtures), size, covariance_type="full" if full else "diag", init_params="")
    hmm.n_features, hmm.startprob_, hmm.transmat_ = dimension, matrix[0], matrix[1:]
    hmm.weights_ = np.array([np.r_[one.normalised().weights, [_PADDING] * (size - len(one))] for one in mixtures])
    hmm.means_, hmm.covars_ = np.array([one.means for one in padded]), np.array([one.covariances for one in padded])
    return hmm


def from_hmmlearn(
    hmms: Mapping[str, Any], front_end: FrontEnd | None = None, *, exit_probability: float = 0.1
) -> AcousticModel:
    """A model from a fitted `GMMHMM` or `GaussianHMM` for each phone.

    An HMM with no end state may end after any frame with `exit_probability` p, which adds
    `(T - 1) log(1 - p) + log p` to the score of T frames.
    """
    if not 0 < exit_probability < 1:
        raise UsageError(f"exit_probability must be between 0 and 1, not {exit_probability}")
    return model_of({phone: _read(hmm, phone, exit_probability) for phone, hmm in hmms.items()}, front_end)


def _read(hmm: Any, phone: str, leaving: float) -> PhoneHmm:
    if not hasattr(hmm, "means_"):
        raise UsageError(f"{phone}: expected a fitted GMMHMM or GaussianHMM, got {type(hmm).__name__} with no means_")
    mixtures = [_mixture(hmm, state) for state in range(hmm.n_components)]
    starts, moves = np.asarray(hmm.startprob_), np.asarray(hmm.transmat_)
    if np.allclose(mixtures[-1].means, _END):
        matrix = transition_matrix(starts[:-1], moves[:-1, :-1], moves[:-1, -1])
        matrix[0, -1] = starts[-1]
        return PhoneHmm(matrix, mixtures[:-1])
    return PhoneHmm(transition_matrix(starts, moves * (1 - leaving), np.full(len(starts), leaving)), mixtures)


def _mixture(hmm: Any, state: int) -> Mixture:
    kind, means = hmm.covariance_type, np.atleast_2d(np.asarray(hmm.means_[state], float))
    count, dimension = means.shape
    if not hasattr(hmm, "weights_"):  # GaussianHMM shows covariances as full, and repeats spherical ones
        matrices = np.asarray(hmm.covars_, float).reshape(hmm.n_components, -1, dimension, dimension)
        mixture = Mixture(np.ones(1), means, matrices[state, :1])
        return mixture if kind in ("full", "tied") else Mixture(mixture.weights, means, mixture.variances)
    covariances = np.asarray(hmm.covars_[state], float)
    if kind == "spherical":
        covariances = np.repeat(covariances[:, None], dimension, axis=1)
    elif kind == "tied":
        covariances = np.repeat(covariances[None], count, axis=0)
    weights = np.asarray(hmm.weights_[state], float)
    return Mixture(weights, means, covariances).take(np.flatnonzero(weights > _PADDING))
