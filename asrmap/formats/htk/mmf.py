"""Writing model files, as text or binary."""

import struct
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np

from asrmap.arrays import Floats
from asrmap.errors import AsrmapError
from asrmap.formats.htk.contexts import HmmList
from asrmap.formats.htk.definitions import Native
from asrmap.formats.htk.names import escape
from asrmap.formats.htk.scanner import TAG_CODES
from asrmap.gmm.mixture import MixtureBank
from asrmap.hmm.model import AcousticModel

_FLOOR_SHARE = 0.01  # of the overall variance, as with the customary `HCompV -f 0.01`


class MmfWriter:
    """Renders each structure to bytes. A remembered macro name is used wherever the bytes are still those of its
    first use, so sharing is kept where it holds and is undone where the model has changed.
    """

    def __init__(self, model: AcousticModel, kind: str, *, binary: bool) -> None:
        self.model, self.kind, self.binary = model, kind, binary
        self.native: Native = model.native.get("htk") or Native()
        if self.native.shape != (model.state_count, *(len(bank.components) for bank in model.streams)):
            self.native = replace(self.native, macros={}, durations={}, tied_prefixes={})
        self.full = any(bank.components.is_full for bank in model.streams)
        self.defined: dict[tuple[str, str], bytes] = {}
        self.reserved = set(self.native.macros.values())

    def macros(self) -> bytes:
        """The options, and the variance floors that HERest needs."""
        parts = [self._options()]
        for stream, bank in enumerate(self.model.streams, 1):
            floor = self.native.floors.get(f"varFloor{stream}")
            if floor is None or len(floor) != bank.dimension:
                floor = _FLOOR_SHARE * (bank.components.variances.mean(axis=0) + bank.components.means.var(axis=0))
            parts += [_macro("~v", f"varFloor{stream}"), self._vector("VARIANCE", floor)]
        return b"".join(parts)

    def hmmdefs(self, listing: HmmList, transition_groups: Iterable[Hashable]) -> bytes:
        """HMMs of one transition group share their matrix if it is the same."""
        states = self._states([state for hmm in listing.hmms for state in hmm.states])
        matrices = [self._transitions(hmm.topology.transitions, name) for hmm, name in zip(*listing[:2], strict=True)]
        keys = list(zip(transition_groups, matrices, strict=True))
        made = {key: self._new_name(f"T_{n}") for n, (key, uses) in enumerate(Counter(keys).items(), 1) if uses > 1}
        same_hmms = len(listing.hmms) == len(self.native.hmm_names)
        parts = []
        for number, (hmm, name, key) in enumerate(zip(*listing[:2], keys, strict=True)):
            parts += [_macro("~h", name), self._tag("BEGINHMM"), self._tag("NUMSTATES", len(hmm.states) + 2)]
            for step, state in enumerate(hmm.states):
                parts += [self._tag("STATE", step + 2), states[state]]
            macro = self.native.macros.get(("~t", number)) if same_hmms else made.get(key)
            parts += [self._shared("~t", macro, key[1]), self._duration("hmm", number) * same_hmms, self._tag("ENDHMM")]
        return b"".join([self._options(), *(_macro(*key) + body for key, body in self.defined.items()), *parts])

    def _options(self) -> bytes:
        widths = [bank.dimension for bank in self.model.streams]
        parts = [b"~o\n"]
        if self.native.set_id:
            parts += [self._tag("HMMSETID"), f" {escape(self.native.set_id)}\n".encode()]
        parts += [
            self._tag("STREAMINFO", len(widths), *widths),
            self._tag("VECSIZE", sum(widths)).removesuffix(b"" if self.binary else b"\n"),
        ]
        parts += [f"<{self.native.duration_kind}><{self.kind}><{'FULLC' if self.full else 'DIAGC'}>\n".encode()]
        return b"".join(parts)

    def _states(self, uses: list[int]) -> list[bytes]:
        """Each state's body or macro. Those are left in their HMMs whose numbers come out the same on reading."""
        model, counts, first_inline = self.model, Counter(uses), self.model.state_count
        for state in reversed(uses):
            if state == first_inline - 1 and counts[state] == 1 and ("~s", state) not in self.native.macros:
                first_inline = state
        tied = all(map(_is_tied, model.streams))
        streams = [self._mixtures(stream, bank, tied) for stream, bank in enumerate(model.streams)]
        sizes = np.stack([bank.sizes for bank in model.streams], axis=1).tolist()
        states = []
        for state in range(model.state_count):
            parts = [self._tag("NUMMIXES", *sizes[state])] if max(sizes[state]) > 1 else []
            if model.stream_weights is not None:
                weights = self._vector("SWEIGHTS", model.stream_weights[state])
                parts.append(self._shared("~w", self.native.macros.get(("~w", state)), weights))
            for number, mixtures in enumerate(streams, 1):
                parts += [self._tag("STREAM", number) * (len(streams) > 1), mixtures[state]]
            name = self.native.macros.get(("~s", state)) or self._new_name(f"state_{state}")
            body = b"".join([*parts, self._duration("state", state)])
            states.append(self._shared("~s", name if state < first_inline else None, body))
        return states

    def _mixtures(self, stream: int, bank: MixtureBank, tied: bool) -> list[bytes]:
        weights = bank.components.weights
        if not (abs(bank.totals(weights) - 1) <= 0.01).all():
            raise AsrmapError("HTK needs the mixture weights of every state to add up to 1, and some here do not")
        if tied:
            prefix = self.native.tied_prefixes.get(stream) or f"TM_{stream + 1}_"
            self._gaussians(stream, bank.take(np.array([0])), [f"{prefix}{n + 1}" for n in range(bank.sizes[0])])
            head = self._tag("TMIX") + f' "{escape(prefix)}"'.encode() + b"\n" * (not self.binary)
            return [head + self._floats(row) for row in weights.reshape(len(bank), -1)]
        names: list[str | None] = [self.native.macros.get(("~m", stream, n)) for n in range(len(weights))]
        if bank.shared is not None:
            _, first, group, uses = np.unique(bank.shared, return_index=True, return_inverse=True, return_counts=True)
            made = [names[n] or self._new_name(f"gaussian_{stream + 1}_{n}") for n in first.tolist()]
            names = [made[g] if uses[g] > 1 else name for g, name in zip(group.tolist(), names, strict=True)]
        bodies = self._gaussians(stream, bank, names)
        for span in map(bank.span, np.flatnonzero(bank.sizes > 1).tolist()):
            for number, place in enumerate(range(span.start, span.stop), 1):
                bodies[place] = self._tag("MIXTURE", number, value=weights[place]) + bodies[place]
        return [b"".join(bodies[bank.span(state)]) for state in range(len(bank))]

    def _gaussians(self, stream: int, bank: MixtureBank, names: Iterable[str | None]) -> list[bytes]:
        components, size = bank.components.as_full() if self.full else bank.components, bank.dimension
        constants = size * np.log(2 * np.pi) + components.log_determinants
        spreads = np.linalg.inv(components.covariances) if self.full else components.covariances
        bodies, remembered = [], self.native.macros.get
        for number, (mean, spread, name) in enumerate(zip(components.means, spreads, names, strict=True)):
            if self.full:
                macro, body = (
                    "~i",
                    self._tag("INVCOVAR", size) + b"".join(self._floats(spread[n, n:]) for n in range(size)),
                )
            else:
                macro, body = "~v", self._vector("VARIANCE", spread)
            parts = [
                self._shared("~u", remembered(("~u", stream, number)), self._vector("MEAN", mean)),
                self._shared(macro, remembered(("~v", stream, number)), body),
                self._tag("GCONST", value=constants[number]),
            ]
            bodies.append(self._shared("~m", name, b"".join(parts)))
        return bodies

    def _transitions(self, matrix: Floats, name: str) -> bytes:
        if not (abs(matrix[:-1].sum(axis=1) - 1) <= 0.01).all():
            raise AsrmapError(f"HTK needs the transitions from each state to add up to 1, and those of {name} do not")
        return self._tag("TRANSP", len(matrix)) + b"".join(map(self._floats, matrix))

    def _duration(self, owner: str, number: int) -> bytes:
        values = self.native.durations.get((owner, number))
        return self._shared("~d", values.macro, self._vector("DURATION", values.numbers)) if values else b""

    def _shared(self, macro: str, name: str | None, body: bytes) -> bytes:
        fits = name and not name.startswith("varFloor") and self.defined.setdefault((macro, name), body) == body
        return _macro(macro, name) if name and fits else body

    def _new_name(self, name: str) -> str:
        return self._new_name(f"{name}_") if name in self.reserved else name

    def _vector(self, tag: str, numbers: Floats) -> bytes:
        return self._tag(tag, len(numbers)) + self._floats(numbers)

    def _tag(self, tag: str, *integers: int, value: float | None = None) -> bytes:
        values = () if value is None else (value,)
        if self.binary:
            return struct.pack(f">cB{len(integers)}h{len(values)}f", b":", TAG_CODES[tag], *integers, *values)
        return (f"<{tag}>" + " %d" * len(integers) + " %.8e" * len(values) + "\n").encode() % (*integers, *values)

    def _floats(self, numbers: Floats) -> bytes:
        """In text, the nine digits that keep a single-precision number."""
        return (
            numbers.astype(">f4").tobytes() if self.binary else (b" %.8e" * len(numbers) + b"\n") % (*numbers.tolist(),)
        )


def _macro(macro: str, name: str) -> bytes:
    return f'{macro} "{escape(name)}"\n'.encode()


def _is_tied(bank: MixtureBank) -> bool:
    """Whether all states weigh the same several Gaussians."""
    if bank.shared is None or (bank.sizes != bank.sizes[0]).any() or bank.sizes[0] == 1:
        return False
    rows = bank.shared.reshape(len(bank), -1)
    return bool((rows == rows[0]).all()) and len(set(rows[0].tolist())) == len(rows[0])
