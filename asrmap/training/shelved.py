"""Utterances whose frames and paths wait on shelves, with digests by which a rerun knows them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats, Ints, offsets_of
from asrmap.corpus.shelf import Shelf, Shelved
from asrmap.hmm.path import Path
from asrmap.training.spoken import Shard, Spoken

_BY_FRAME, _BY_SEGMENT = ("states", "steps", "log_likelihoods"), ("units", "tags")


class PackedPaths(NamedTuple):
    """The paths of a shard, end to end, which travel and are saved much faster than one by one."""

    arrays: list[Floats | Ints]
    aligned: list[bool]
    transforms: list[Floats | None]
    digest: str

    @staticmethod
    def of(shard: Shard) -> "PackedPaths":
        paths, transforms = [item.path for item in shard if item.path], [item.transform for item in shard]
        names = (*_BY_FRAME, *_BY_SEGMENT, "edges") if paths else ()
        arrays = [np.concatenate([getattr(path, name) for path in paths]) for name in names]
        arrays.append(np.array([(len(path), len(path.units), path.score) for path in paths], float))
        aligned = [bool(item.path) for item in shard]
        digest = sha256(bytes(aligned))
        for array in (*arrays, *transforms):
            digest.update(b"-" if array is None else array.tobytes())
        return PackedPaths(arrays, aligned, transforms, digest.hexdigest())


def _unpacked(arrays: list[np.ndarray]) -> list[Path]:
    states, steps, likelihoods, units, tags, edges, table = arrays
    frames, segments = (offsets_of(column).tolist() for column in table[:, :2].T.astype(int))
    paths = []
    for n, score in enumerate(table[:, 2].tolist()):
        own, parts = slice(frames[n], frames[n + 1]), slice(segments[n], segments[n + 1])
        bounds = edges[parts.start + n : parts.stop + n + 1]
        paths.append(Path(states[own], steps[own], likelihoods[own], bounds, units[parts], tags[parts], score))
    return paths


class Kept(NamedTuple):
    """`rest` lacks frames and a path. Its path, if it has one, is number `place` among the packed `paths`."""

    rest: Spoken
    frames: Shelved
    digest: str
    paths: Shelved | None = None
    place: int = 0
    paths_digest: str = ""

    @staticmethod
    def of(item: Spoken, shelf: Shelf) -> "Kept":
        digest = sha256(ascii((item.id, item.speaker, item.duration, item.words, item.variants)).encode())
        digest.update(item.frames.tobytes())
        return Kept(replace(item, frames=item.frames[:0].copy(), path=None), shelf.put(item.frames), digest.hexdigest())


def with_paths(group: Sequence[Kept], packed: PackedPaths, shelf: Shelf) -> list[Kept]:
    shelved, changed, place = shelf.put(*packed.arrays), [], 0
    for one, aligned, transform in zip(group, packed.aligned, packed.transforms, strict=True):
        rest = one.rest if transform is one.rest.transform else replace(one.rest, transform=transform)
        changed.append(Kept(rest, one.frames, one.digest, shelved if aligned else None, place, packed.digest))
        place += aligned
    return changed


def paths_of(group: Iterable[Kept]) -> Iterator[Path | None]:
    opened: dict[int, list[Path]] = {}
    for one in group:
        if one.paths and id(one.paths) not in opened:
            opened = {id(one.paths): _unpacked(one.paths.take())}
        yield opened[id(one.paths)][one.place] if one.paths else None


def taken(group: Sequence[Kept]) -> Shard:
    pairs = zip(group, paths_of(group), strict=True)
    return [replace(one.rest, frames=one.frames.take()[0], path=path) for one, path in pairs]


def identity(group: Sequence[Kept]) -> str:
    return " ".join(f"{one.digest}{one.paths_digest}" for one in group)
