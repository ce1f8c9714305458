"""The units that a model has HMMs for.

Glossary, which holds throughout the package:

phone     a symbol of the lexicon, such as `a`
unit      a phone, or in a word-position dependent model a phone at one position (`a_B`). Units are numbered as
          in Kaldi's `phones.txt`; 0 means "none", as the context at the edge of an utterance
step      an emitting place in one HMM, counted from 0 (Kaldi's HMM-state; HTK's state number less 2)
state     an output distribution, numbered from 0 across the model (Kaldi's pdf-id; HTK's tied state)
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

NO_UNIT = 0
WORD_POSITIONS = ("_B", "_E", "_I", "_S")  # begin, end, inside, single
SILENCE = "sil"
SPOKEN_NOISE = "spn"


@dataclass(frozen=True)
class Units:
    """`symbols[n]` names unit n; it is empty for 0 and for numbers that are not in use.

    `silence` is the phone that may come between words, `unknown` the one that stands for a word missing from
    the lexicon, and `non_speech` holds those two with any other pauses and noises.
    """

    symbols: tuple[str, ...]
    silence: str | None = None
    unknown: str | None = None
    non_speech: frozenset[str] = frozenset()

    @staticmethod
    def for_phones(speech: Iterable[str], *, positional: bool = False) -> "Units":
        """Units for a new model: `sil`, `spn`, then the speech phones, in the order of Kaldi's prepare_lang.sh."""
        marks = WORD_POSITIONS if positional else ()
        symbols = [phone + mark for phone in (SILENCE, SPOKEN_NOISE) for mark in ("", *marks)]
        symbols += [phone + mark for phone in speech for mark in marks or ("",)]
        return Units(("", *symbols), SILENCE, SPOKEN_NOISE, frozenset({SILENCE, SPOKEN_NOISE}))

    def __len__(self) -> int:
        return len(self.symbols)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {symbol: number for number, symbol in enumerate(self.symbols) if symbol}

    @cached_property
    def positional(self) -> bool:
        return any(symbol.endswith("_B") and f"{symbol[:-2]}_E" in self.numbers for symbol in self.symbols)

    @cached_property
    def phone_of(self) -> tuple[str, ...]:
        """The phone of each unit."""
        return tuple(
            symbol[:-2] if self.positional and symbol.endswith(WORD_POSITIONS) else symbol for symbol in self.symbols
        )

    @cached_property
    def of_phone(self) -> dict[str, list[int]]:
        """The units of each phone."""
        units: dict[str, list[int]] = {}
        for number in self.numbers.values():
            units.setdefault(self.phone_of[number], []).append(number)
        return units

    @property
    def phones(self) -> list[str]:
        return list(self.of_phone)

    @property
    def speech_phones(self) -> list[str]:
        return [phone for phone in self.of_phone if phone not in self.non_speech]

    def find(self, phone: str, position: str = "") -> int:
        """The unit of a phone at a word position, or its nearest stand-in. KeyError if there is no such phone."""
        numbers = self.numbers
        found = numbers.get(phone + position) if self.positional else None
        return found or numbers.get(phone) or numbers.get(f"{phone}_I") or self.of_phone[phone][0]

    def of_word(self, phones: Sequence[str]) -> list[int]:
        """The units of one pronunciation."""
        positions = ["_S"] if len(phones) == 1 else ["_B", *["_I"] * (len(phones) - 2), "_E"]
        return [self.find(phone, position) for phone, position in zip(phones, positions, strict=True)]
