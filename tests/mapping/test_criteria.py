import itertools

import networkx as nx
import numpy as np
import pytest

from asrmap.mapping.confusion import Confusion
from asrmap.mapping.criteria import Choice, choose, exclusive_assignment
from asrmap.mapping.inventory import TARGET, Place


def confusion_of(counts, distances=None):
    counts = np.array(counts, float)
    targets = [Place(TARGET, f"x{n}", 0, 1, True) for n in range(len(counts))]
    sources = [Place("s", f"y{n}", 0, 1, True) for n in range(counts.shape[1])]
    distances = np.zeros(counts.shape) if distances is None else np.array(distances, float)
    return Confusion("state", targets, sources, counts, counts, distances)


def best(confusion, criterion, **options):
    return choose(confusion, Choice(criterion, 1, **options)).weights.argmax(axis=1).tolist()


def test_the_three_criteria_differ_as_they_should():
    confusion = confusion_of([[500, 450, 0], [9000, 0, 100]])
    assert best(confusion, "1") == [0, 0]
    assert best(confusion, "2") == [1, 0]
    assert best(confusion, "3") == [1, 0]
    assert best(confusion_of([[700, 600], [650, 100]]), "3") == [1, 0]  # a greedy choice keeps 800, not 1250


def test_a_rare_source_does_not_win_criterion_2_by_chance():
    assert best(confusion_of([[80, 1], [40, 0]]), "2") == [0, 0]


def test_n_best_weights_follow_the_counts():
    weights = choose(confusion_of([[6000, 3000, 1000, 500]]), Choice("1", 3)).weights
    np.testing.assert_allclose(weights, [[0.6, 0.3, 0.1, 0]], atol=1e-3)


def test_phonology_constrains_and_fills_in():
    confusion = confusion_of([[900, 100], [0, 0]], [[1.5, 0.1], [0.9, 0.2]])
    assert best(confusion, "1") == [1, 1]
    assert best(confusion, "1", max_distance=2) == [0, 1]


def test_a_target_with_no_source_left_falls_back_and_is_marked():
    mapping = choose(confusion_of([[90], [50]]), Choice("3", 2))
    assert mapping.weights.tolist() == [[1], [1]]
    assert mapping.unserved.tolist() == [False, True]


def test_probabilities():
    confusion = confusion_of([[6, 2], [0, 2]])
    assert confusion.joint.tolist() == [[0.6, 0.2], [0, 0.2]]
    assert confusion.given_target.tolist() == [[0.75, 0.25], [0, 1]]
    assert confusion.given_source.tolist() == [[1, 0.5], [0, 0.5]]


@pytest.mark.parametrize("seed", range(40))
def test_exclusive_assignment_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    rows, columns, n_best = rng.integers(1, 5), rng.integers(1, 6), rng.integers(1, 4)
    counts = (rng.integers(0, 20, (rows, columns)) * (rng.random((rows, columns)) < 0.6)).astype(float)

    def merit(assigned):
        return assigned.any(axis=1).sum(), counts[assigned].sum()

    every = (np.arange(rows)[:, None] == owners for owners in itertools.product(range(-1, rows), repeat=columns))
    found = exclusive_assignment(counts, n_best)
    assert found.sum(axis=0).max() <= 1 and found.sum(axis=1).max() <= n_best
    assert merit(found) == max(merit(one & (counts > 0)) for one in every if one.sum(axis=1).max() <= n_best)


def test_exclusive_assignment_equals_networkx_matching():
    rng = np.random.default_rng(0)
    counts = (rng.integers(1, 99, (30, 40)) * (rng.random((30, 40)) < 0.1)).astype(float)
    graph = nx.Graph([(("x", x), ("y", y), {"weight": counts[x, y]}) for x, y in np.argwhere(counts)])
    expected = sum(graph.edges[edge]["weight"] for edge in nx.max_weight_matching(graph, maxcardinality=True))
    assert counts[exclusive_assignment(counts, 1)].sum() == expected
