import numpy as np
import pytest
from scipy.spatial.distance import cdist

from asrmap.signal import dtw
from asrmap.signal.front_end import apply_transform
from asrmap.signal.pca import principal_components


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (1, 6), (7, 1), (12, 30), (25, 25), (40, 9)])
def test_the_path_has_the_least_cost(rows, columns):
    random = np.random.default_rng(rows)
    first, second = random.normal(size=(rows, 3)), random.normal(size=(columns, 3))
    distances, costs = cdist(first, second), np.full((rows + 1, columns + 1), np.inf)
    costs[0, 0] = 0
    for i, j in np.ndindex(rows, columns):
        costs[i + 1, j + 1] = distances[i, j] + min(costs[i, j], costs[i + 1, j], costs[i, j + 1])
    path = np.transpose(dtw.warp(first, second))
    assert path[0].tolist() == [0, 0] and path[-1].tolist() == [rows - 1, columns - 1]
    assert {tuple(step) for step in np.diff(path, axis=0)} <= {(0, 1), (1, 0), (1, 1)}
    assert distances[tuple(path.T)].sum() == pytest.approx(costs[-1, -1])


def test_a_narrow_band_undoes_a_change_of_tempo(monkeypatch):
    monkeypatch.setattr(dtw, "REACH", 20)
    random = np.random.default_rng(0)
    frames = random.normal(size=(300, 4))
    slowed = np.repeat(frames, random.integers(1, 4, 300), axis=0)
    np.testing.assert_allclose(dtw.retimed(slowed, *dtw.warp(slowed, frames)), frames)


def test_principal_components_match_the_singular_vectors():
    frames = np.random.default_rng(0).normal(3, 1, (500, 6)) @ np.random.default_rng(1).normal(size=(6, 6))
    left, strengths, _ = np.linalg.svd(frames - frames.mean(axis=0), full_matrices=False)
    found = apply_transform(principal_components(np.split(frames, 5), 3), frames)
    np.testing.assert_allclose(np.abs(found), np.abs(left * strengths)[:, :3], atol=1e-4)
