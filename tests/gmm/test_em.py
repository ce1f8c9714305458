import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal

from asrmap.gmm.conditional import Regression, marginal
from asrmap.gmm.density import component_scorer
from asrmap.gmm.em import initial_mixture, refine
from asrmap.gmm.neighbours import nearest
from asrmap.gmm.statistics import accumulate, floored
from tests.conversion.planted import draw, planted_mixture


@pytest.mark.parametrize("dimension", [1, 15, 16, 17, 50])
def test_full_densities_match_scipy(dimension):
    mixture = planted_mixture(3, dimension)
    frames = draw(mixture, 300)
    parts = zip(mixture.weights, mixture.means, mixture.covariances, strict=True)
    expected = [np.log(weight) + multivariate_normal(mean, spread).logpdf(frames) for weight, mean, spread in parts]
    np.testing.assert_allclose(component_scorer(mixture)(frames), np.transpose(expected), rtol=1e-4, atol=1e-3)


def test_em_recovers_a_planted_mixture_and_never_loses_likelihood():
    truth = planted_mixture(3, 4)
    frames, likelihoods = draw(truth, 20000), []
    mixture = initial_mixture(frames, 3)
    for _ in range(8):
        likelihoods.append(accumulate(mixture, frames).log_likelihood / len(frames))
        mixture = refine(mixture, frames, prior_count=0, iterations=1)
    assert np.diff(likelihoods).min() > -1e-5 and likelihoods[-1] > likelihoods[0] + 0.1
    found = mixture.take(nearest(truth.means, mixture.means))
    np.testing.assert_allclose(found.weights, truth.weights, atol=0.02)
    np.testing.assert_allclose(found.covariances, truth.covariances, atol=0.15)


def test_the_prior_helps_on_little_data():
    truth = planted_mixture(4, 20)
    frames, held_out = draw(truth, 100), draw(truth, 1000, seed=5)
    start = initial_mixture(frames, 4)
    plain, shrunk = (accumulate(refine(start, frames, prior_count=count), held_out) for count in (0, 80))
    assert shrunk.log_likelihood > plain.log_likelihood + 10 * len(held_out)


def test_constant_columns_and_repeated_frames_give_a_usable_mixture():
    frames = np.tile([[1.0, 2, 3], [1, 5, 6]], (50, 1))
    mixture = refine(initial_mixture(frames, 4), frames, prior_count=3)
    assert np.isfinite(accumulate(mixture, frames).log_likelihood)
    assert np.linalg.eigvalsh(mixture.covariances).min() > 0


def test_the_floor_holds_in_every_direction_and_leaves_the_rest():
    wide, flat = np.array([[[4.0, 1], [1, 3]]]), np.array([[[4.0, 4], [4, 4]]])
    np.testing.assert_allclose(floored(wide, 0.5), wide)
    np.testing.assert_allclose(np.linalg.eigvalsh(floored(flat, 0.5)), [[0.5, 8]])


def test_a_regression_is_the_ratio_of_joint_and_marginal_densities():
    mixture = planted_mixture(2, 5)
    regression, inputs, frames = Regression.of(mixture, 3), marginal(mixture, slice(3)), draw(mixture, 5)
    ratio = component_scorer(mixture)(frames) - component_scorer(inputs)(frames[:, :3])
    errors = frames[:, 3:] - frames[:, :3] @ regression.slopes[1].T - regression.offsets[1]
    np.testing.assert_allclose(
        ratio[:, 1], multivariate_normal(cov=regression.covariances[1]).logpdf(errors), rtol=1e-3
    )
    np.testing.assert_allclose(regression.extend(inputs).covariances, mixture.covariances, atol=1e-9)


def test_nearest_matches_brute_force():
    queries, candidates = np.random.default_rng(0).normal(100, 1, (2, 2000, 6))
    assert (nearest(queries, candidates) == cdist(queries, candidates).argmin(axis=1)).all()
