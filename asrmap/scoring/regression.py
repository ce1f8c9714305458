"""A small regularised regression onto a bounded scale: linear, plus one hidden layer."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats
from asrmap.threads import on_threads

TOP = 10.0  # of the scale
ITERATIONS = 80


class Settings(NamedTuple):
    """`members` networks of `hidden` units are averaged. The penalties weigh against the summed cross entropy."""

    hidden: int
    members: int
    linear_penalty: float
    hidden_penalty: float


@dataclass(frozen=True, eq=False)
class Regressor:
    """`TOP * sigmoid(z @ linear + tanh(z @ hidden) @ output)`, where z is the scaled input with a 1 appended.

    Inputs are first clipped to the range that training saw, so that nothing is extrapolated.
    """

    low: Floats
    high: Floats
    centre: Floats
    scale: Floats
    linear: Floats
    hidden: Floats
    output: Floats

    def predict(self, inputs: Floats) -> Floats:
        scaled = _scaled(inputs, self.low, self.high, self.centre, self.scale)
        return TOP * _sigmoid(scaled @ self.linear + np.tanh(scaled @ self.hidden) @ self.output)

    @staticmethod
    def fit(inputs: Floats, targets: Floats, weights: Floats, settings: Settings) -> "Regressor":
        """Targets run from 0 to TOP. Rows whose target is NaN are left out."""
        known = ~np.isnan(targets)
        inputs, shares, weights = inputs[known], (targets[known] / TOP).astype(np.float32), weights[known]
        centre = np.average(inputs, axis=0, weights=weights)
        scale = np.sqrt(np.average(np.square(inputs - centre), axis=0, weights=weights)) + 1e-6
        low, high = np.quantile(inputs, [0.001, 0.999], axis=0)
        scaled = _scaled(inputs, low, high, centre, scale).astype(np.float32)
        fit_one = partial(_fit_one, scaled, shares, weights.astype(np.float32), settings)
        members = on_threads(fit_one, range(settings.members))
        linear, hidden, output = zip(*members, strict=True)
        averaged = np.mean(linear, axis=0), np.hstack(hidden), np.concatenate(output) / len(members)
        return Regressor(low, high, centre, scale, *averaged)


def _fit_one(inputs: Floats, shares: Floats, weights: Floats, settings: Settings, seed: int) -> list[Floats]:
    from scipy.optimize import minimize

    width, size = inputs.shape[1], settings.hidden
    penalties = np.repeat([settings.linear_penalty, 0.0, settings.hidden_penalty], [width - 1, 1, (width + 1) * size])

    def unpacked(parameters: Floats) -> list[Floats]:
        linear, hidden, output = np.split(parameters.astype(np.float32), [width, width * (size + 1)])
        return [linear, hidden.reshape(width, size), output]

    def objective(parameters: Floats) -> tuple[float, Floats]:
        linear, hidden, output = unpacked(parameters)
        active = np.tanh(inputs @ hidden)
        logits = inputs @ linear + active @ output
        errors = weights * (_sigmoid(logits) - shares)
        loss = (weights * (np.logaddexp(0, logits) - shares * logits)).sum(dtype=np.float64)
        inner = inputs.T @ ((1 - active * active) * errors[:, None]) * output
        gradient = np.concatenate([errors @ inputs, inner.ravel(), errors @ active]) + penalties * parameters
        return loss + penalties @ np.square(parameters) / 2, gradient

    start = np.random.default_rng(seed).normal(0, width**-0.5, len(penalties))
    start[:width] = 0
    return unpacked(minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": ITERATIONS}).x)


def _scaled(inputs: Floats, low: Floats, high: Floats, centre: Floats, scale: Floats) -> Floats:
    return np.hstack([(inputs.clip(low, high) - centre) / scale, np.ones((len(inputs), 1))])


def _sigmoid(logits: Floats) -> Floats:
    return (1 + np.tanh(logits / 2)) / 2
