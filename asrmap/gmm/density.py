"""Log densities of Gaussians as matrix products."""

from collections.abc import Callable

import numpy as np

from asrmap.arrays import Floats
from asrmap.gmm.mixture import Mixture

LOG_ZERO = -1e30  # finite, so that differences of log weights are never NaN
BAND_ROWS, CACHED_FRAMES = 16, 256  # of full covariances: products of this size stay in the processor's cache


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

    return _whitening_scorer(mixture, centre)


def _whitening_scorer(mixture: Mixture, centre: Floats) -> Callable[[Floats], Floats]:
    """Whitening needs D terms a frame where the polynomial needs D * D / 2, and it does not cancel.

    The whiteners are triangular, so each band of their rows is multiplied by the leading columns alone.
    """
    from scipy.linalg.lapack import dtrtri

    count, dimension = mixture.means.shape
    whiteners = np.array([dtrtri(factor, lower=True)[0] for factor in np.linalg.cholesky(mixture.covariances)])
    affine = np.concatenate([-whiteners @ (mixture.means - centre)[:, :, None], whiteners], axis=2)
    bands = []
    for first in range(0, dimension, BAND_ROWS):
        rows = affine[:, first : first + BAND_ROWS, : 1 + first + BAND_ROWS]
        bands.append(rows.reshape(-1, rows.shape[2]).astype(np.float32))
    constants = log_constants(mixture).astype(np.float32)

    def score(frames: Floats) -> Floats:
        scores = np.empty((len(frames), count), np.float32)
        for start in range(0, len(frames), CACHED_FRAMES):
            block = frames[start : start + CACHED_FRAMES]
            terms = np.ones((1 + dimension, len(block)), np.float32)
            terms[1:] = (block - centre).T
            distances = np.zeros((count, len(block)), np.float32)
            for band in bands:
                white = (band @ terms[: band.shape[1]]).reshape(count, -1, len(block))
                distances += np.einsum("kdt,kdt->kt", white, white)
            scores[start : start + CACHED_FRAMES] = constants - 0.5 * distances.T
        return scores

    return score


def to_posteriors(scores: Floats) -> Floats:
    """Turn (T, K) weighted log densities into posteriors, in place. Returns each frame's log likelihood."""
    peaks = scores.max(axis=1, keepdims=True)
    scores -= peaks
    np.exp(np.maximum(scores, -60, out=scores), out=scores)  # the bound avoids slow subnormal numbers
    totals = scores.sum(axis=1, keepdims=True)
    scores /= totals
    return (peaks + np.log(totals))[:, 0]
