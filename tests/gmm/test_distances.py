import numpy as np
import pytest
from scipy import integrate, stats
from scipy.spatial import distance

from asrmap.gmm.distances import MEASURES, mixture_distances
from asrmap.gmm.mixture import Mixture, MixtureBank
from tests.models import random_mixture


def gaussian_distance(kind, mean, covariance, other_mean, other_covariance):
    pooled = (covariance + other_covariance) / 2
    if kind == "euclidean":
        return distance.euclidean(mean, other_mean)
    apart = distance.mahalanobis(mean, other_mean, np.linalg.inv(pooled))
    both, one, other = (np.linalg.slogdet(matrix)[1] for matrix in (pooled, covariance, other_covariance))
    return apart if kind == "mahalanobis" else apart**2 / 8 + both / 2 - (one + other) / 4


def dispersion(kind, a, b):
    a, b = a.as_full(), b.as_full()
    return sum(
        a.weights[i]
        * b.weights[j]
        * gaussian_distance(kind, a.means[i], a.covariances[i], b.means[j], b.covariances[j])
        for i in range(len(a))
        for j in range(len(b))
    )


def single(mean, variance=1.0):
    return Mixture(np.ones(1), np.array([[mean]], float), np.array([[variance]], float))


@pytest.mark.parametrize(("dimension", "full"), [(3, False), (45, False), (3, True)])
def test_every_measure_is_its_definition(dimension, full):
    rng = np.random.default_rng(0)
    first = MixtureBank.of([random_mixture(rng, size, dimension, full) for size in (2, 4, 3)])
    second = MixtureBank.of([random_mixture(rng, size, dimension) for size in (3, 2)])
    for measure, found in zip(MEASURES, mixture_distances(first, second, *MEASURES), strict=True):
        kind, _, divergence = measure.partition("-")
        for (row, column), value in np.ndenumerate(found):
            a, b = first[row], second[column]
            expected = dispersion(kind, a, b)
            if divergence:
                expected = (expected / dispersion(kind, a, a) + dispersion(kind, b, a) / dispersion(kind, b, b)) / 2
            assert value == pytest.approx(expected, rel=1e-6)


def test_bhattacharyya_is_the_overlap_of_the_densities():
    overlap = integrate.quad(lambda x: np.sqrt(stats.norm.pdf(x, 0, 1) * stats.norm.pdf(x, 3, 2)), -30, 30)[0]
    (found,) = mixture_distances(MixtureBank.of([single(0)]), MixtureBank.of([single(3, 4)]), "bhattacharyya")
    assert found.item() == pytest.approx(-np.log(overlap))


def test_many_gaussians_in_any_units():
    rng = np.random.default_rng(1)
    bank = MixtureBank.of([random_mixture(rng, 4, 80) for _ in range(150)])
    tiny = bank.with_components(means=bank.components.means * 1e-6, covariances=bank.components.covariances * 1e-12)
    (found,), (scaled,) = (mixture_distances(one, one, "bhattacharyya") for one in (bank, tiny))
    np.testing.assert_allclose(scaled, found)
    np.testing.assert_allclose(found, found.T)
    assert found[3, 149] == pytest.approx(dispersion("bhattacharyya", bank[3], bank[149]))


def test_single_gaussians_have_a_divergence():
    singles = MixtureBank.of([single(0), single(3)])
    assert mixture_distances(singles, singles, "euclidean-divergence")[0].tolist() == [[0, 3], [3, 0]]
    pair = MixtureBank.of([Mixture.union([single(4), single(12)], [0.5, 0.5])])  # dispersion 4, so a single one gets 2
    np.testing.assert_allclose(mixture_distances(singles, pair, "euclidean-divergence")[0], [[8 * 3 / 8], [5 * 3 / 8]])
