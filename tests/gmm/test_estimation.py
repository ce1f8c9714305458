"""Statistics, updates, transforms and changes of size."""

import itertools

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from asrmap.gmm.mixture import Mixture, MixtureBank
from asrmap.gmm.posteriors import accumulate_aligned, component_shares
from asrmap.gmm.sizing import allot, merge, moments, select, split
from asrmap.gmm.statistics import Priors, update_bank
from asrmap.gmm.transforms import fmllr_statistics, mllt_statistics, regressed_means, shifted_means, with_ones
from tests.models import random_mixture


def sampled(rng, bank, count):
    states = rng.integers(len(bank), size=count)
    picks = np.array([bank.offsets[s] + rng.choice(len(bank[s]), p=bank[s].weights) for s in states])
    gaussians = bank.components
    return gaussians.means[picks] + rng.normal(size=(count, bank.dimension)) * np.sqrt(
        gaussians.variances[picks]
    ), states


def singles(rng, count=30, dimension=3):
    return MixtureBank.of([random_mixture(rng, 1, dimension) for _ in range(count)])


@pytest.mark.parametrize("full", [False, True])
def test_statistics_equal_scipy_posteriors(full):
    rng = np.random.default_rng(0)
    bank = MixtureBank.of([random_mixture(rng, size, 3, full, spread=0.5) for size in (2, 4, 1)])
    frames, states = rng.normal(size=(200, 3)), rng.integers(2, size=200)
    found, gaussians = accumulate_aligned(bank, frames, states), bank.components
    pairs = zip(gaussians.means, gaussians.covariances, strict=True)
    joint = np.stack([multivariate_normal(*pair).pdf(frames) for pair in pairs], axis=1) * gaussians.weights
    joint *= bank.owners == states[:, None]
    posteriors = joint / joint.sum(axis=1, keepdims=True)
    squares = np.einsum("tk,ti,tj->kij" if full else "tk,ti,ti->ki", posteriors, frames, frames)
    np.testing.assert_allclose(found.sums, posteriors.T @ frames, atol=0.02)
    np.testing.assert_allclose(found.squares, squares, atol=0.05)
    assert found.log_likelihood == pytest.approx(np.log(joint.sum(axis=1)).sum(), abs=0.02)


def test_map_is_the_weighted_mean_and_an_unseen_state_stays():
    rng = np.random.default_rng(1)
    bank, frames = singles(rng, 2), rng.normal(5, 0.01, (30, 3))
    statistics = accumulate_aligned(bank, frames, np.zeros(30, int))
    new = update_bank(bank, statistics, Priors(means=10, variances=np.inf), floor=0.1)
    np.testing.assert_allclose(new[0].means[0], (frames.sum(axis=0) + 10 * bank[0].means[0]) / 40, atol=1e-5)
    assert (new.components.covariances == bank.components.covariances).all()
    trained = update_bank(bank, statistics, Priors(), floor=0.1)
    assert (trained[0].covariances == 0.1).all()
    assert (trained[1].means == bank[1].means).all() and (trained[1].covariances == bank[1].covariances).all()


def test_a_planted_shift_and_regression_are_recovered():
    rng = np.random.default_rng(2)
    bank, matrix = singles(rng), np.eye(3, 4) + rng.normal(0, 0.2, (3, 4))
    everything = np.zeros(30, int)
    for estimate, moved in (
        (shifted_means, bank.components.means + matrix[:, 3]),
        (regressed_means, with_ones(bank.components.means) @ matrix.T),
    ):
        statistics = accumulate_aligned(bank, *sampled(rng, bank.with_components(means=moved), 6000))
        np.testing.assert_allclose(estimate(bank.components, statistics, everything, 1.0), moved, atol=0.15)
        np.testing.assert_allclose(
            estimate(bank.components, statistics, everything, 1e9), bank.components.means, atol=1e-3
        )


def test_fmllr_is_the_optimum_that_scipy_finds():
    rng = np.random.default_rng(3)
    bank = singles(rng)
    frames, states = sampled(rng, bank, 500)
    frames, gaussians = with_ones(frames) @ (np.eye(3, 4) + rng.normal(0, 0.2, (3, 4))).T, bank.components

    def loss(values):
        matrix = values.reshape(3, 4)
        errors = np.square(with_ones(frames) @ matrix.T - gaussians.means[states]) / gaussians.covariances[states]
        return errors.sum() / 1000 - np.linalg.slogdet(matrix[:, :3])[1]

    statistics = fmllr_statistics(gaussians, component_shares(bank, frames, states), frames)
    np.testing.assert_allclose(
        statistics.best_transform(sweeps=50).ravel(), minimize(loss, np.eye(3, 4).ravel()).x, atol=1e-3
    )
    np.testing.assert_allclose(statistics.best_transform(1e8), np.eye(3, 4), atol=0.01)


def test_mllt_undoes_a_rotation():
    rng = np.random.default_rng(4)
    bank = singles(rng, 10)
    bank = bank.with_components(covariances=bank.components.covariances * [1, 5, 25])
    frames, states = sampled(rng, bank, 5000)
    rotation = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    frames = frames @ rotation.T
    for _ in range(8):
        bank = update_bank(bank, accumulate_aligned(bank, frames, states), Priors(), floor=1e-3)
        step = mllt_statistics(bank.components, component_shares(bank, frames, states), frames).best_transform()
        frames, rotation = frames @ step.T, step @ rotation
    directions = np.abs(rotation * np.sqrt([1, 5, 25]))
    assert (directions.max(axis=1) / np.linalg.norm(directions, axis=1) > 0.98).all()


def merged_by_brute_force(mixture, size):
    parts = [mixture.take([n]) for n in range(len(mixture))]

    def join(pair):
        union = Mixture.union(pair)
        single = moments(MixtureBank.of([union.normalised()]))
        return Mixture(union.weights.sum(keepdims=True), single.means, single.covariances)

    def cost(one):
        return one.weights[0] * one.log_determinants[0]

    while len(parts) > size:
        pair = min(itertools.combinations(parts, 2), key=lambda two: cost(join(two)) - cost(two[0]) - cost(two[1]))
        parts = [part for part in parts if part not in pair] + [join(pair)]
    return Mixture.union(parts)


@pytest.mark.parametrize("seed", range(4))
def test_merging_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    bank = MixtureBank.of([random_mixture(rng, size, 3) for size in (9, 2, 12)])
    sizes = np.array([3, 4, 1 + seed])
    for found, mixture, size in zip(merge(bank, sizes), bank, sizes, strict=True):
        expected = merged_by_brute_force(mixture, size)
        for name in "weights", "means", "covariances":
            np.testing.assert_allclose(
                getattr(found, name)[np.argsort(found.weights)], getattr(expected, name)[np.argsort(expected.weights)]
            )


def test_selection_splitting_and_budgets():
    rng = np.random.default_rng(5)
    bank = MixtureBank.of([random_mixture(rng, size, 3) for size in (5, 2, 1)])
    assert (select(bank, 2)[0].means == bank[0].heaviest(2).means).all()
    grown = split(bank, np.array([7, 9, 1]), rng)
    assert grown.sizes.tolist() == [7, 4, 1]
    np.testing.assert_allclose(moments(grown).means, moments(bank).means)
    assert allot(30, np.array([16.0, 1, 0, 256]), 1, np.array([99, 99, 99, 8])).tolist() == [14, 7, 1, 8]
