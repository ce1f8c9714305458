"""Tree growing against a brute-force search on the frames themselves."""

import itertools

import numpy as np
import pytest
from scipy.stats import norm

from asrmap.corpus.workers import parallel
from asrmap.gmm.density import polynomial_terms
from asrmap.hmm.clustering import Events, grow_tree
from asrmap.hmm.flat_tree import FlatTree

UNITS, FRAMES_EACH = 7, 6


def greedy_leaves(contexts, frames, questions, count, min_count):
    def fit(rows):
        values = frames[rows].reshape(-1, frames.shape[2])
        return norm.logpdf(values, values.mean(axis=0), values.std(axis=0)).sum()

    leaves = [np.flatnonzero(contexts[:, 1] % 2 == root) for root in (0, 1)]
    while len(leaves) < count:
        options = []
        for (number, rows), key, question in itertools.product(enumerate(leaves), range(3), questions):
            yes = question[contexts[rows, key]]
            if min(yes.sum(), (~yes).sum()) * FRAMES_EACH >= min_count:
                options.append((fit(rows[yes]) + fit(rows[~yes]) - fit(rows), number, rows[yes], rows[~yes]))
        _, number, *halves = max(options, key=lambda option: option[0])
        leaves[number : number + 1] = halves
    return {tuple(rows) for rows in leaves}


@pytest.mark.parametrize(("seed", "dimension", "min_count", "nj"), [(0, 2, 12, 1), (1, 20, 12, 2), (2, 39, 40, 2)])
def test_each_split_is_the_best_of_all(seed, dimension, min_count, nj):
    rng = np.random.default_rng(seed)
    contexts = np.unique(np.c_[rng.integers(0, UNITS, (150, 3)), np.zeros(150, int)], axis=0)
    means = rng.normal(0, 0.5, (3, UNITS, dimension))[range(3), contexts[:, :3]].sum(axis=1)
    frames = rng.normal(means[:, None], 1, (len(contexts), FRAMES_EACH, dimension))
    questions = rng.random((8, UNITS)) < 0.5
    events = Events(contexts, np.array([polynomial_terms(own).sum(axis=0) for own in frames]))
    with parallel(nj):
        roots = [[unit % 2] for unit in range(UNITS)]
        tree, states = grow_tree(events, roots, questions, max_states=8, min_count=min_count)
    found = {tuple(np.flatnonzero(states == state)) for state in range(8)}
    assert found == greedy_leaves(contexts, frames, questions, 8, min_count)
    answers = FlatTree.of(tree, UNITS).answers(contexts[:, :3], np.zeros((UNITS, 1), int))
    assert answers[:, 0].tolist() == states.tolist()
