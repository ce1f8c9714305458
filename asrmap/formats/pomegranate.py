"""Exchange with pomegranate 1.x, one phone's HMM at a time. Needs the extra `pomegranate`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from asrmap.arrays import Floats
from asrmap.errors import AsrmapError, UsageError
from asrmap.formats.phone_hmms import PhoneHmm, model_of, phone_hmm, transition_matrix
from asrmap.gmm.mixture import Mixture
from asrmap.hmm.model import AcousticModel
from asrmap.signal.front_end import FrontEnd

if TYPE_CHECKING:
    from pomegranate.hmm import DenseHMM


def to_pomegranate(
    model: AcousticModel, phone: str, *, left: str | None = None, right: str | None = None
) -> "DenseHMM":
    """The HMM of a phone between its neighbours, in single precision. Its `log_probability` is the phone's score."""
    import torch
    from pomegranate.distributions import Normal
    from pomegranate.gmm import GeneralMixtureModel
    from pomegranate.hmm import DenseHMM

    def tensor(array: Floats) -> Any:
        return torch.tensor(array, dtype=torch.float32)

    def distribution(mixture: Mixture) -> Any:
        kind = "full" if mixture.is_full else "diag"
        pairs = zip(tensor(mixture.means), tensor(mixture.covariances), strict=True)
        normals = [Normal(mean, covariance, covariance_type=kind) for mean, covariance in pairs]
        return GeneralMixtureModel(normals, tensor(mixture.normalised().weights)) if normals[1:] else normals[0]

    matrix, mixtures = phone_hmm(model, phone, left, right)
    if matrix[0, -1] > 0:
        raise AsrmapError(f"{phone} is a tee model, which can take no frames, and pomegranate cannot hold that")
    starts, moves, ends = map(tensor, (matrix[0, 1:-1] / matrix[0].sum(), matrix[1:-1, 1:-1], matrix[1:-1, -1]))
    return DenseHMM(list(map(distribution, mixtures)), edges=moves, starts=starts, ends=ends)


def from_pomegranate(hmms: Mapping[str, Any], front_end: FrontEnd | None = None) -> AcousticModel:
    """A model from a `DenseHMM` or `SparseHMM` for each phone, whose states are Normals or mixtures of them."""
    return model_of({phone: _read(hmm, phone) for phone, hmm in hmms.items()}, front_end)


def _read(hmm: Any, phone: str) -> PhoneHmm:
    if any(getattr(hmm, name, None) is None for name in ("starts", "edges", "ends")):
        raise UsageError(f"{phone}: expected a fitted DenseHMM or SparseHMM, with starts, edges and ends")
    starts, moves, ends = (np.exp(_array(logs)) for logs in (hmm.starts, hmm.edges, hmm.ends))
    if moves.ndim == 1:  # a SparseHMM has no public view of where its edges lead
        listed, moves = np.exp(_array(hmm._edge_log_probs)), np.zeros((len(starts), len(starts)))
        moves[hmm._edge_idx_starts.tolist(), hmm._edge_idx_ends.tolist()] = listed
    return PhoneHmm(transition_matrix(starts, moves, ends), [_mixture(state, phone) for state in hmm.distributions])


def _mixture(distribution: Any, phone: str) -> Mixture:
    if distribution.name == "GeneralMixtureModel":
        return Mixture.union(
            [_mixture(part, phone) for part in distribution.distributions], _array(distribution.priors)
        )
    if distribution.name != "Normal" or distribution.means is None:
        raise UsageError(
            f"{phone}: expected states that are fitted Normals or mixtures of them, got {distribution.name}"
        )
    mean, covariance = _array(distribution.means), _array(distribution.covs)
    return Mixture(np.ones(1), mean[None], (covariance if covariance.ndim == 2 else covariance + 0 * mean)[None])


def _array(tensor: Any) -> Floats:
    return np.array(tensor.tolist(), np.float64)
