"""Pronunciations from a table of letters to phones."""

import unicodedata
from collections.abc import Mapping

from asrmap.phonetics import spelling

START, END = "^", "$"


class LetterRules:
    """Reads a word from left to right, taking the longest run of letters that the table has.

    In the table, `^` before the letters is the start of a word and `$` after them is its end.
    """

    def __init__(self, table: Mapping[str, tuple[str, ...]]) -> None:
        self.dotless_i = any("ı" in letters for letters in table)
        # Where the table has both cases of a letter, they differ in sound, as in many transliterations.
        plain = {spelling.plain(letters): phones for letters, phones in table.items()}
        self.cased = any(plain.get(self._lower(letters), phones) != phones for letters, phones in plain.items())
        self.rules = {self.form(letters): phones for letters, phones in plain.items()}
        self.longest = max(map(len, self.rules))

    def _lower(self, text: str) -> str:
        return spelling.lower(text, dotless_i=self.dotless_i)

    def form(self, word: str) -> str:
        """The spelling under which a word is looked up and listed."""
        return spelling.plain(word) if self.cased else self._lower(spelling.plain(word))

    def words_in(self, token: str) -> list[str]:
        """A token without the punctuation around it. A mark that has a rule, such as `'` for ʔ, is a letter."""
        sounded = "".join(mark for mark in self.rules if len(mark) == 1 and self.rules[mark])
        words = (
            spelling.trim(piece, keep=sounded) for piece in spelling.pieces(self.form(token), keep=sounded + "'-.·")
        )
        return [word for word in words if spelling.trim(word)]

    def spell(self, word: str) -> tuple[tuple[str, ...], set[str]]:
        """The word's phones, and its letters that have no rule. Punctuation without a rule is silent."""
        phones: list[str] = []
        unknown, place = set(), 0
        while place < len(word):
            for stop in range(min(len(word), place + self.longest), place, -1):
                if (found := self._rule(word, place, stop)) is not None:
                    phones += found
                    break
            else:
                letter = word[place]
                if not spelling.is_punctuation(letter) and unicodedata.category(letter) != "Cf":
                    unknown.add(letter)
            place = stop
        return tuple(phones), unknown

    def _rule(self, word: str, start: int, stop: int) -> tuple[str, ...] | None:
        starts, ends = (START, "") if start == 0 else ("",), (END, "") if stop == len(word) else ("",)
        keys = (before + word[start:stop] + after for before in starts for after in ends)
        return next((self.rules[key] for key in keys if key in self.rules), None)
