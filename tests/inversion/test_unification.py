from itertools import islice

import numpy as np

from asrmap.gmm.conditional import Regression, marginal
from asrmap.gmm.em import initial_mixture
from asrmap.gmm.neighbours import nearest
from asrmap.inversion.unification import ThreeBlocks, em_steps
from asrmap.phonetics.phone_classes import phone_classes
from tests.conversion.planted import draw, planted_mixture

Y, X, A = slice(3), slice(3, 7), slice(7, 9)
TRUTH = ThreeBlocks(
    planted_mixture(3, 3), (Regression.of(planted_mixture(3, 7, 1), 3), Regression.of(planted_mixture(3, 5, 2), 3))
)


def test_em_recovers_blocks_that_are_never_seen_together_and_never_loses_likelihood():
    joint = TRUTH.joint()
    sets = draw(joint, 20000, seed=1)[:, :7], draw(joint, 20000, seed=2)[:, [0, 1, 2, 7, 8]]
    branches = tuple(Regression.of(initial_mixture(frames, 1).take(np.zeros(3, int)), 3) for frames in sets)
    start = ThreeBlocks(initial_mixture(sets[0][:, Y], 3), branches)
    models, likelihoods = zip(*islice(em_steps(start, sets, prior_per_dimension=0), 15), strict=True)
    assert np.diff(likelihoods).min() > -0.1 and likelihoods[-1] > likelihoods[0] + 1000
    found = models[-1].joint()
    found = found.take(nearest(joint.means, found.means))
    np.testing.assert_allclose(found.weights, joint.weights, atol=0.02)
    np.testing.assert_allclose(found.means, joint.means, atol=0.1)
    np.testing.assert_allclose(found.covariances, joint.covariances, atol=0.15)
    assert np.abs(joint.covariances[:, X, A]).max() > 0.3


def test_the_mapping_is_equations_8_to_10_with_the_missing_factor():
    spread, inverse = TRUTH.joint().covariances, np.linalg.inv
    slopes = spread[:, A, Y] @ inverse(spread[:, Y, Y]) @ spread[:, Y, X] @ inverse(spread[:, X, X])
    mapping = TRUTH.mapping()
    regression = Regression.of(mapping.mixture, mapping.input_size)
    np.testing.assert_allclose(regression.slopes, slopes, atol=1e-9)
    np.testing.assert_allclose(regression.covariances, spread[:, A, A] - slopes @ spread[:, X, X] @ slopes.mT)
    np.testing.assert_allclose(marginal(mapping.mixture, slice(4)).means, TRUTH.joint().means[:, X])


def test_phone_classes_in_each_alphabet():
    expected = ["silence", "velar stop", "alveolar stop", "fricative", "nasal", "vowel"]
    for phones in ("breath k t dh ng @@", "sp G T DH NG AH0", "# k t D N V", "sil ɡ tʰ ð ŋ ɛ"):
        assert phone_classes([np.array(phones.split())])[0].tolist() == expected
