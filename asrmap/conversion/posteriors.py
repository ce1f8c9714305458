"""What an acoustic model hears in each frame, as a vector by which two speakers' frames can be paired."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from asrmap.arrays import Floats
from asrmap.corpus.passes import map_shards
from asrmap.hmm.forward_backward import forward_backward
from asrmap.hmm.graph import Graph, state_loop
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.search import scorer_of
from asrmap.signal.vocoder import FRAME_PERIOD

ACOUSTIC_SCALE = 0.2
SWITCH_PROBABILITY = 0.5
KEY_SIZE = 192
HALF_WINDOW = 0.0125  # seconds from the start of a recogniser's frame to its centre
BLOCK_FRAMES = 3000


def posterior_keys(model: AcousticModel, recordings: Iterable[Floats], lengths: Sequence[int]) -> list[Floats]:
    """For one speaker's samples, at the model's rate, a vector for each of the vocoder's `lengths` frames.

    The distance between two vectors is close to the Hellinger distance of the frames' state posteriors in a free
    loop of states: they are the posteriors' square roots under a fixed random projection.
    """
    model = model.speaker_independent
    front_end, count = model.front_end, model.state_count
    loop = state_loop(np.arange(count), np.log(SWITCH_PROBABILITY / count))
    projection = np.random.default_rng(0).normal(0, KEY_SIZE**-0.5, (count, KEY_SIZE)).astype(np.float32)
    analysed = front_end.normalise([front_end.known_analysis().compute(samples) for samples in recordings])
    return list(map_shards(partial(_keys, model, loop, projection), zip(analysed, lengths, strict=True)))


def _keys(model: AcousticModel, loop: Graph, projection: Floats, utterance: tuple[Floats, int]) -> Floats:
    (frames, length), scorer = utterance, scorer_of(model)
    features, parts = model.front_end.expand(frames), []
    for start in range(0, len(features), BLOCK_FRAMES):
        posteriors = forward_backward(loop, scorer, features[start : start + BLOCK_FRAMES], ACOUSTIC_SCALE)
        parts.append(np.sqrt(posteriors.probabilities) @ projection)
    found = np.concatenate(parts)
    places = ((np.arange(length) * FRAME_PERIOD - HALF_WINDOW) / model.front_end.frame_period).clip(0, len(found) - 1)
    before, share = places.astype(int), (places % 1)[:, None].astype(np.float32)
    return (1 - share) * found[before] + share * found.take(before + 1, axis=0, mode="clip")
