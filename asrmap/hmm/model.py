"""The acoustic model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from asrmap.arrays import Floats
from asrmap.errors import AsrmapError
from asrmap.gmm.mixture import MixtureBank
from asrmap.hmm.topology import Hmm
from asrmap.hmm.tying import Tying
from asrmap.hmm.units import NO_UNIT, Units
from asrmap.signal.front_end import FrontEnd


@dataclass(frozen=True, eq=False)
class AcousticModel:
    """HMMs for the phones of a language, with the front end that they were trained on. Immutable.

    The glossary in `asrmap.hmm.units` fixes what phone, unit, step and state mean.

    Attributes:
        streams: A bank for each run of feature columns, in order; mixture s of each belongs to state s.
        stream_weights: (states, streams) exponents, or None for all ones.
        occupancies: How many training frames each state had, if known.
        unadapted: In a speaker-adapted model, the bank for features that have no speaker transform yet.
        grammar_scale: What lexicon and branching log probabilities are multiplied by in alignment, against
            acoustic scores and durations. Kaldi's recipes train with 10, and HTK with 1.
        ipa: The IPA of phones, where the model's files say so.
        native: What only a format knows, under its name (macro names, the order of arcs, metadata), kept so that
            writing the model back loses nothing. Methods do not look at it, so a writer checks that it still fits.
    """

    units: Units
    tying: Tying
    streams: tuple[MixtureBank, ...]
    front_end: FrontEnd
    stream_weights: Floats | None = None
    occupancies: Floats | None = None
    unadapted: MixtureBank | None = None
    grammar_scale: float = 10.0
    ipa: Mapping[str, str] = field(default_factory=dict)
    native: Mapping[str, Any] = field(default_factory=dict)

    @property
    def bank(self) -> MixtureBank:
        """The states' mixtures, for the operations that are defined on one stream."""
        if len(self.streams) > 1:
            raise AsrmapError(f"the model has {len(self.streams)} streams, and this needs a model with one")
        return self.streams[0]

    @property
    def state_count(self) -> int:
        return len(self.streams[0])

    @property
    def gaussian_count(self) -> int:
        return sum(bank.gaussian_count for bank in self.streams)

    @property
    def dimension(self) -> int:
        return sum(bank.dimension for bank in self.streams)

    def hmm(self, unit: int, left: int = NO_UNIT, right: int = NO_UNIT) -> Hmm:
        return self.tying.hmm(left, unit, right)

    def with_bank(self, bank: MixtureBank) -> "AcousticModel":
        return replace(self, streams=(bank,), stream_weights=None, unadapted=None)

    @property
    def speaker_independent(self) -> "AcousticModel":
        return self._unadapted_model or self

    @cached_property
    def _unadapted_model(self) -> "AcousticModel | None":
        return self.with_bank(self.unadapted) if self.unadapted else None
