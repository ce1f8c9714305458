"""From one phone set to another."""

import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache

from asrmap.errors import AsrmapError, some
from asrmap.phonetics import ipa
from asrmap.phonetics.chart import VOWELS
from asrmap.phonetics.lexicon import Lexicon, Pronunciation
from asrmap.phonetics.phone_sets import PhoneSet, identify, is_speech, table_rows, to_ipa, transcribe, without_stress

Respelling = dict[str, tuple[str, ...]]

_SHORT_INVENTORY = 20
_CENTRING = {"ih ax": "ia", "uh ax": "ua", "eh ax": "ea"}  # one phone in BEEP, and two in MFA's dictionaries
_STRESS_DIGITS = {"ˈ": "1", "ˌ": "2", "": "0"}


def stresses(phones: Collection[str]) -> dict[str, str]:
    """The stress mark of each phone that has one."""
    written = transcribe(phones)
    return {phone: mark for phone, letters in written.items() for mark in ipa.STRESSES if mark in letters}


def respelling(
    phones: Collection[str], target: PhoneSet, *, table: Mapping[str, str] | None = None, stress: bool = False
) -> Respelling:
    """How the target set writes each speech phone. Phones that it has no way to write are left out.

    Tones are kept where the set can write them. Stress is kept in CMUdict's phones, and with `stress` in IPA and
    X-SAMPA.
    """
    sounds, marks, written = to_ipa(phones, table), stresses(phones), transcribe(phones) | dict(table or {})
    if target == "cmudict" and identify(phones) == target and not table and all(map(str.isascii, phones)):
        return {phone: (phone.upper(),) for phone in phones}
    found: Respelling = {}
    english = may_be_english(sounds.values())
    for phone, sound in sounds.items():
        if target in ("ipa", "xsampa"):
            letters = (marks.get(phone, "") if stress else "") + sound + ipa.tone(written[phone])
            found[phone] = (unicodedata.normalize("NFC", letters),) if target == "ipa" else _to_xsampa(letters)
        elif names := to_arpabet(sound, target, english=english):
            digit = _STRESS_DIGITS[marks.get(phone, "")] if marks and target == "cmudict" else ""
            digits = [
                digit if place == 0 and (len(names) == 1 or name != "AH0") else digit and "0"
                for place, name in enumerate(names)
            ]
            found[phone] = tuple(map(_with_stress, names, digits))
    return {phone: sequence for phone, sequence in found.items() if sequence}


def in_phone_set(
    lexicon: Lexicon, target: PhoneSet, *, table: Mapping[str, str] | None = None, stress: bool = False
) -> Lexicon:
    """The lexicon in another set's phones, as `respelling` gives them. Pauses and noises stay as they are."""
    speech = list(filter(is_speech, lexicon.phones))
    changes = respelling(speech, target, table=table, stress=stress)
    if lacking := [f"{phone} ({lexicon.examples(phone)[0]})" for phone in speech if phone not in changes]:
        raise AsrmapError(
            f"the {target} phone set has nothing for {some(lacking)}; rewrite with `asrmap lexicon remap`"
        )
    converted = lexicon.with_phones(changes)
    if target == "beep" and "ia" not in converted.phones:
        pairs = ((word, _with_centring_diphthongs(variant)) for word, variant in converted.pairs())
        return Lexicon.of(pairs, unknown_word=lexicon.unknown_word)
    return converted


def _with_centring_diphthongs(variant: Pronunciation) -> Pronunciation:
    text = " ".join(variant.phones)
    for pair, phone in _CENTRING.items():
        text = text.replace(pair, phone)
    return replace(variant, phones=tuple(text.split()))


def _with_stress(name: str, digit: str) -> str:
    return without_stress(name) + digit if name[0] in "AEIOU" else name


def may_be_english(sounds: Collection[str]) -> bool:
    """Whether `x` may be written K and `a` AA, as in English. A short inventory gets the benefit of the doubt."""
    letters = set("".join(sounds))
    return len(sounds) < _SHORT_INVENTORY or "ɹ" in letters or {"θ", "ð", "ɪ"} <= letters


@cache
def english_spellings(name: str) -> dict[str, list[str]]:
    """The ways that dictionaries write in IPA each of CMUdict's or BEEP's phones, the usual one first."""
    return {
        phones: [ipa.normalise(one) or one for one in " ".join(sounds).split()] for phones, *sounds in table_rows(name)
    }


@cache
def _arpabet_of(name: str, english: bool) -> Respelling:
    rows = english_spellings(name).items()
    others = {sound: tuple(phones.split()) for phones, sounds in reversed(rows) for sound in sounds if english}
    return others | {sounds[0]: tuple(phones.split()) for phones, sounds in rows}


def to_arpabet(sound: str, name: str, *, english: bool) -> tuple[str, ...]:
    """An IPA phone in CMUdict's phones or BEEP's; empty if they have none. Only English may lose its finer marks."""
    known = _arpabet_of(name, english)
    if sound in known or not english:
        return known.get(sound, ())
    broad = "".join(part[0] + (ipa.LONG if ipa.LONG in part and part[0] in VOWELS else "") for part in ipa.split(sound))
    if found := known.get(broad) or known.get(broad.replace(ipa.LONG, "")):
        return found
    segments = ipa.segments(sound)
    for cut in range(len(segments) - 1, 0, -1):
        first, rest = (to_arpabet("".join(part), name, english=True) for part in (segments[:cut], segments[cut:]))
        if first and rest:
            return first + rest
    return ()


@cache
def _xsampa_of() -> dict[str, str]:
    symbols = {letters: symbol for symbol, letters in reversed(table_rows("xsampa")) if len(letters) == 1}
    return symbols | {digit: f"_{digit}" for digit in "123456"}


def _to_xsampa(letters: str) -> tuple[str, ...]:
    known = _xsampa_of()
    if not all(letter in known for letter in letters):
        return ()
    return ("".join(known[letter] for letter in letters),)
