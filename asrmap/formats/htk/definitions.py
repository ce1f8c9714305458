"""What model files define, before it becomes an AcousticModel. A macro is one object that several others hold."""

from dataclasses import dataclass, field
from typing import Any

from asrmap.arrays import Floats


@dataclass(eq=False, slots=True)
class Values:
    """A mean, variance, precision matrix, transition matrix, or vector of stream weights or durations."""

    numbers: Floats
    macro: str | None = None


@dataclass(eq=False, slots=True)
class Gaussian:
    mean: Values
    spread: Values  # variances, or the inverse of a full covariance
    macro: str | None = None


@dataclass(eq=False, slots=True)
class State:
    mixtures: list[tuple[Floats, list[Gaussian]]]  # weights and Gaussians, for each stream
    stream_weights: Values | None
    duration: Values | None
    macro: str | None = None


@dataclass(eq=False, slots=True)
class PhysicalHmm:
    states: list[State]
    transitions: Values
    duration: Values | None


@dataclass
class Definitions:
    """`macros` is by type and name, such as ("~s", "a_2"). `states` are in the order of the files."""

    kind: str | None = None
    vector_size: int = 0
    widths: tuple[int, ...] = ()
    set_id: str | None = None
    duration_kind: str = "NULLD"
    tied_prefixes: dict[int, str] = field(default_factory=dict)
    macros: dict[tuple[str, str], Any] = field(default_factory=dict)
    states: list[State] = field(default_factory=list)
    hmms: dict[str, PhysicalHmm] = field(default_factory=dict)


@dataclass(frozen=True)
class Native:
    """What a model keeps in `native["htk"]`.

    `macros` gives the macro name at a place: ("~s" or "~w", state), ("~t", HMM), or ("~m", "~u" or "~v", stream,
    component). `durations` is by ("state", number) or ("hmm", number). Places count only while `shape` holds.
    """

    kind: str = "USER"
    set_id: str | None = None
    duration_kind: str = "NULLD"
    floors: dict[str, Floats] = field(default_factory=dict)
    shape: tuple[int, ...] = ()  # the number of states, then of components in each stream
    hmm_names: tuple[str, ...] = ()
    tied_prefixes: dict[int, str] = field(default_factory=dict)
    macros: dict[tuple[str | int, ...], str] = field(default_factory=dict)
    durations: dict[tuple[str, int], Values] = field(default_factory=dict)
