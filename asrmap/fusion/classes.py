"""The settings of a fusion, and the class that its substitution probabilities give a phone."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from asrmap.errors import UsageError

PhoneClass = Literal["isolated", "fused", "alternative"]
Clipping = Literal["heaviest", "merge"]

MIN_OCCURRENCES = 5  # fewer say too little to give a phone up


@dataclass(frozen=True)
class Settings:
    """The paper's N, Th_low, Th_high, Miniconf, Maxnum and lambda, with its values. `asrmap.fuse` explains each."""

    candidates: int = 7
    low: float = 0.40
    high: float = 0.75
    miniconf: float | None = None
    maxnum: int = 2
    base_weight: float = 0.5
    max_gaussians: int = 16
    clip: Clipping = "heaviest"
    variants: int = 2

    def __post_init__(self) -> None:
        for name in ("candidates", "maxnum", "max_gaussians", "variants", "low", "high", "miniconf", "base_weight"):
            value, option = getattr(self, name), f"--{name.replace('_', '-')}"
            if name in ("low", "high", "miniconf", "base_weight"):
                if value is not None and not 0 <= value <= 1:
                    raise UsageError(f"{option} is a share from 0 to 1, not {value:g}")
            elif value < 1:
                raise UsageError(f"{option} must be at least 1, not {value}")
        if self.low > self.high:
            raise UsageError(f"--low ({self.low:g}) must not be above --high ({self.high:g})")

    def class_of(self, highest_probability: float) -> PhoneClass:
        if highest_probability < self.low:
            return "isolated"
        return "alternative" if highest_probability > self.high else "fused"

    def clipped(self, probabilities: Mapping[str, float]) -> list[str]:
        """The ranked candidates that ever won, up to the first gap above Miniconf, and at most Maxnum."""
        ranked = [phone for phone, probability in probabilities.items() if probability > 0]
        kept = ranked[:1]
        for better, worse in pairwise(ranked[: self.maxnum]):
            if self.miniconf is not None and probabilities[better] - probabilities[worse] > self.miniconf:
                break
            kept.append(worse)
        return kept


@dataclass(frozen=True)
class Verdict:
    """What becomes of one phone of the other accent.

    Attributes:
        occurrences: How often the speech has it.
        distances: Of its N candidates among the base's phones.
        probabilities: The share of its occurrences that each candidate won, the highest first.
        becomes: The base phones that take its place, with their probabilities in the second alignment, the highest
            first. Empty if it is isolated.
    """

    phone: str
    kind: PhoneClass
    occurrences: int
    distances: dict[str, float]
    probabilities: dict[str, float]
    becomes: dict[str, float]
