"""Mapping one sequence to another through a mixture of their joint density."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from asrmap.arrays import Bools, Floats, Ints
from asrmap.conversion.trajectory import GlobalVariance, Objective, with_deltas
from asrmap.errors import AsrmapError, UsageError
from asrmap.gmm.conditional import Regression, marginal
from asrmap.gmm.density import component_scorer, to_posteriors
from asrmap.gmm.em import initial_mixture, refine
from asrmap.gmm.mixture import Mixture
from asrmap.gmm.statistics import NEGLIGIBLE_POSTERIOR, frames_by_label

Estimate = Literal["best", "em", "mmse"]

PRIOR_FRAMES_PER_DIMENSION = 4.0
FRAMES_PER_COMPONENT = 800
MOST_COMPONENTS = 64  # unless more are asked for
EM_ITERATIONS = 3


@dataclass(frozen=True, eq=False)
class Mapping:
    """A mixture over an input of `input_size` columns, followed by an output and its deltas."""

    mixture: Mixture
    input_size: int
    global_variance: GlobalVariance | None = None

    def convert(self, inputs: Floats, *, estimate: Estimate = "best", speaking: Bools | None = None) -> Floats:
        """The (T, D) output for (T, input_size) inputs.

        Args:
            estimate: `mmse` is each frame's conditional mean. `best` is the most likely trajectory through each
                frame's likeliest component, and `em` that through all components.
            speaking: The frames whose global variance is to be restored, or None to leave it.
        """
        posteriors = self._score_inputs(inputs)
        if estimate == "best":
            objective = self._best_objective(inputs, posteriors.argmax(axis=1))
        else:
            to_posteriors(posteriors)
            frames, components = np.nonzero(posteriors > NEGLIGIBLE_POSTERIOR)
            means, precisions = self._means(inputs, frames, components), self._precisions[components]
            priors, starts = posteriors[frames, components], np.flatnonzero(np.diff(frames, prepend=-1))
            if estimate == "mmse":
                return np.add.reduceat(priors[:, None] * np.split(means, 2, axis=1)[0], starts)
            constants, shares = np.log(priors) + 0.5 * np.log(self._precisions).sum(axis=1)[components], priors
            for remaining in reversed(range(EM_ITERATIONS)):
                weighted = shares[:, None] * precisions
                objective = Objective.of(np.add.reduceat(weighted, starts), np.add.reduceat(weighted * means, starts))
                if remaining:
                    errors = with_deltas(objective.best())[frames] - means
                    scores = np.full(posteriors.shape, -np.inf)
                    scores[frames, components] = constants - 0.5 * np.einsum("nd,nd,nd->n", errors, errors, precisions)
                    to_posteriors(scores)
                    shares = scores[frames, components]
        if speaking is None or self.global_variance is None:
            return objective.best()
        return self.global_variance.restore(objective, objective.best(), speaking)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A worker process gets the fields, and makes its own scorer."""
        return Mapping, (self.mixture, self.input_size, self.global_variance)

    def _best_objective(self, inputs: Floats, components: Ints) -> Objective:
        precisions = self._precisions[components]
        return Objective.of(precisions, precisions * self._means(inputs, np.arange(len(inputs)), components))

    def _means(self, inputs: Floats, frames: Ints, components: Ints) -> Floats:
        """The conditional mean for each pair of a frame and a component."""
        means, regression = np.empty((len(frames), self._precisions.shape[1])), self._regression
        for component, pairs in frames_by_label(components):
            means[pairs] = inputs[frames[pairs]] @ regression.slopes[component].T + regression.offsets[component]
        return means

    @cached_property
    def _score_inputs(self) -> Callable[[Floats], Floats]:
        return component_scorer(marginal(self.mixture, slice(self.input_size)))

    @cached_property
    def _regression(self) -> Regression:
        return Regression.of(self.mixture, self.input_size)

    @cached_property
    def _precisions(self) -> Floats:
        return 1 / np.einsum("kii->ki", self._regression.covariances)


def fit_mapping(
    pairs: Sequence[tuple[Floats, Floats]], *, mixtures: int | None = None, seed: int = 0, start: Mapping | None = None
) -> Mapping:
    """Learn from runs of paired frames: inputs, and outputs with their deltas. `start` is a mapping to go on from."""
    frames = np.concatenate([np.hstack(pair, dtype=np.float32) for pair in pairs])
    mixture = start.mixture if start else initial_mixture(frames, component_count(frames.shape, mixtures), seed=seed)
    mixture = refine(mixture, frames, prior_count=PRIOR_FRAMES_PER_DIMENSION * frames.shape[1])
    return Mapping(mixture, pairs[0][0].shape[1])


def check_options(mixtures: int | None, seed: int) -> None:
    if mixtures is not None and mixtures < 1:
        raise UsageError(f"--mixtures {mixtures}: give 1 or more")
    if seed < 0:
        raise UsageError(f"--seed {seed}: give 0 or more")


def component_count(shape: tuple[int, ...], wanted: int | None) -> int:
    """How many Gaussians to fit to (frames, dimensions) values. Too few frames are an error."""
    frames, dimensions = shape
    count = wanted or min(max(frames // FRAMES_PER_COMPONENT, 1), MOST_COMPONENTS)
    if frames < (needed := dimensions * max(count, 10)):
        remedy = "give more recordings" + (", or lower --mixtures" if count > 10 else "")
        raise AsrmapError(f"too little data: {frames} frames of speech, and {needed} are needed; {remedy}")
    return count
