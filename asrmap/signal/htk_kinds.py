"""HTK's names for kinds of feature vector, such as MFCC_0_D_A."""

from typing import NamedTuple

TICKS = 10_000_000  # HTK's units of time in a second
BASE_KINDS = (
    *("WAVEFORM", "LPC", "LPREFC", "LPCEPSTRA", "LPDELCEP", "IREFC"),
    *("MFCC", "FBANK", "MELSPEC", "USER", "DISCRETE", "PLP"),
)
QUALIFIERS = "ENDACZK0VT"  # in the order of their bits in a file's header, from bit 6
_WRITTEN_ORDER = "E0DATNZCKV"


class ParameterKind(NamedTuple):
    """A base kind and its qualifiers: energy (E), C0 (0), derivatives (D, A, T), no static energy (N), zero mean (Z),
    and in files compression (C), a checksum (K) and VQ indices (V).
    """

    base: str
    qualifiers: frozenset[str]

    @staticmethod
    def parse(name: str) -> "ParameterKind":
        base, *qualifiers = name.upper().split("_")
        if base not in BASE_KINDS or not set(qualifiers) <= set(QUALIFIERS):
            raise ValueError(f"{name} is not one of HTK's parameter kinds, such as MFCC_0_D_A")
        return ParameterKind(base, frozenset(qualifiers))

    @staticmethod
    def from_code(code: int) -> "ParameterKind":
        return ParameterKind(BASE_KINDS[code & 63], frozenset(q for n, q in enumerate(QUALIFIERS) if code & 64 << n))

    @property
    def code(self) -> int:
        return BASE_KINDS.index(self.base) + sum(64 << QUALIFIERS.index(letter) for letter in self.qualifiers)

    def __str__(self) -> str:
        return "_".join([self.base, *sorted(self.qualifiers, key=_WRITTEN_ORDER.index)])

    def has(self, letters: str) -> int:
        """How many of these qualifiers it has."""
        return len(self.qualifiers.intersection(letters))

    def in_memory(self) -> "ParameterKind":
        """Without the qualifiers that only say how a file is stored."""
        return ParameterKind(self.base, self.qualifiers - {"C", "K"})

    def stream_columns(self, widths: tuple[int, ...]) -> list[int] | None:
        """The order in which streams take the columns, where HTK's standard split gives energies the last stream."""
        blocks, dropped = 1 + self.has("DAT"), self.has("N")
        if self.has("E0") != 1 or len(widths) < 2 or widths[-1] != blocks - dropped:
            return None
        size = (sum(widths) + dropped) // blocks
        if len(widths) > 2 and widths[:-1] != (size - 1,) * blocks:
            return None
        energies = [block * size - 1 - dropped for block in range(1 + dropped, blocks + 1)]
        return [column for column in range(sum(widths)) if column not in energies] + energies
