"""Learning from two speakers' recordings of the same sentences."""

from collections.abc import Sequence

from asrmap.arrays import Floats, Ints
from asrmap.conversion.mapping import Mapping, fit_mapping
from asrmap.conversion.trajectory import with_deltas
from asrmap.signal.dtw import warp

Path = tuple[Ints, Ints]
ROUNDS = 3


def fit_parallel(
    sources: Sequence[Floats], targets: Sequence[Floats], *, mixtures: int | None = None, seed: int = 0
) -> Mapping:
    """Align and fit in turn. Each alignment after the first is of the converted source, which is nearer the target."""
    inputs, outputs = [with_deltas(frames) for frames in sources], [with_deltas(frames) for frames in targets]
    mapping = None
    for _ in range(ROUNDS):
        paths = [align(source, target, mapping) for source, target in zip(sources, targets, strict=True)]
        pairs = [(x[own], y[other]) for x, y, (own, other) in zip(inputs, outputs, paths, strict=True)]
        mapping = fit_mapping(pairs, mixtures=mixtures, seed=seed, start=mapping)
    assert mapping
    return mapping


def align(source: Floats, target: Floats, mapping: Mapping | None = None) -> Path:
    """Warp one sentence to the other, through a mapping between the voices, or else without their means."""
    if mapping:
        return warp(mapping.convert(with_deltas(source)), target)
    return warp(source - source.mean(axis=0), target - target.mean(axis=0))
