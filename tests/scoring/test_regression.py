import numpy as np
import pytest

from asrmap.scoring.regression import Regressor, Settings


def test_with_no_hidden_layer_it_finds_a_planted_logistic_curve():
    inputs = np.random.default_rng(0).uniform(-2, 2, (500, 3))
    targets = 10 / (1 + np.exp(-inputs @ [1.0, -0.5, 0.0] - 0.7))
    gappy = np.where(np.arange(500) % 5, targets, np.nan)
    fitted = Regressor.fit(inputs, gappy, np.ones(500), Settings(0, 1, 1e-6, 0))
    assert fitted.predict(inputs) == pytest.approx(targets, abs=0.1)


def test_the_hidden_layer_learns_a_product_and_does_not_extrapolate():
    inputs, unseen = np.random.default_rng(0).uniform(-1, 1, (2, 600, 2))
    fitted = Regressor.fit(inputs, 5 + 4 * inputs.prod(axis=1), np.ones(600), Settings(6, 2, 0.01, 0.01))
    assert np.corrcoef(fitted.predict(unseen), unseen.prod(axis=1))[0, 1] > 0.95
    assert fitted.predict(np.array([[1e6, 1e6]])) == pytest.approx(fitted.predict(np.ones((1, 2))))
