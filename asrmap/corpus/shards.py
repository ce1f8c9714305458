"""The pieces that a pass's work is cut into. They do not depend on the number of workers, so neither do results."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
Other = TypeVar("Other")

SHARD_UTTERANCES = 200  # at most, so that a shard's features are small


@dataclass(frozen=True, eq=False)
class Shards(Generic[Item]):
    """Each is made from its plan when a worker asks for it, so that few are in memory at once.

    Work that is long, and much of it in Python, is worth `forked` processes in place of threads.
    `identify` gives, from a plan, something small that changes whenever its shard does.
    """

    plans: Sequence[Any]
    make: Callable[[Any], Item] = lambda plan: plan
    forked: bool = False
    identify: Callable[[Any], object] | None = None

    def __len__(self) -> int:
        return len(self.plans)

    def __getitem__(self, number: int) -> Item:
        return self.make(self.plans[number])

    def __iter__(self) -> Iterator[Item]:
        return map(self.make, self.plans)

    def identity(self, number: int) -> object:
        return (self.identify or self.make)(self.plans[number])

    def only(self, numbers: Iterable[int]) -> "Shards[Item]":
        return replace(self, plans=[self.plans[number] for number in numbers])

    def each(self, change: Callable[[Item], Other]) -> "Shards[Other]":
        return Shards(self.plans, lambda plan: change(self.make(plan)), self.forked)


def shard_size(utterances: int) -> int:
    """Each shard has a cost of its own, and each worker needs several: 4 for three minutes, and 14 for an hour."""
    return max(1, min(SHARD_UTTERANCES, utterances // 4, math.isqrt(4 * utterances)))


def packed(groups: Iterable[Sequence[Item]], size: int) -> list[list[Item]]:
    """Whole groups, one after the other, until a shard has `size` items."""
    shards: list[list[Item]] = []
    for group in groups:
        if not shards or len(shards[-1]) >= size:
            shards.append([])
        shards[-1].extend(group)
    return shards
