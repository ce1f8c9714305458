"""The ways in which a transcript may spell a word otherwise than its lexicon does."""

import re
import unicodedata

_PLAIN = str.maketrans(
    dict.fromkeys("’‘ʼ´`", "'") | dict.fromkeys("‐‑", "-") | dict.fromkeys("\xad\u200b\u200e\u200f\ufeff")
)
_DOTLESS_I = str.maketrans({"I": "ı", "İ": "i"})
_SPOKEN_SIGNS = "#%&@§"  # punctuation to Unicode, but words to a speaker
_ANNOTATION = re.compile(r"(\[[^\s\[\]]+\]|<[^\s<>]+>|\{[^\s{}]+\})\W*")


def plain(word: str) -> str:
    """Composed accents, straight apostrophes and hyphens, and no invisible characters."""
    return word if word.isascii() and "`" not in word else unicodedata.normalize("NFC", word.translate(_PLAIN))


def lower(word: str, *, dotless_i: bool = False) -> str:
    """Lower case; with `dotless_i`, as in Turkish, where the capital of ı is I."""
    return (word.translate(_DOTLESS_I) if dotless_i else word.replace("İ", "i")).lower()


def fold(word: str) -> str:
    """What all spellings of a word have in common."""
    return lower(plain(word)).casefold()


def is_punctuation(character: str) -> bool:
    return unicodedata.category(character)[0] == "P" and character not in _SPOKEN_SIGNS


def annotation(token: str) -> str | None:
    """The token if it is a note such as `[laughter]` or `<unk>`, whose brackets are part of it."""
    found = _ANNOTATION.fullmatch(token)
    return found[1] if found else None


def trim(token: str, *, keep: str = "") -> str:
    """Without the punctuation at either end, but for the characters of `keep`."""
    return token.strip("".join(mark for mark in set(token) if is_punctuation(mark) and mark not in keep))


def pieces(token: str, *, keep: str = "") -> list[str]:
    """The parts between punctuation marks."""
    return "".join(" " if is_punctuation(mark) and mark not in keep else mark for mark in token).split()
