"""Accent conversion driven by a native's articulation (Aryal and Gutierrez-Osuna, sections 3.1 and 3.3)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from asrmap.arrays import Floats
from asrmap.conversion.accent import train_accent
from asrmap.conversion.mapping import Mapping, fit_mapping
from asrmap.conversion.trajectory import with_deltas
from asrmap.conversion.voice import PAUSE_FRAMES, Pitch, VoiceModel, articulatory_inputs
from asrmap.errors import AsrmapError
from asrmap.phonetics.phone_classes import SILENCE, phone_classes
from asrmap.signal.articulation import Articulation, Layout
from asrmap.signal.vocoder import Speech

LEAST_PHONES = 5


def train_articulatory(
    sources: Sequence[Speech],
    targets: Sequence[Speech],
    rate: int,
    movements: tuple[Sequence[Articulation], Sequence[Articulation]],
    layout: Layout,
    *,
    mixtures: int | None = None,
    seed: int = 0,
) -> VoiceModel:
    """The target's forward map from articulation to cepstra, and the way from the source's mouth into it."""
    model = VoiceModel.between("articulatory", rate, sources, targets)
    ours, theirs = map(phone_centroids, movements)
    if len(phones := sorted(ours.keys() & theirs.keys())) < LEAST_PHONES:
        raise AsrmapError(f"the speakers' labels have {len(phones)} phones in common; label both in one phone set")
    points = [np.array([side[phone] for phone in phones]).reshape(len(phones), -1, 2) for side in (ours, theirs)]
    pellets = np.array(
        [procrustes(points[0][:, sensor], points[1][:, sensor]) for sensor in range(len(layout.sensors))]
    )
    mapping = _forward_map(targets, movements[1], model.target_pitch, mixtures, seed)
    return replace(model.with_mapping(mapping, targets), layout=layout, pellets=pellets)


def train_equivalent(
    sources: Sequence[Speech],
    targets: Sequence[Speech],
    rate: int,
    movements: Sequence[Articulation],
    layout: Layout,
    *,
    mixtures: int | None = None,
    seed: int = 0,
) -> VoiceModel:
    """A map from the source's articulation to what the acoustic method makes of the source's speech."""
    acoustic = train_accent(sources, targets, rate, mixtures=mixtures, seed=seed)
    converted = [acoustic.convert(speech) for speech in sources]
    mapping = _forward_map(converted, movements, acoustic.target_pitch, mixtures, seed, heard=sources)
    return replace(acoustic.with_mapping(mapping, targets), method="equivalent", layout=layout)


def phone_centroids(utterances: Sequence[Articulation]) -> dict[str, Floats]:
    """The mean positions in each phone, without regard to stress marks."""
    positions = np.concatenate([item.positions[item.measured] for item in utterances])
    phones = np.concatenate([item.phones[item.measured] for item in utterances if item.phones is not None])
    spoken = phone_classes([phones])[0] != SILENCE
    phones = np.array([phone.rstrip("012") or phone for phone in phones.tolist()])
    return {phone: positions[phones == phone].mean(axis=0) for phone in np.unique(phones[spoken]).tolist()}


def procrustes(source: Floats, target: Floats) -> Floats:
    """The (3, 2) map of (x, y, 1) that takes points nearest to others by a rotation or reflection, scale and shift."""
    centred = source - source.mean(axis=0)
    left, strengths, right = np.linalg.svd(centred.T @ (target - target.mean(axis=0)))
    linear = left @ right * strengths.sum() / max(np.square(centred).sum(), 1e-12)
    return np.vstack([linear, target.mean(axis=0) - source.mean(axis=0) @ linear])


def _forward_map(
    sounds: Sequence[Speech],
    movements: Sequence[Articulation],
    pitch: Pitch,
    mixtures: int | None,
    seed: int,
    heard: Sequence[Speech] | None = None,
) -> Mapping:
    """`heard` gives the energy of the inputs, where that is not the energy of `sounds`."""
    pairs = []
    for sound, original, movement in zip(sounds, heard or sounds, movements, strict=True):
        kept = np.arange(len(sound.f0))[original.span(PAUSE_FRAMES)]
        kept = kept[movement.measured[kept]]
        inputs = articulatory_inputs(replace(original, f0=sound.f0), movement, pitch)
        pairs.append((inputs[kept], with_deltas(sound.shape)[kept]))
    return fit_mapping(pairs, mixtures=mixtures, seed=seed)
