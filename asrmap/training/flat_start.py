"""A first model and a first alignment, from nothing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from asrmap.arrays import Floats, Ints
from asrmap.gmm.mixture import Mixture, MixtureBank
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.network import PAUSE
from asrmap.hmm.path import Path
from asrmap.hmm.topology import Hmm, Topology
from asrmap.hmm.tying import TreeTying
from asrmap.hmm.units import Units
from asrmap.signal.front_end import FrontEnd
from asrmap.training.alignment import retie
from asrmap.training.speech import Speech
from asrmap.training.spoken import Shard

Topologies = tuple[Topology | None, ...]


def default_topologies(units: Units) -> Topologies:
    """Kaldi's: three steps for speech, and five for the rest."""
    speech, silence = Topology.left_to_right(), Topology.silence()
    return tuple((silence if phone in units.non_speech else speech) if phone else None for phone in units.phone_of)


def phone_roots(units: Units, topologies: Topologies) -> list[list[int]]:
    """For each unit, a number for each class of its steps. The units of one phone share them."""
    numbers: dict[tuple[str, int], int] = {}
    return [
        [numbers.setdefault((phone, n), len(numbers)) for n in range(max(topology.classes) + 1)] if topology else []
        for phone, topology in zip(units.phone_of, topologies, strict=True)
    ]


def monophone_tying(units: Units, topologies: Topologies) -> TreeTying:
    hmms = [
        Hmm(one, tuple(row)) if one else None
        for one, row in zip(topologies, phone_roots(units, topologies), strict=True)
    ]
    return replace(TreeTying.monophone(hmms), topologies=topologies)


def flat_model(units: Units, topologies: Topologies, front_end: FrontEnd, speech: Speech) -> AcousticModel:
    """Monophones in which every state is one Gaussian of all the speech."""
    frames = np.vstack([item.features(front_end) for item in speech.shards[0]]).astype(np.float64)
    everything = Mixture(np.ones(1), frames.mean(axis=0)[None], np.maximum(frames.var(axis=0), 1e-6)[None])
    count = max(root for row in phone_roots(units, topologies) for root in row) + 1
    return AcousticModel(units, monophone_tying(units, topologies), (MixtureBank.of([everything] * count),), front_end)


def even_path(units: Sequence[int], edges: Ints, topologies: Topologies) -> Path:
    """A path that shares each unit's frames equally among its steps. Its states are still to be filled in."""
    lasting = np.diff(edges) > 0
    kept, edges = np.array(units)[lasting], np.r_[edges[:-1][lasting], edges[-1]]
    lengths = np.diff(edges)
    sizes = np.array([len(topologies[unit] or ()) for unit in kept])
    places = (np.arange(edges[-1]) - np.repeat(edges[:-1], lengths) + 0.5) / np.repeat(lengths, lengths)
    steps = (places * np.repeat(sizes, lengths)).astype(np.int32)
    return Path(np.zeros_like(steps), steps, np.zeros(len(steps)), edges, kept, np.full(len(kept), PAUSE), 0.0)


def align_evenly(model: AcousticModel, shard: Shard) -> Shard:
    """Give the quiet ends of each utterance to silence, and equal parts of the rest to its phones."""
    assert isinstance(model.tying, TreeTying)
    units, aligned = model.units, []
    for item in shard:
        spoken = [unit for word in item.variants for unit in units.of_word(word[0].phones)]
        first, end = _loud_span(item.frames) if units.silence else (0, len(item.frames))
        if end - first < 3 * len(spoken):
            first, end = 0, len(item.frames)
        edges = np.r_[0, np.linspace(first, end, len(spoken) + 1).astype(int), len(item.frames)]
        pause = units.find(units.silence) if units.silence else spoken[0]
        path = even_path([pause, *spoken, pause], edges, model.tying.topologies)
        aligned.append(replace(item, path=path if end - first >= len(spoken) else None))
    return retie(model, aligned)


def _loud_span(frames: Floats) -> tuple[int, int]:
    """Where speech starts and ends. Which column is energy is not known, so the main direction of change serves."""
    centred = frames - frames.mean(axis=0)
    level = np.convolve(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1], np.ones(15) / 15, "full")[7:-7]
    level *= -np.sign(np.median(np.r_[level[:15], level[-15:]]))
    loud = np.flatnonzero(level >= np.percentile(level, [10, 90]).mean())
    return int(loud[0]), int(loud[-1]) + 1
