"""A corpus that is analysed once, for many passes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np

from asrmap.corpus.corpus import Corpus, Failure
from asrmap.corpus.passes import map_shards
from asrmap.corpus.shards import Shards, packed, shard_size
from asrmap.corpus.shelf import Shelf
from asrmap.corpus.splitting import corpus_shards
from asrmap.errors import AsrmapError
from asrmap.hmm.path import Path
from asrmap.signal.front_end import FrontEnd
from asrmap.training.shelved import Kept, PackedPaths, identity, paths_of, taken, with_paths
from asrmap.training.spoken import Shard, Spoken, load_shard, shard_work, unaligned
from asrmap.training.transcripts import Transcripts

FORKED_SHARDS = 24  # about three hours; shorter passes do not repay the start of processes


@dataclass(frozen=True, eq=False)
class Speech:
    """Beyond an hour or so, its frames and paths wait in temporary files, so memory does not grow with them."""

    groups: list[list[Kept]]
    unreadable: tuple[Failure, ...] = ()

    @staticmethod
    def load(corpus: Corpus, transcripts: Transcripts | None, front_end: FrontEnd) -> "Speech":
        failures = list(corpus.failures)

        def items() -> Iterator[Spoken]:
            work = shard_work(corpus_shards(corpus, front_end, spoken=transcripts is not None), transcripts)
            for shard, failed in map_shards(partial(load_shard, front_end), work):
                failures.extend(failed)
                yield from shard

        return replace(Speech.of(items()), unreadable=tuple(failures))

    @staticmethod
    def of(items: Iterable[Spoken]) -> "Speech":
        """The utterances, without any paths that they have."""
        shelf = Shelf()
        kept = [Kept.of(item, shelf) for item in items]
        return Speech(packed(([one] for one in kept), shard_size(len(kept))))

    def __iter__(self) -> Iterator[Spoken]:
        return chain.from_iterable(self.shards)

    def __len__(self) -> int:
        return len(self._kept)

    @property
    def shards(self) -> Shards[Shard]:
        return Shards(self.groups, taken, len(self.groups) >= FORKED_SHARDS, identity)

    def aligned_shards(self) -> Shards[Shard]:
        numbers = [number for number, group in enumerate(self.groups) if any(one.paths for one in group)]
        if not numbers:
            raise AsrmapError("no utterance could be aligned; check that the transcripts belong to the audio")
        return self.shards.only(numbers)

    def changed(self, function: Callable[[Any], Shard], work: Shards[Any] | None = None) -> "Speech":
        """With the paths and transforms that the function gives to each shard, or to the `work` made of each."""
        shelf, results = Shelf(), map_shards(partial(_paths_from, function), self.shards if work is None else work)
        return replace(self, groups=[with_paths(*pair, shelf) for pair in zip(self.groups, results, strict=True)])

    def by_speaker(self) -> "Speech":
        """The same speech, with no speaker in two shards."""
        speakers: dict[str, list[Kept]] = {}
        for one in self._kept:
            speakers.setdefault(one.rest.speaker, []).append(one)
        return replace(self, groups=packed(speakers.values(), shard_size(len(self))))

    @property
    def minutes(self) -> float:
        return sum(one.rest.duration for one in self._kept) / 60

    @property
    def paths(self) -> Iterator[Path]:
        return filter(None, paths_of(self._kept))

    @property
    def failures(self) -> list[Failure]:
        return [*self.unreadable, *unaligned(one.rest for one in self._kept if not one.paths)]

    @cached_property
    def log_likelihood(self) -> float:
        """For one frame, on average, along the paths."""
        total, frames = np.sum([(path.log_likelihoods.sum(dtype=float), len(path)) for path in self.paths], axis=0)
        return float(total / frames)

    @cached_property
    def _kept(self) -> list[Kept]:
        return [one for group in self.groups for one in group]


def _paths_from(function: Callable[[Any], Shard], work: Any) -> PackedPaths:
    return PackedPaths.of(function(work))
