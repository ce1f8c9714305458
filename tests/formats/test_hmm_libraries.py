"""Exchange with hmmlearn and pomegranate: each library's own score equals that of the model's HMM."""

import importlib.util

import numpy as np
import pytest
from hmmlearn.hmm import GMMHMM, GaussianHMM
from scipy.stats import multivariate_normal

from asrmap.errors import AsrmapError, UsageError
from asrmap.formats.hmmlearn import end_frame, from_hmmlearn, to_hmmlearn
from asrmap.formats.htk.model import read_htk_model, write_htk_model
from asrmap.formats.htk.parameters import read_parameters
from asrmap.formats.pomegranate import from_pomegranate, to_pomegranate
from tests.conftest import missing

CASES = [
    ("rewritten/macros.mmf", "T", {}),
    ("rewritten/fullcov.mmf", "sil", {}),
    ("fase-es", "a", {}),
    ("voxforge-en", "ih", {"left": "w", "right": "l"}),
]


def score(model, phone, frames, left=None, right=None):
    """The forward algorithm, on SciPy's densities."""
    topology, states = model.hmm(*(model.units.numbers.get(name, 0) for name in (phone, left, right)))
    densities = []
    for mixture in (model.bank[state].normalised().as_full() for state in states):
        parts = [
            multivariate_normal(*one).logpdf(frames) for one in zip(mixture.means, mixture.covariances, strict=True)
        ]
        densities.append(np.logaddexp.reduce(np.log(mixture.weights)[:, None] + parts))
    with np.errstate(divide="ignore"):
        moves = np.log(topology.transitions)
    ahead = moves[0]
    for row in np.transpose(densities):
        ahead = np.logaddexp.reduce((ahead[1:-1] + row)[:, None] + moves[1:-1])
    return ahead[-1]


def frames_for(shared, model):
    stem = shared / "htk/expected/features"
    if model.dimension == 25:
        return np.loadtxt(stem / "bdl_a0005.mfcc_0_d_n_z.txt")[10:30]
    return read_parameters(stem / "bdl_a0005.mfcc_0_d_a.htk").frames[10:30].astype(float)


@pytest.fixture
def torch():
    if not importlib.util.find_spec("pomegranate"):
        missing("needs pomegranate")
    return importlib.import_module("torch")


@pytest.mark.parametrize(("name", "phone", "context"), [*CASES, ("rewritten/macros.mmf", "sp", {})])
def test_to_hmmlearn_and_back(shared, name, phone, context):
    model = read_htk_model(shared / "htk" / name)
    frames = frames_for(shared, model)
    hmm, expected = to_hmmlearn(model, phone, **context), score(model, phone, frames, **context)
    assert hmm.score(np.vstack([frames, end_frame(model.dimension)])) == pytest.approx(expected, abs=1e-4)
    assert score(from_hmmlearn({"x": hmm}), "x", frames) == pytest.approx(expected, abs=1e-4)
    plain = to_hmmlearn(model, phone, end_state=False, **context)
    assert plain.n_components == hmm.n_components - 1
    assert plain.score(frames) > expected


@pytest.mark.parametrize("covariance", ["diag", "full", "tied", "spherical"])
@pytest.mark.parametrize("make", [GaussianHMM, lambda count, **options: GMMHMM(count, 2, **options)])
def test_from_hmmlearn_through_htk(tmp_path, make, covariance):
    frames = np.random.default_rng(0).normal(size=(200, 3))
    hmm = make(2, covariance_type=covariance, n_iter=2, random_state=0).fit(frames)
    write_htk_model(from_hmmlearn({"x": hmm}, exit_probability=0.2), tmp_path)
    expected = hmm.score(frames[:20]) + 19 * np.log(0.8) + np.log(0.2)
    assert score(read_htk_model(tmp_path), "x", frames[:20]) == pytest.approx(expected, abs=1e-5)


def test_wrong_calls_are_named(shared):
    with pytest.raises(UsageError, match="fitted"):
        from_hmmlearn({"x": GMMHMM()})
    with pytest.raises(UsageError, match="no phone 'q'"):
        to_hmmlearn(read_htk_model(shared / "htk/ldc-bpcsad"), "q")
    with pytest.raises(AsrmapError, match="3 streams"):
        to_hmmlearn(read_htk_model(shared / "htk/rewritten/streams.mmf"), "T")


@pytest.mark.parametrize(("name", "phone", "context"), CASES)
def test_to_pomegranate_and_back(shared, torch, name, phone, context):
    model = read_htk_model(shared / "htk" / name)
    frames = frames_for(shared, model)
    hmm, expected = to_pomegranate(model, phone, **context), score(model, phone, frames, **context)
    assert hmm.log_probability(torch.tensor(frames[None]).float()).item() == pytest.approx(expected, rel=1e-5)
    assert score(from_pomegranate({"x": hmm}), "x", frames) == pytest.approx(expected, rel=1e-5)


def test_from_a_sparse_pomegranate_hmm(torch):
    from pomegranate.distributions import Normal
    from pomegranate.hmm import SparseHMM

    a, b = Normal([0.0, 1.0], [1.0, 2.0], "diag"), Normal([1.0, 0.0], [[1.0, 0.5], [0.5, 1.0]])
    hmm = SparseHMM([a, b], [[a, a, 0.6], [a, b, 0.4], [b, b, 0.7]], starts=[0.9, 0.1], ends=[0.0, 0.3])
    frames = np.random.default_rng(0).normal(size=(9, 2)).astype(np.float32)
    expected = hmm.log_probability(torch.tensor(frames[None])).item()
    assert score(from_pomegranate({"x": hmm}), "x", frames) == pytest.approx(expected, abs=1e-4)


def test_pomegranate_cannot_hold_a_tee(shared, torch):
    with pytest.raises(AsrmapError, match="tee"):
        to_pomegranate(read_htk_model(shared / "htk/sppas-eng"), "sp")
