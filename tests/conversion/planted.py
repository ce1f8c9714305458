"""Synthetic mixtures and speech with known answers."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from asrmap.gmm.mixture import Mixture
from asrmap.signal.articulation import Articulation
from asrmap.signal.vocoder import FILTERS, Speech, to_cepstra

PHONES = np.array(["a", "i", "u", "e", "o", "m", "s", "l"])
FORMANTS = np.array(
    [
        [750, 1200, 2500],
        [280, 2250, 2900],
        [310, 800, 2300],
        [450, 1950, 2600],
        [480, 900, 2450],
        [250, 1100, 2100],
        [1500, 3800, 4800],
        [380, 1450, 2750],
    ]
)


def planted_mixture(count, dimension, seed=0):
    random = np.random.default_rng(seed)
    roots = random.normal(0, dimension**-0.5, (count, dimension, dimension))
    covariances = roots @ roots.mT + 0.3 * np.eye(dimension)
    return Mixture(random.dirichlet([8] * count), random.normal(0, 4, (count, dimension)), covariances)


def draw(mixture, count, seed=1):
    random = np.random.default_rng(seed)
    labels = random.choice(len(mixture), count, p=mixture.weights)
    noise = random.normal(size=(count, mixture.dimension, 1))
    return mixture.means[labels] + (np.linalg.cholesky(mixture.covariances)[labels] @ noise)[:, :, 0]


def utterance(sentence, *, scale=1.0, pitch=100.0, timing=0):
    """Three gliding formants, multiplied by `scale`, and two sensors that follow them."""
    random = np.random.default_rng([sentence, timing])
    phones = np.repeat(np.random.default_rng(sentence).integers(len(PHONES), size=14), random.integers(14, 26, 14))
    formants = gaussian_filter1d(FORMANTS[phones].astype(float), 3, axis=0)
    distances = np.linspace(0, 8000, 129) / scale - formants[:, :, None]
    envelope = 0.02 + (1 / (1 + np.square(distances / 120))).sum(axis=1)
    cepstra = to_cepstra(envelope, 16000) + random.normal(0, 0.005, (len(phones), FILTERS))
    positions = np.log(formants)[:, [0, 1, 1, 2]] * 10 + random.normal(0, 0.02, (len(phones), 4))
    f0 = pitch * np.exp(0.1 * np.sin(np.arange(len(phones)) / 20))
    return Speech(f0, cepstra), Articulation(positions, np.ones(len(phones), bool), PHONES[phones])
