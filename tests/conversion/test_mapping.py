import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, norm

from asrmap.conversion.mapping import Mapping, fit_mapping
from asrmap.conversion.trajectory import GlobalVariance, Objective, with_deltas
from asrmap.errors import AsrmapError
from asrmap.gmm.mixture import Mixture
from tests.conversion.planted import draw, planted_mixture


def dense_solution(means, precisions):
    count, size = len(means), means.shape[1] // 2
    window = np.vstack(np.split(with_deltas(np.eye(count)), 2, axis=1))
    columns = []
    for column in range(size):
        weights, wanted = (values[:, [column, size + column]].T.ravel() for values in (precisions, means))
        columns.append(np.linalg.solve(window.T * weights @ window, window.T @ (weights * wanted)))
    return np.transpose(columns)


def conditionals(mixture, inputs):
    """Log weights (K, T), means (K, T, 2D) and variances (K, 1, 2D), straight from the textbook."""
    given, found = inputs.shape[1], []
    for weight, mean, spread in zip(mixture.weights, mixture.means, mixture.covariances, strict=True):
        slope = spread[given:, :given] @ np.linalg.inv(spread[:given, :given])
        score = np.log(weight) + multivariate_normal(mean[:given], spread[:given, :given]).logpdf(inputs)
        variances = np.diag(spread[given:, given:] - slope @ spread[:given, given:])
        found.append((score, mean[given:] + (inputs - mean[:given]) @ slope.T, variances[None]))
    scores, means, variances = map(np.array, zip(*found, strict=True))
    return scores - logsumexp(scores, axis=0), means, variances


@pytest.mark.parametrize("count", [1, 2, 3, 4, 30])
def test_the_banded_solve_matches_a_dense_one(count):
    random = np.random.default_rng(count)
    means, precisions = random.normal(size=(count, 6)), random.uniform(0.1, 50, (count, 6))
    objective = Objective.of(precisions, precisions * means)
    np.testing.assert_allclose(objective.best(), dense_solution(means, precisions), atol=1e-9)
    np.testing.assert_allclose(objective.times(objective.best()), objective.linear, atol=1e-9)


def test_each_estimate_is_what_its_definition_says():
    apart = planted_mixture(4, 7)
    mixture = Mixture(apart.weights, apart.means / 5, apart.covariances)
    inputs, mapping = draw(mixture, 40)[:, :3], Mapping(mixture, 3)
    scores, means, variances = conditionals(mixture, inputs)
    expected = np.einsum("kt,ktd->td", np.exp(scores), means)[:, :2]
    np.testing.assert_allclose(mapping.convert(inputs, estimate="mmse"), expected, atol=1e-3)
    best = scores.argmax(axis=0)
    expected = dense_solution(means[best, np.arange(40)], 1 / variances[best, 0])
    np.testing.assert_allclose(mapping.convert(inputs, estimate="best"), expected, atol=1e-6)

    def likelihood(estimate):
        outputs = with_deltas(mapping.convert(inputs, estimate=estimate))
        return logsumexp(scores + norm(means, np.sqrt(variances)).logpdf(outputs).sum(axis=2), axis=0).sum()

    assert likelihood("em") > max(likelihood("best"), likelihood("mmse"))


def test_global_variance_comes_close_to_the_maximum_of_its_likelihood():
    means = with_deltas(np.sin(np.arange(60) / 4)[:, None])
    precisions = np.tile([1.0, 20.0], (60, 1))
    objective, variance = Objective.of(precisions, precisions * means), GlobalVariance(np.array([1.5]), np.array([0.1]))

    def cost(values):
        fit = (precisions * np.square(with_deltas(values[:, None]) - means)).sum() / 2
        return fit / 120 + (values.var() - 1.5) ** 2 / 0.2

    restored = variance.restore(objective, objective.best(), np.ones(60, bool))[:, 0]
    optimum = minimize(cost, restored)
    assert cost(restored) < 1.05 * optimum.fun < 0.1 * cost(objective.best()[:, 0])
    assert restored.var() == pytest.approx(optimum.x.var(), rel=0.02)


def test_too_few_frames_are_refused():
    with pytest.raises(AsrmapError, match=r"too little data: 200 frames.*lower --mixtures"):
        fit_mapping([(np.zeros((200, 4)), np.zeros((200, 4)))], mixtures=50)
