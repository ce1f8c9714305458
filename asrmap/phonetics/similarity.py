"""How alike two phones sound, judged from their IPA alone.

The scale of `distances`:

    0            the same phone
    0.03 - 0.15  a diacritic: t and t̪, a and aː, k and kʰ
    0.15 - 0.35  neighbours: i and ɪ, r and ɾ, s and z, s and ʃ, i and j
    0.35 - 1.2   the same kind of sound: p and k, i and a, s and t
    1.2 - 2      nothing in common: m and s, a and t

Counting differing features does not serve: panphon's are the same for r and ɾ, and set ɹ far from both.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats
from asrmap.errors import AsrmapError
from asrmap.phonetics import ipa
from asrmap.phonetics.chart import CONSONANTS, PLACES, VOWEL_OF_GLIDE, VOWELS
from asrmap.phonetics.ipa import segments
from asrmap.phonetics.panphon_tables import FEATURE_NAMES, features

__all__ = ["FEATURE_NAMES", "broad_class", "distances", "features", "nearest", "segments"]

FARTHEST = 2.0

# Each manner's broad class, its sonority, and its distance from the manners above it.
_MANNERS: dict[str, tuple[str, float, list[float]]] = {
    "stop":              ("stop",      0.0, []),
    "implosive":         ("stop",      0.1, [0.1]),
    "click":             ("stop",      0.0, [0.3, 0.4]),
    "affricate":         ("affricate", 0.0, [0.35, 0.45, 0.4]),
    "sibilant":          ("fricative", 0.1, [0.7, 0.8, 0.7, 0.3]),
    "fricative":         ("fricative", 0.2, [0.4, 0.45, 0.6, 0.38, 0.3]),
    "lateral fricative": ("fricative", 0.2, [0.7, 0.8, 0.7, 0.45, 0.25, 0.3]),
    "nasal":             ("nasal",     0.6, [0.75, 0.6, 1.0, 1.0, 1.0, 0.75, 0.9]),
    "trill":             ("liquid",    0.6, [0.7, 0.7, 0.9, 0.8, 0.7, 0.45, 0.7, 0.75]),
    "tap":               ("liquid",    0.6, [0.45, 0.5, 0.9, 0.8, 0.75, 0.5, 0.7, 0.6, 0.15]),
    "lateral":           ("liquid",    0.7, [0.85, 0.8, 1.0, 1.0, 0.9, 0.6, 0.35, 0.55, 0.5, 0.4]),
    "approximant":       ("glide",     0.8, [0.8, 0.8, 1.0, 0.9, 0.8, 0.3, 0.7, 0.7, 0.35, 0.3, 0.4]),
}  # fmt: skip
_MANNER_NAMES = list(_MANNERS)
_BELOW = np.array([row + [0.0] * (len(_MANNERS) - len(row)) for _, _, row in _MANNERS.values()])
_MANNER_DISTANCE = _BELOW + _BELOW.T

# What a mark costs when only one of two sounds has it; any other mark costs _FINE_MARK.
_MARK_COSTS = {"ʰ": 0.1, "ʲ": 0.12, "ʷ": 0.1, "ˠ": 0.08, "ˤ": 0.12, "ʼ": 0.14, ipa.NASAL: 0.15, ipa.RHOTIC: 0.2}
_FINE_MARK = 0.03
_LENGTH, _VOICING, _PALATAL, _SYLLABIC = 0.12, 0.28, 0.1, 0.3
_RHOTICS = "rɾɹɻɽʀʁ"
_BETWEEN_RHOTICS = 0.45  # the r sounds stand for one another wherever they are made
_SLOTS = 6  # a phone's time is shared among its segments in this many equal parts


class _Sound(NamedTuple):
    """A segment or an affricate. `vowel` is NaN for true consonants, and `place` for vowels; glides have both."""

    vowel: tuple[float, ...]
    manner: int
    place: float
    voiced: float
    sonority: float
    syllabic: float
    rhotic: bool
    marks: frozenset[str]


def broad_class(phone: str) -> str:
    """vowel, glide, liquid, nasal, fricative, affricate or stop."""
    parts = _parts(phone)
    if any(part[0] in VOWELS for part in parts):
        return "glide" if len(parts) == 1 and ipa.NON_SYLLABIC in parts[0] else "vowel"
    if ipa.is_affricate(parts[-2:]):
        return "affricate"
    return "liquid" if parts[0][0] in "ɹɻ" else _MANNERS[CONSONANTS[parts[0][0]].manner][0]


def distances(first: Sequence[str], second: Sequence[str]) -> Floats:
    """The distance from each IPA phone of `first` to each of `second`, shape (len(first), len(second))."""
    if not len(first) or not len(second):
        return np.zeros((len(first), len(second)))
    phones = [*first, *second]
    numbers: dict[_Sound, int] = {}
    slots = np.array([[numbers.setdefault(sound, len(numbers)) for sound in _timeline(phone)] for phone in phones])
    lengths = np.array([_length(phone) for phone in phones])
    names = np.array([ipa.normalise(phone) for phone in phones])
    rows, columns = np.s_[: len(first), None], np.s_[None, len(first) :]
    total = _sound_distances(list(numbers))[slots[rows], slots[columns]].mean(axis=2)
    total += _LENGTH * np.abs(lengths[rows] - lengths[columns])
    return np.where(names[rows] == names[columns], 0.0, np.clip(total, _FINE_MARK, FARTHEST))


def nearest(phone: str, candidates: dict[str, str]) -> str:
    """The name of the candidate (name to IPA) that is most like an IPA phone."""
    return list(candidates)[int(distances([phone], list(candidates.values())).argmin())]


def _parts(phone: str) -> list[str]:
    if (known := ipa.normalise(phone)) is None:
        raise AsrmapError(f"{phone} is not an IPA phone; give its IPA with --phone-table")
    return ipa.split(known)


def _length(phone: str) -> float:
    parts = _parts(phone)
    marks = "".join(parts)
    if ipa.LONG in marks:
        return 1.0
    return 0.6 if ipa.HALF_LONG in marks or (len(parts) > 1 and not ipa.is_affricate(parts)) else 0.0


@cache
def _timeline(phone: str) -> tuple[_Sound, ...]:
    """The sound in each slot. A diphthong's first vowel is the longer, and `aj` is `ai`."""
    parts = _parts(phone)
    if ipa.is_affricate(parts[-2:]):
        voicing = "" if CONSONANTS[parts[-2][0]].voiced else ipa.VOICELESS
        release = _sound(parts[-1] + parts[-2][1:] + voicing)
        sounds = [*map(_sound, parts[:-2]), release._replace(manner=_MANNER_NAMES.index("affricate"), sonority=0.0)]
    elif len(parts) > 1 and any(part[0] in VOWELS for part in parts):
        sounds = [_sound(part)._replace(syllabic=1.0) for part in parts]
    else:
        sounds = [_sound(part) for part in parts]
    if len(sounds) == 2 and sounds[0].syllabic:
        sounds.insert(1, sounds[1] if parts[0][0] in VOWEL_OF_GLIDE else sounds[0])
    return tuple(sounds[slot * len(sounds) // _SLOTS] for slot in range(_SLOTS))


def _sound(segment: str) -> _Sound:
    letter, marks = segment[0], set(segment[1:]) - {ipa.LONG, ipa.HALF_LONG}
    vowel = VOWELS.get(VOWEL_OF_GLIDE.get(letter, letter))
    position = (vowel.height, 0.85 * vowel.backness, 0.25 * vowel.rounded) if vowel else (np.nan,) * 3
    if letter in VOWELS:
        syllabic = float(ipa.NON_SYLLABIC not in marks)
        return _Sound(position, 0, np.nan, 1, 1, syllabic, False, frozenset(marks - {ipa.NON_SYLLABIC}))
    manner, place, voiced = CONSONANTS[letter]
    rhotic = letter in _RHOTICS
    if letter == "r" and ipa.RAISED in marks:  # Czech ř is heard as a fricative
        manner, place = "sibilant", PLACES["postalveolar"]
    if letter in "ɹɻ":
        marks.add(ipa.RHOTIC)
    if letter in "wʍ":
        marks |= {"ʷ", "ˠ"}
    if place == PLACES["palatal"] and manner in (
        "stop",
        "nasal",
        "lateral",
    ):  # ɲ is nearly nʲ, and c lies between tʲ and kʲ
        place = 0.8 if manner == "stop" else 0.55
        marks.add("ʲ")
    elif "ʲ" in marks and place >= PLACES["alveolar"]:
        place += float(np.clip(PLACES["palatal"] - place, -_PALATAL, _PALATAL))
    voiced = (voiced and ipa.VOICELESS not in marks) or "\u032c" in marks
    return _Sound(
        position, _MANNER_NAMES.index(manner), place, float(voiced), _MANNERS[manner][1], float(ipa.SYLLABIC in marks),
        rhotic, frozenset(marks - {ipa.VOICELESS, ipa.SYLLABIC}),
    )  # fmt: skip


def _sound_distances(sounds: list[_Sound]) -> Floats:
    def gap(values: Sequence[object]) -> Floats:
        array = np.array(values, dtype=float)
        return np.abs(array[:, None] - array[None])

    vowel, manner, place, voiced, sonority, syllabic, rhotic, marks = zip(*sounds, strict=True)
    as_vowels = np.sqrt((gap(vowel) ** 2).sum(axis=2)) + _SYLLABIC * gap(syllabic)
    as_consonants = _MANNER_DISTANCE[np.ix_(manner, manner)] + 0.75 * gap(place) ** 0.8
    as_consonants = np.where(np.outer(rhotic, rhotic), np.minimum(as_consonants, _BETWEEN_RHOTICS), as_consonants)
    as_consonants += _VOICING * gap(voiced) + 0.4 * _SYLLABIC * gap(syllabic) + 0.1 * gap(rhotic)
    unrelated = 1.0 + 0.7 * gap(sonority) + _SYLLABIC * gap(syllabic)
    total = np.where(np.isnan(as_consonants), np.where(np.isnan(as_vowels), unrelated, as_vowels), as_consonants)
    for mark in sorted(set().union(*marks)):
        costs = _MARK_COSTS.get(mark, _FINE_MARK) * gap([mark in own for own in marks])
        if mark == ipa.RHOTIC:  # between consonants, place and manner have counted it
            costs *= np.isnan(as_consonants)
        elif mark in "ʷˠ":  # against a vowel, rounding and backness have
            costs *= ~np.isnan(as_consonants)
        total += costs
    return total
