"""What the voice and invert commands have in common: going through folders of takes."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from asrmap.commands.inputs import check_share
from asrmap.corpus.corpus import Failure
from asrmap.corpus.passes import map_shards
from asrmap.corpus.shards import Shards
from asrmap.corpus.workers import parallel
from asrmap.errors import AsrmapError, InputError, UtteranceError, some
from asrmap.formats.analysis_cache import cached_analysis
from asrmap.formats.ema.channels import EmaOptions
from asrmap.formats.output import write_failures
from asrmap.formats.takes import Take
from asrmap.signal.articulation import Articulation, Layout, Track
from asrmap.signal.vocoder import FRAME_PERIOD, RATES, Speech

logger = logging.getLogger(__name__)
Result = TypeVar("Result")


@dataclass
class Batch:
    """Does a job for each take. Those that fail are listed, and more than `max_failed` of them are an error."""

    max_failed: float
    failures: list[Failure] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_share(self.max_failed)

    def each(self, job: Callable[[str, Take], Result], takes: Mapping[str, Take]) -> dict[str, Result]:
        return dict(self.results(job, takes))

    def results(
        self, job: Callable[[str, Take], Result], takes: Mapping[str, Take], *, forked: bool = False
    ) -> Iterator[tuple[str, Result]]:
        """One at a time. A job must write nothing itself, as a resumed run does not call it again."""
        failed, shards = [], Shards[tuple[str, Take]](list(takes.items()), forked=forked)
        for name, result in zip(takes, map_shards(partial(_tried, job), shards), strict=True):
            if isinstance(result, Failure):
                failed.append(result)
            else:
                yield name, result
        done = len(takes) - len(failed)
        if len(failed) > self.max_failed * len(takes) or not done:
            reasons = some((failure.reason for failure in failed), 3)
            remedy = ". Mend them, or raise --max-failed" if done else ""
            raise AsrmapError(f"{len(failed)} of {len(takes)} recordings cannot be used: {reasons}{remedy}")
        for failure in failed:
            logger.warning("Left out %s", failure.reason)
        self.failures += failed

    def analyse(self, takes: Mapping[str, Take], rate: int, nj: int | None) -> dict[str, Speech]:
        with parallel(nj):
            return dict(self.results(partial(_analysed, rate), takes, forked=True))

    def list_in(self, folder: Path) -> None:
        if self.failures:
            write_failures(folder / "failed.tsv", self.failures)

    @property
    def summary(self) -> str:
        return f"; {len(self.failures)} left out" if self.failures else ""


def common_rate(*speakers: Mapping[str, Take], resample: bool) -> int:
    """The rate at which to analyse: 16 kHz, or 8 kHz if some recording has less than that."""
    examples: dict[int, Path] = {}
    for takes in speakers:
        for name, take in takes.items():
            if not isinstance(rate := _tried(lambda _, take: take.rate(), (name, take)), Failure):
                examples.setdefault(rate, take.audio)
    if len(examples) > 1 and not resample:
        found = some(f"{path} has {rate} Hz" for rate, path in examples.items())
        raise AsrmapError(f"mismatched sample rates: {found}; give --resample to use the band that they share")
    return RATES[1] if min(examples, default=RATES[1]) >= RATES[1] else RATES[0]


def track_beside(take: Take, speech: Speech, options: EmaOptions) -> Track:
    return take.track(options, len(speech.f0) * FRAME_PERIOD)


def articulation_beside(take: Take, speech: Speech, track: Track, layout: Layout) -> Articulation:
    if not (phones := take.phones()):
        raise UtteranceError("has no phone labels (.lab or .TextGrid), from which nasality is taken")
    return layout.sample(track, np.arange(len(speech.f0)) * FRAME_PERIOD, phones)


def split_names(names: str | None) -> list[str]:
    return (names or "").replace(",", " ").split()


def _analysed(rate: int, _: str, take: Take) -> Speech:
    return cached_analysis(take.samples(rate), rate)


def _tried(job: Callable[[str, Take], Result], item: tuple[str, Take]) -> Result | Failure:
    """The job's result for one take, or why it has none."""
    try:
        return job(*item)
    except InputError as error:
        return Failure(item[0], str(error))
    except UtteranceError as error:
        return Failure(item[0], f"{item[1].audio}: {error}")
