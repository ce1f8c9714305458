"""One spelling for each IPA phone, and its parts."""

import re
import unicodedata
from functools import cache

from asrmap.phonetics.chart import CONSONANTS, FRICATIVE_MANNERS, VOWEL_OF_GLIDE, VOWELS

LONG, HALF_LONG, RHOTIC = "ː", "ˑ", "˞"
NASAL, SYLLABIC, NON_SYLLABIC, VOICELESS, RAISED = "\u0303", "\u0329", "\u032f", "\u0325", "\u031d"
STRESSES = "ˈˌ"
TONES = "˥˦˧˨˩¹²³⁴⁵⁶⁷⁸⁹⁰0123456789ꜛꜜ↑↓↗↘\u0300\u0301\u0302\u0304\u030b\u030c\u030f\u1dc4\u1dc5\u1dc8"

_TYPED = {
    "g": "ɡ", ":": LONG, "?": "ʔ", "ε": "ɛ", "ǝ": "ə", "ә": "ə", "γ": "ɣ", "α": "ɑ", "φ": "ɸ", "ɩ": "ɪ", "ı": "ɯ",
    "ɷ": "ʊ", "ᵻ": "ɨ", "ᵿ": "ʉ", "ɿ": "ɨ", "ʅ": "ɨ", "ł": "ɫ", "ʦ": "ts", "ʣ": "dz", "ʧ": "tʃ", "ʤ": "dʒ", "ʨ": "tɕ",
    "ʥ": "dʑ", "ɚ": "ə˞", "ɝ": "ɜ˞", "~": NASAL, "\u030a": VOICELESS, "\u030d": SYLLABIC, "\u0311": NON_SYLLABIC,
    "ʱ": "ʰ", "’": "ʼ",
}  # fmt: skip
_IGNORED = STRESSES + TONES + "\u0361\u035c‿\u200d"  # with the tie bars
_ESPEAK_MARKS = '+`"^#-.[_'  # left after a letter where espeak-ng has no IPA for a variant
_SPELLING = str.maketrans(_TYPED | dict.fromkeys(_IGNORED, ""))
_ALONE = {"ʲ": "j", "ʷ": "w", "ʰ": "h", "ˀ": "ʔ", "ˤ": "ʕ", "ⁿ": "n"}
_BEFORE = {"ⁿ": "n", "ᵐ": "m", "ᵑ": "ŋ", "ᶮ": "ɲ", "ᶯ": "ɳ", "ᶬ": "ɱ", "ˀ": "ʔ", "ʰ": "h"}
_MARKS = "\u0300-\u036fʰʲʷˠˤˀʼⁿˡᶣᵊᵝᶿˢ˭ːˑ˞"
_SEGMENT = re.compile(f"[^{_MARKS}][{_MARKS}]*")
# What one phone may be made of: Vowels, Glides, Nasals, other Consonants. ʔ goes with the glides.
_SHAPE = re.compile("G?V{1,3}[GNC]{0,2}|N?[GNC]{1,2}|[NC]{2}G")


def _decomposed(text: str) -> str:
    return unicodedata.normalize("NFD", text).replace("c\u0327", "ç")


def segments(ipa: str) -> list[str]:
    """The letters of a phone, each with its diacritics: `aɪ` is a and ɪ, `tʃ` is t and ʃ, `aː` is one."""
    return [_joined(part) for part in split(ipa)]


def split(ipa: str) -> list[str]:
    """As `segments`, but each starts with a letter of the chart: `ɚ` is `ə˞`."""
    return _SEGMENT.findall(_decomposed(ipa).translate(_SPELLING))


def _joined(text: str) -> str:
    return text.replace("ə˞", "ɚ").replace("ɜ˞", "ɝ")


@cache
def normalise(phone: str) -> str | None:
    """The phone in one fixed spelling with no stress, tone or tie bar, or None if it is not one phone of the IPA."""
    text = _decomposed(phone).lstrip("'").translate(_SPELLING).replace("'", "ʲ")
    text = text[:1] + "".join(mark for mark in text[1:] if mark not in _ESPEAK_MARKS)
    text = _ALONE.get(text) or _BEFORE.get(text[:1], text[:1]) + text[1:]
    parts = _SEGMENT.findall(text)
    if "".join(parts) != text or not all(part[0] in VOWELS or part[0] in CONSONANTS for part in parts):
        return None
    if len(parts) > 1 and parts[-1] == "h" and CONSONANTS.get(parts[-2][0], ("",))[0] in ("stop", "sibilant"):
        parts[-2:] = [parts[-2] + "ʰ"]
    parts = _without_doubling(parts)
    if not _SHAPE.fullmatch("".join(_shape(part[0]) for part in parts)):
        return None
    return _joined("".join(part[0] + _in_order(part[1:]) for part in parts))


def _without_doubling(parts: list[str]) -> list[str]:
    """Length is written with a mark: `ss`, `ttʃ` and `tʃtʃ` are `sː` and `tʃː`."""
    half = len(parts) // 2
    if half and parts[:half] == parts[half:]:
        return [*parts[: half - 1], parts[-1] + LONG]
    if len(parts) == 3 and parts[0][0] in CONSONANTS and parts[0] != parts[2] and parts[1] in (parts[0], parts[2]):
        return [parts[0], parts[2] + LONG]
    return parts


def _in_order(marks: str) -> str:
    return "".join(
        sorted(set(marks), key=lambda mark: (mark != RHOTIC, not unicodedata.combining(mark), mark == LONG, mark))
    )


def _shape(letter: str) -> str:
    if letter in VOWELS:
        return "V"
    return "G" if letter in (*VOWEL_OF_GLIDE, "ʔ") else "N" if CONSONANTS[letter].manner == "nasal" else "C"


def is_affricate(parts: list[str]) -> bool:
    """Whether these segments are a stop and then a fricative."""
    manners = [CONSONANTS[part[0]].manner if part[0] in CONSONANTS else "vowel" for part in parts]
    return len(parts) == 2 and manners[0] == "stop" and manners[1] in FRICATIVE_MANNERS


def tone(phone: str) -> str:
    """The phone's tone letters, accents or digits."""
    return "".join(mark for mark in _decomposed(phone) if mark in TONES)
