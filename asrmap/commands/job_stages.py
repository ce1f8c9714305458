"""Passes as numbered stages, whose results outlast a kill."""

import logging
import shutil
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

from asrmap.commands.job_arrays import JobArrays
from asrmap.corpus.passes import Runner
from asrmap.corpus.progress import name_of, with_progress
from asrmap.corpus.shards import Shards
from asrmap.corpus.workers import Work, Workers, current_workers
from asrmap.errors import InputError
from asrmap.formats.record_parts import Unwritable
from asrmap.formats.stages import Stage

logger = logging.getLogger(__name__)

PASSES = Path("stages", "passes")
# Saving waits until a run and its pass have lasted so many seconds, and takes no more than a share of the time.
QUICK_RUN, QUICK_PASS, SAVING_SHARE = 2.0, 0.1, 0.1
QUICK_SUM = 10.0  # each part of a sum is as large as the whole, so parts are saved only after this long
BACKLOG = 8  # results that wait to be saved


@dataclass
class StagedRunner(Runner):
    """`home` gives the folder for `stages/` and `log/`, if there is one. From `first_redone` on, nothing is reused."""

    home: Callable[[], Path | None]
    cluster: JobArrays | Workers | None
    first_redone: int | None
    _number: int = 0
    _started: float = field(default_factory=time.monotonic)
    _saving_time: float = 0.0

    def map(self, function: Work, shards: Shards[Any]) -> Iterator[Any]:
        stage = self._begin(function, shards)
        return self._results(stage, QUICK_PASS) if stage else self._unsaved(function, shards)

    def sum(self, function: Work, shards: Shards[Any]) -> Any:
        if not (stage := self._begin(function, shards)):
            return reduce(add, self._unsaved(function, shards))
        with suppress(Unwritable, InputError):
            if (files := stage.files()) and stage.file(None) in files:
                total = stage.read(None)
                logger.info("%s: kept from an earlier run", _title(stage))
                return total
        started = time.monotonic()
        total = reduce(add, self._results(stage, QUICK_SUM))
        if stage.files() or self._worth_saving(started + QUICK_PASS):
            self._save(stage, None, total)
        return total

    def _begin(self, function: Work, shards: Shards[Any]) -> Stage | None:
        self._number += 1
        if not (home := self.home()):
            return None
        stage = Stage(home / PASSES / str(self._number), function, shards)
        if self.first_redone is not None and self._number >= self.first_redone:
            shutil.rmtree(stage.folder, ignore_errors=True)
        return stage

    def _unsaved(self, function: Work, shards: Shards[Any]) -> Iterator[Any]:
        return with_progress(self._workers.map(function, shards), name_of(function), len(shards))

    @property
    def _workers(self) -> Workers:
        return self.cluster if isinstance(self.cluster, Workers) else current_workers()

    def _results(self, stage: Stage, patience: float) -> Iterator[Any]:
        everything, kept = range(len(stage.shards)), set()
        with suppress(Unwritable):
            files = stage.files()
            kept = {shard for shard in everything if files and stage.file(shard) in files}
        if kept:
            logger.info("%s: %d of %d shards kept from an earlier run", _title(stage), len(kept), len(everything))
        fresh = self._computed(stage, [shard for shard in everything if shard not in kept], patience)
        return with_progress(_merged(stage, kept, fresh), _title(stage), len(everything))

    def _computed(self, stage: Stage, shards: list[int], patience: float) -> Iterator[Any]:
        if isinstance(self.cluster, JobArrays):
            log = stage.folder.parents[len(PASSES.parts)] / "log" / f"{name_of(stage.function)}.{stage.folder.name}"
            try:
                results = self.cluster.submit(stage, shards, log)
            except Unwritable as error:
                logger.warning("%s runs on this machine, as a job file cannot hold %s", _title(stage), error)
            else:
                logger.info("%s: %d shards; logs in %s.*.log", _title(stage), len(shards), log)
                yield from results
                return
        due = time.monotonic() + patience
        unsaved = deque[tuple[int, Any]](maxlen=BACKLOG if patience < QUICK_SUM else 1)
        for shard, result in zip(shards, self._workers.map(stage.function, stage.shards.only(shards)), strict=True):
            unsaved.append((shard, result))
            while unsaved and self._worth_saving(due):
                self._save(stage, *unsaved.popleft())
            yield result

    def _worth_saving(self, due: float) -> bool:
        now = time.monotonic()
        age = now - self._started
        return age >= QUICK_RUN and now >= due and self._saving_time < SAVING_SHARE * age

    def _save(self, stage: Stage, shard: int | None, result: Any) -> None:
        started = time.monotonic()
        with suppress(Unwritable, OSError):  # what is not saved is merely done again after a kill
            stage.write(shard, result)
        self._saving_time += time.monotonic() - started


def _merged(stage: Stage, kept: set[int], fresh: Iterator[Any]) -> Iterator[Any]:
    for shard in range(len(stage.shards)):
        yield _kept(stage, shard) if shard in kept else next(fresh)
    next(fresh, None)  # which lets its workers end


def _kept(stage: Stage, shard: int) -> Any:
    try:
        return stage.read(shard)
    except InputError:  # damaged, as by a power cut
        return next(current_workers().map(stage.function, stage.shards.only([shard])))


def _title(stage: Stage) -> str:
    return f"Stage {stage.folder.name} ({name_of(stage.function)})"
