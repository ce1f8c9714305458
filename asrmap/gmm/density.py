"""Log densities of Gaussians as matrix products."""

from collections.abc import Callable

import numpy as np

from asrmap.arrays import Floats
from asrmap.gmm.mixture import Mixture

LOG_ZERO = -1e30  # finite, so that differences of log weights are never NaN


def log_constants(mixture: Mixture) -> Floats:
    """Each component's log weight plus its log density at its own mean."""
    with np.errstate(divide="ignore"):
        log_weights = np.maximum(np.log(mixture.weights), LOG_ZERO)
    return log_weights - 0.5 * (mixture.dimension * np.log(2 * np.pi) + mixture.log_determinants)


def polynomial_terms(frames: Floats, *, full: bool = False) -> Floats:
    """The terms in which a Gaussian's log density is linear: 1, x, and the squares (or all products) of x."""
    count, dimension = frames.shape
    if full:
        rows, columns = np.triu_indices(dimension)
        return np.hstack([np.ones((count, 1), frames.dtype), frames, frames[:, rows] * frames[:, columns]])
    terms = np.empty((count, 1 + 2 * dimension), frames.dtype)
    terms[:, 0] = 1
    terms[:, 1 : 1 + dimension] = frames
    np.square(frames, out=terms[:, 1 + dimension :])
    return terms


def polynomial_coefficients(mixture: Mixture, centre: Floats) -> Floats:
    """Rows whose products with `polynomial_terms(frames - centre)` are the weighted log densities.

    Centring keeps the terms small, so that single precision loses little when they cancel.
    """
    means = mixture.means - centre
    if mixture.is_full:
        precisions = np.linalg.inv(mixture.covariances)
        linear = np.einsum("kij,kj->ki", precisions, means)
        rows, columns = np.triu_indices(mixture.dimension)
        quadratic = precisions[:, rows, columns] * np.where(rows == columns, -0.5, -1.0)
    else:
        linear, quadratic = means / mixture.covariances, -0.5 / mixture.covariances
    constants = log_constants(mixture) - 0.5 * (linear * means).sum(axis=1)
    return np.hstack([constants[:, None], linear, quadratic], dtype=np.float32)


def component_scorer(mixture: Mixture) -> Callable[[Floats], Floats]:
    """A function from (T, D) frames to their (T, K) weighted log densities, in single precision."""
    centre = mixture.means.mean(axis=0).astype(np.float32)
    if not mixture.is_full:
        coefficients = polynomial_coefficients(mixture, centre).T
        return lambda frames: polynomial_terms((frames - centre).astype(np.float32, copy=False)) @ coefficients

    # Whitening needs D terms a frame where the polynomial needs D * D / 2, and it does not cancel.
    whiteners = np.linalg.inv(np.linalg.cholesky(mixture.covariances))
    shifts = np.einsum("kij,kj->ki", whiteners, mixture.means - centre).astype(np.float32)
    stacked = whiteners.reshape(-1, mixture.dimension).T.astype(np.float32)
    constants = log_constants(mixture).astype(np.float32)

    def score(frames: Floats) -> Floats:
        white = ((frames - centre).astype(np.float32, copy=False) @ stacked).reshape(len(frames), *shifts.shape)
        white -= shifts
        return constants - 0.5 * np.einsum("tkd,tkd->tk", white, white)

    return score


def to_posteriors(scores: Floats) -> Floats:
    """Turn (T, K) weighted log densities into posteriors, in place. Returns each frame's log likelihood."""
    peaks = scores.max(axis=1, keepdims=True)
    scores -= peaks
    np.exp(np.maximum(scores, -60, out=scores), out=scores)  # the bound avoids slow subnormal numbers
    totals = scores.sum(axis=1, keepdims=True)
    scores /= totals
    return (peaks + np.log(totals))[:, 0]
