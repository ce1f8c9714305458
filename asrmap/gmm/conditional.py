"""Marginals and conditionals of mixtures with full covariances."""

from dataclasses import dataclass

import numpy as np

from asrmap.arrays import Floats, Ints
from asrmap.gmm.mixture import Mixture


def marginal(mixture: Mixture, columns: slice | Ints) -> Mixture:
    """The density of some of the columns, in the order given."""
    return Mixture(mixture.weights, mixture.means[:, columns], mixture.covariances[:, columns][:, :, columns])


@dataclass(frozen=True, eq=False)
class Regression:
    """In component k, y given x is normal about `slopes[k] @ x + offsets[k]`, with `covariances[k]`."""

    slopes: Floats
    offsets: Floats
    covariances: Floats

    @staticmethod
    def of(mixture: Mixture, given: int) -> "Regression":
        """Of the other columns on the first `given`."""
        x, y, covariances = slice(given), slice(given, None), mixture.covariances
        slopes = np.linalg.solve(covariances[:, x, x], covariances[:, x, y]).mT
        offsets = mixture.means[:, y] - np.einsum("kyx,kx->ky", slopes, mixture.means[:, x])
        return Regression(slopes, offsets, covariances[:, y, y] - slopes @ covariances[:, x, y])

    def extend(self, mixture: Mixture) -> Mixture:
        """A mixture with y as further columns. x is its first columns, and given those y is independent of the rest."""
        given = self.slopes.shape[2]
        cross = self.slopes @ mixture.covariances[:, :given]
        own = self.covariances + cross[:, :, :given] @ self.slopes.mT
        means = self.offsets + np.einsum("kyx,kx->ky", self.slopes, mixture.means[:, :given])
        covariances = np.block([[mixture.covariances, cross.mT], [cross, (own + own.mT) / 2]])
        return Mixture(mixture.weights, np.hstack([mixture.means, means]), covariances)
