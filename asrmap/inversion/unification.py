"""One mixture over three blocks that are never seen together (Uchida, Saito, Minematsu and Hirose, section 2.5).

y is the model speaker's speech, x another speaker's and a the model speaker's articulation. The frames are either
(y, x) or (y, a). The paper imputes the missing block, which does not keep x and a independent given y and the
component, as its Eq. 6 to 10 assume. So the model here is p(m) p(y | m) p(x | y, m) p(a | y, m), fitted by exact EM.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from asrmap.arrays import Floats
from asrmap.conversion.mapping import PRIOR_FRAMES_PER_DIMENSION, Mapping, component_count
from asrmap.gmm.conditional import Regression, marginal
from asrmap.gmm.em import Regulariser, initial_mixture
from asrmap.gmm.mixture import Mixture
from asrmap.gmm.statistics import Statistics, accumulate

ITERATIONS = 10


@dataclass(frozen=True, eq=False)
class ThreeBlocks:
    """The mixture of y, and the regressions of x and of a on y."""

    shared: Mixture
    branches: tuple[Regression, Regression]

    def joint(self) -> Mixture:
        """The mixture over (y, x, a)."""
        return self.branches[1].extend(self.branches[0].extend(self.shared))

    def mapping(self) -> Mapping:
        """From x to a. Its regression is Eq. 8 to 10, the last with the factor inv(S_xx) that the paper omits."""
        columns = slice(self.shared.dimension, None)
        return Mapping(marginal(self.joint(), columns), self.branches[0].offsets.shape[1])


def unify(reference: Mapping, speech_pairs: Floats, articulated: Floats) -> Mapping:
    """The mapping from x to a, given that from y to a, frames of (y, x), and frames of (y, a)."""
    component_count(speech_pairs.shape, 1)
    size, count = reference.input_size, len(reference.mixture)
    overall = initial_mixture(speech_pairs, 1).take(np.zeros(count, int))
    branches = Regression.of(overall, size), Regression.of(reference.mixture, size)
    start = ThreeBlocks(marginal(reference.mixture, slice(size)), branches)
    steps = em_steps(start, (speech_pairs, articulated), prior_per_dimension=PRIOR_FRAMES_PER_DIMENSION)
    return next(islice(steps, ITERATIONS - 1, None))[0].mapping()


def em_steps(
    model: ThreeBlocks, sets: tuple[Floats, Floats], *, prior_per_dimension: float
) -> Iterator[tuple[ThreeBlocks, float]]:
    """Without end: the next model, and the log likelihood of the one before, which with no prior never falls."""
    size = model.shared.dimension
    starts = [model.shared, *(branch.extend(model.shared) for branch in model.branches)]
    on_shared, *on_sets = (Regulariser.of(start, prior_per_dimension * start.dimension) for start in starts)
    while True:
        pooled, branches = Statistics.zeros(model.shared), []
        for branch, frames, regulariser in zip(model.branches, sets, on_sets, strict=True):
            observed = branch.extend(model.shared)
            found = accumulate(observed, frames)
            branches.append(Regression.of(regulariser.maximise(observed, found), size))
            pooled += replace(found, sums=found.sums[:, :size], squares=found.squares[:, :size, :size])
        model = ThreeBlocks(on_shared.maximise(model.shared, pooled), (branches[0], branches[1]))
        yield model, pooled.log_likelihood
