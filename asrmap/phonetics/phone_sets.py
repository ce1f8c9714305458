"""Which alphabet a set of phones is written in, and their IPA."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import Literal

from asrmap.errors import AsrmapError, some
from asrmap.phonetics import ipa

PhoneSet = Literal["ipa", "xsampa", "cmudict", "beep"]
ARPABETS = ("cmudict", "beep")

_NON_SPEECH = re.compile(r"(?i)sil|sp|spn|nsn|pau|noise|vocnoise|laugh|laughter|oov|<\w+>|\[\w+\]|\{\w\w+\}|\+\w+\+")
_SAMPA_SIGN = re.compile(r"[A-Z@{}&\\_=`]|^\d")
_ESPEAK_LEAKS = {"tS": "tʃ", "dZ": "dʒ", "S": "ʃ", "Z": "ʒ", "N": "ŋ"}  # its own names, left in its IPA
_BEEP_ONLY = {"OH", "IA", "EA", "UA"}
# Spelling's digraphs, which the IPA would read as two sounds. Beside `kh`, the last three are aspirated stops.
_DIGRAPHS, _ASPIRATES = {"sh", "zh", "ng", "ny", "hh", "jh"}, {"ch", "th", "dh"}


def is_speech(phone: str) -> bool:
    """False for the usual names of pauses and noises: `sil`, `sp`, `spn`, `<unk>`, `[noise]`, `+BREATH+`."""
    return not _NON_SPEECH.fullmatch(phone)


@cache
def table_rows(name: str) -> list[list[str]]:
    """The rows of one of the tables in asrmap/lexicons."""
    text = (files("asrmap") / "lexicons" / f"{name}.tsv").read_text(encoding="utf-8")
    return [line.split("\t") for line in text.splitlines()[1:]]


@cache
def _arpabet(name: str) -> dict[str, str]:
    return {row[0].upper(): row[1] for table in ("arpabet", name) for row in table_rows(table)}


@cache
def _xsampa() -> tuple[re.Pattern[str], dict[str, str]]:
    symbols = {row[0]: row[1] for row in table_rows("xsampa")} | {"_": ""}
    return re.compile("|".join(map(re.escape, sorted(symbols, key=len, reverse=True)))), symbols


def without_stress(phone: str) -> str:
    """An ARPAbet phone in upper case with no stress digit."""
    return (phone[:-1] if phone.endswith(("0", "1", "2")) else phone).upper()


def identify(phones: Collection[str]) -> PhoneSet:
    """The alphabet that fits a whole inventory best."""
    names = {without_stress(phone) for phone in phones}
    arpabet = names & (_arpabet("cmudict").keys() | _BEEP_ONLY)
    vowels = {name for name in names if name[:1] in ("A", "E", "I", "O", "U")}
    if 2 * len(vowels & arpabet) > len(vowels) and 2 * len(arpabet) > len(names):
        return "beep" if names & _BEEP_ONLY else "cmudict"
    only_ipa = sum(not phone.isascii() for phone in phones)
    only_sampa = sum(bool(_SAMPA_SIGN.search(phone)) for phone in phones)
    return "xsampa" if only_sampa > only_ipa else "ipa"


def _has_tone_digits(phones: Collection[str]) -> bool:
    """Whether final digits are tones or stresses (`a1`, `a2`, `i1`) and not X-SAMPA's letters (`a6`, `@5`)."""
    digits: dict[str, set[str]] = {}
    for phone in phones:
        if found := re.fullmatch(r"(.\D*)(\d+)", phone):
            digits.setdefault(found[1], set()).add(found[2])
    return sum(len(found) > 1 for found in digits.values()) > 1 or not any(map(_SAMPA_SIGN.search, phones))


def transcribe(phones: Collection[str]) -> dict[str, str]:
    """Each phone that can be read in IPA letters, with its stress and tone, and not yet normalised."""
    phone_set = identify(phones)
    if phone_set in ARPABETS:
        known = _arpabet(phone_set)
        return {phone: phone for phone in phones if not phone.isascii()} | {
            phone: {"1": "ˈ", "2": "ˌ"}.get(phone[-1], "") + known.get(phone.upper(), known[without_stress(phone)])
            for phone in phones
            if without_stress(phone) in known
        }
    if len(phones) > 8 and not any(letter.islower() for phone in phones for letter in phone):
        return {}  # capitals alone are the user's own names
    digraphs = _DIGRAPHS if "kh" in phones else _DIGRAPHS | _ASPIRATES
    readable = [phone for phone in phones if phone.lower() not in digraphs]
    if phone_set == "ipa":
        if sum(phone[-1].isdigit() for phone in phones) > 4:  # espeak-ng prints tone 3 as ɜ
            return {phone: re.sub("(?<=.)ɜ$", "3", phone) for phone in readable}
        return {phone: _ESPEAK_LEAKS.get(phone, phone) for phone in readable}
    toned = _has_tone_digits(phones)
    return {phone: letters for phone in readable if (letters := _from_xsampa(phone, toned=toned))}


def _from_xsampa(phone: str, *, toned: bool = False) -> str | None:
    pattern, symbols = _xsampa()
    found = re.fullmatch(r"(.+?)_?(\d*)(?<!_0)" if toned else r"(.+?)(?:_([1-6]))?", phone)
    body, tone = (found[1], found[2] or "") if found else (phone, "")
    parts = pattern.findall(body)
    return "".join(symbols[part] for part in parts) + tone if "".join(parts) == body else None


def to_ipa(phones: Iterable[str], table: Mapping[str, str] | None = None, *, strict: bool = True) -> dict[str, str]:
    """The normalised IPA of speech phones, whose alphabet is decided from all of them together.

    Args:
        phones: In IPA, X-SAMPA, CMUdict's phones or BEEP's.
        table: The IPA of the user's own phones; it comes first.
        strict: Whether phones that cannot be read are an error. If not, they are left out.
    """
    inventory, table = list(dict.fromkeys(phones)), table or {}
    written = transcribe([phone for phone in inventory if phone not in table]) | dict(table)
    found = {phone: known for phone in inventory if (known := ipa.normalise(written.get(phone, "")))}
    if strict and (unread := [phone for phone in inventory if phone not in found]):
        run_together = sum(map(len, unread)) > 4 * len(unread)
        remedy = "If these are whole words, put a space between phones" if run_together else "Correct them"
        raise AsrmapError(
            f"{len(unread)} of {len(inventory)} phones cannot be read as IPA, X-SAMPA, CMUdict or BEEP: "
            f"{some(unread, 20)}. {remedy}, or give --phone-table FILE with a phone and its IPA on each line"
        )
    return found
