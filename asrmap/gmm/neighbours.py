"""Nearest neighbours by Euclidean distance, and k-means."""

import numpy as np

from asrmap.arrays import Floats, Ints

BLOCK_DISTANCES = 1 << 21
FRAMES_PER_CLUSTER = 400  # that k-means looks at


def nearest(queries: Floats, candidates: Floats) -> Ints:
    """For each query, the number of the closest candidate."""
    centre = candidates.mean(axis=0)
    centred = (candidates - centre).astype(np.float32)
    halves, step = 0.5 * np.square(centred).sum(axis=1), max(1, BLOCK_DISTANCES // len(candidates))
    found = np.empty(len(queries), np.int64)
    for start in range(0, len(queries), step):
        closeness = (queries[start : start + step] - centre).astype(np.float32) @ centred.T
        closeness -= halves
        found[start : start + step] = closeness.argmax(axis=1)
    return found


def thinned(frames: Floats, most: int) -> Floats:
    """At most `most` of the frames, evenly spaced."""
    return frames if len(frames) <= most else frames[np.arange(most) * len(frames) // most]


def cluster(frames: Floats, count: int, random: np.random.Generator, *, iterations: int = 12) -> tuple[Floats, Ints]:
    """Centres by k-means++ and Lloyd's iterations, and the centre of each frame."""
    sample = thinned(frames, FRAMES_PER_CLUSTER * count).astype(np.float64)
    centres, distances = np.empty((count, frames.shape[1])), np.full(len(sample), np.inf)
    for index in range(count):
        chances = distances + 1e-12 if index else np.ones(len(sample))
        centres[index] = sample[random.choice(len(sample), p=chances / chances.sum())]
        distances = np.minimum(distances, np.square(sample - centres[index]).sum(axis=1))
    for _ in range(iterations):
        labels = nearest(sample, centres)
        for label in np.unique(labels):
            centres[label] = sample[labels == label].mean(axis=0)
    return centres, nearest(frames, centres)
