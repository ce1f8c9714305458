import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from asrmap.gmm.likelihoods import StateScorer
from asrmap.gmm.mixture import MixtureBank
from tests.models import random_mixture


def scipy_log_likelihoods(mixture, frames):
    densities = [
        multivariate_normal(m, c).logpdf(frames) for m, c in zip(mixture.means, mixture.covariances, strict=True)
    ]
    return logsumexp(densities, b=mixture.weights[:, None], axis=0)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("length", [2, 16, 301])
def test_states_score_as_scipy_does(full, length):
    rng = np.random.default_rng(length)
    mixtures = [random_mixture(rng, size, 6, full) for size in (1, 3, 4, 5, 33)]
    mixtures[3].weights[0] = 0
    frames = rng.normal(0, 3, (length, 6))
    scorer = StateScorer([MixtureBank.of(mixtures)])
    expected = np.stack([scipy_log_likelihoods(mixture, frames) for mixture in mixtures], axis=1)
    np.testing.assert_allclose(scorer.log_likelihoods(frames), expected, atol=1e-4)
    np.testing.assert_allclose(scorer.log_likelihoods(frames, np.array([4, 1])), expected[:, [4, 1]], atol=1e-4)


def test_streams_add_up_by_their_weights():
    rng = np.random.default_rng(0)
    first, second = ([random_mixture(rng, size, width) for size in (2, 5)] for width in (3, 2))
    weights, frames = rng.uniform(0.5, 1.5, (2, 2)), rng.normal(size=(20, 5))
    found = StateScorer([MixtureBank.of(first), MixtureBank.of(second)], weights).log_likelihoods(frames)
    for state in range(2):
        parts = scipy_log_likelihoods(first[state], frames[:, :3]), scipy_log_likelihoods(second[state], frames[:, 3:])
        np.testing.assert_allclose(found[:, state], weights[state] @ parts, atol=1e-4)
