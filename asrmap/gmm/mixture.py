"""Gaussian mixtures, singly and in banks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from asrmap.arrays import Floats, Ints, offsets_of, ragged_ranges


@dataclass(frozen=True, eq=False)
class Mixture:
    """K weighted Gaussians in D dimensions, in double precision.

    `weights` is (K,), `means` (K, D), and `covariances` (K, D) if diagonal or (K, D, D) if full.
    """

    weights: Floats
    means: Floats
    covariances: Floats

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def dimension(self) -> int:
        return self.means.shape[1]

    @property
    def is_full(self) -> bool:
        return self.covariances.ndim == 3

    @property
    def variances(self) -> Floats:
        """The diagonals of the covariances, (K, D)."""
        return np.einsum("kii->ki", self.covariances) if self.is_full else self.covariances

    @property
    def log_determinants(self) -> Floats:
        return np.linalg.slogdet(self.covariances)[1] if self.is_full else np.log(self.covariances).sum(axis=1)

    def take(self, components: Ints | slice) -> "Mixture":
        """Some of the Gaussians, with the weights that they have here."""
        return Mixture(self.weights[components], self.means[components], self.covariances[components])

    def normalised(self) -> "Mixture":
        return replace(self, weights=self.weights / self.weights.sum())

    def heaviest(self, count: int) -> "Mixture":
        """The mixture of the `count` Gaussians with the highest weights, in their present order."""
        return self.take(np.sort(np.argsort(-self.weights, kind="stable")[:count])).normalised()

    def as_full(self) -> "Mixture":
        if self.is_full:
            return self
        return replace(self, covariances=self.covariances[:, :, None] * np.eye(self.dimension))

    @staticmethod
    def union(mixtures: Sequence["Mixture"], shares: Sequence[float] | Floats | None = None) -> "Mixture":
        """All the Gaussians of several mixtures, each weight multiplied by its mixture's share."""
        if any(mixture.is_full for mixture in mixtures):
            mixtures = [mixture.as_full() for mixture in mixtures]
        weights = np.concatenate([mixture.weights for mixture in mixtures])
        if shares is not None:
            weights = weights * np.repeat(shares, [len(mixture) for mixture in mixtures])
        means = np.concatenate([mixture.means for mixture in mixtures])
        return Mixture(weights, means, np.concatenate([mixture.covariances for mixture in mixtures]))


@dataclass(frozen=True, eq=False)
class MixtureBank:
    """Many mixtures laid end to end: mixture m is `components[offsets[m] : offsets[m + 1]]`, never empty.

    Components with the same number in `shared` are one Gaussian, with a weight of its own in each place,
    and are estimated together. `None` means that nothing is shared.
    """

    components: Mixture
    offsets: Ints
    shared: Ints | None = None

    @staticmethod
    def of(mixtures: Sequence[Mixture]) -> "MixtureBank":
        return MixtureBank(Mixture.union(mixtures), offsets_of([len(mixture) for mixture in mixtures]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> Mixture:
        return self.components.take(self.span(index))

    def __iter__(self) -> Iterator[Mixture]:
        return (self[index] for index in range(len(self)))

    def span(self, index: int) -> slice:
        return slice(self.offsets[index], self.offsets[index + 1])

    @property
    def dimension(self) -> int:
        return self.components.dimension

    @property
    def sizes(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> Ints:
        """The mixture that each component belongs to."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def gaussian_count(self) -> int:
        return len(self.components if self.shared is None else np.unique(self.shared))

    def totals(self, values: Floats) -> Floats:
        """Sum a value of each component over each mixture."""
        return np.add.reduceat(values, self.offsets[:-1])

    def take(self, mixtures: Ints) -> "MixtureBank":
        sizes = self.sizes[mixtures]
        _, kept = ragged_ranges(self.offsets[mixtures], sizes)
        shared = None if self.shared is None else self.shared[kept]
        return MixtureBank(self.components.take(kept), offsets_of(sizes), shared)

    def with_components(self, **changes: Floats) -> "MixtureBank":
        """The same bank with new `weights`, `means` or `covariances`."""
        return replace(self, components=replace(self.components, **changes))
