"""A lexicon in the phones of a model that writes the same sounds otherwise."""

import logging
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from asrmap.errors import AsrmapError, some
from asrmap.phonetics import ipa
from asrmap.phonetics.conversion import Respelling, english_spellings, may_be_english, stresses, to_arpabet
from asrmap.phonetics.lexicon import Lexicon
from asrmap.phonetics.phone_sets import ARPABETS, identify, is_speech, to_ipa, without_stress
from asrmap.phonetics.similarity import nearest

log = logging.getLogger(__name__)

# Dental, apical, laminal, advanced, retracted, lowered, non-syllabic and unreleased: writers use or omit these freely.
_FINE_MARKS = re.compile("[\u032a\u033a\u033b\u031f\u0320\u031e\u032f\u031a]")
_PAUSES, _NOISES = ("sil", "pau"), ("spn", "noise", "nsn", "ns")
_OFFGLIDES = str.maketrans("ijuw", "ɪɪʊʊ")


@dataclass(frozen=True)
class UnknownPhone:
    phone: str
    words: list[str]
    nearest: str | None

    def __str__(self) -> str:
        hint = f"; the model's nearest is {self.nearest}" if self.nearest else ""
        return f"{self.phone} in {len(self.words)} word{'s' * (len(self.words) != 1)} ({some(self.words, 3)}){hint}"


def fit_lexicon(
    lexicon: Lexicon,
    model_phones: Iterable[str],
    *,
    model_ipa: Mapping[str, str] | None = None,
    table: Mapping[str, str] | None = None,
    words: Iterable[str] | None = None,
) -> Lexicon:
    """The lexicon, or only `words` of it, in the model's own phones.

    Args:
        model_phones: All of the model's phones, pauses and noises too.
        model_ipa: Their IPA, where the model says so.
        table: The IPA of the lexicon's phones, where the user says so.

    Raises:
        AsrmapError: If the words need sounds that the model lacks.
    """
    needed = lexicon if words is None else lexicon.only(words)
    changes, unknown = compare_phones(needed, model_phones, model_ipa=model_ipa, table=table, inventory=lexicon.phones)
    if unknown:
        listing = "".join(f"\n  {phone}" for phone in unknown[:20]) + "\n  ..." * (len(unknown) > 20)
        raise AsrmapError(
            f"the model lacks {len(unknown)} of the lexicon's {len(needed.phones)} phones:{listing}\n"
            "Use the model's own lexicon, or rewrite these with `asrmap lexicon remap`"
        )
    if not changes:
        return needed
    log.info("Lexicon phones respelt as the model writes them: %s", some(describe(changes), 12))
    return needed.with_phones(changes)


def describe(changes: Respelling) -> list[str]:
    return [f"{phone} → {' '.join(sequence) or 'nothing'}" for phone, sequence in changes.items()]


def compare_phones(
    lexicon: Lexicon,
    model_phones: Iterable[str],
    *,
    model_ipa: Mapping[str, str] | None = None,
    table: Mapping[str, str] | None = None,
    inventory: Collection[str] | None = None,
) -> tuple[Respelling, list[UnknownPhone]]:
    """The phones that the model writes otherwise, and those that it lacks, the commonest first.

    `inventory` holds the phones of the whole lexicon if this is a part of one: they show its alphabet.
    """
    names, inventory = list(model_phones), inventory or lexicon.phones
    if not table and set(inventory) <= set(names):
        return {}, []
    matcher = _Matcher(inventory, table or {}, names, model_ipa or {})
    found = {phone: matcher.match(phone) for phone in lexicon.phones}
    unknown = [
        UnknownPhone(phone, lexicon.words_with(phone), matcher.nearest(phone))
        for phone in found
        if found[phone] is None
    ]
    changes = {phone: sequence for phone, sequence in found.items() if sequence is not None and sequence != (phone,)}
    return changes, sorted(unknown, key=lambda phone: -len(phone.words))


def _broad(sound: str) -> str:
    """The same for `t̪` and `t`, and for `aɪ`, `ai` and `aj`."""
    first, *rest = ipa.split(_FINE_MARKS.sub("", sound))
    return first + "".join(rest).translate(_OFFGLIDES)


def _joined(parts: list[tuple[str, ...]]) -> tuple[str, ...]:
    return sum(parts, ()) if all(parts) else ()


class _Matcher:
    """Finds the model's way to write each of a lexicon's phones, trying the closest kind of likeness first."""

    def __init__(
        self, phones: Collection[str], table: Mapping[str, str], names: list[str], model_ipa: Mapping[str, str]
    ) -> None:
        speech, model_speech = list(filter(is_speech, phones)), list(filter(is_speech, names))
        self.names, self.table = names, table
        self.sounds = to_ipa(speech, table, strict=False)
        self.model_sounds = to_ipa(model_speech, model_ipa, strict=False)
        self.stress, self.model_stress = stresses(speech), stresses(model_speech)
        self.own_set, self.model_set = identify(speech), identify(model_speech)
        self.both_arpabet = self.own_set in ARPABETS and self.model_set in ARPABETS
        self.both_english = all(may_be_english(sounds.values()) for sounds in (self.sounds, self.model_sounds))
        # Between alphabets a shared name proves nothing: `y` is a vowel in the IPA and a consonant in BEEP.
        shared = len(set(speech) & set(names)) / max(len(speech), 1)
        self.same_names = self.own_set == self.model_set or self.both_arpabet or shared > 0.9
        self.any_case = self.both_arpabet or not self.sounds or not self.model_sounds

    def match(self, phone: str) -> tuple[str, ...] | None:
        sound = self.sounds.get(phone)
        if phone in self.names and phone not in self.table and (self.same_names or sound is None):
            return (phone,)
        same_but_case = tuple(name for name in self.names if name.lower() == phone.lower())
        if sound is None and not is_speech(phone):
            return same_but_case[:1] or self._pause_or_noise(phone)
        if same_but_case and self.any_case and phone not in self.table:
            return same_but_case[:1]
        if sound is None:
            return None
        routes = [self._as_same_sound, self._as_english, self._as_arpabet, self._in_segments]
        if self.both_arpabet and phone.upper() not in ("AH0", "ER0"):
            routes.insert(0, lambda sound, phone: self._named(phone, phone))
        return next(
            filter(None, (route(sound, phone) for route in routes)),
            (phone,) if phone in self.names and self.same_names else None,
        )

    def _pause_or_noise(self, phone: str) -> tuple[str, ...] | None:
        if phone.lower() == "sp":  # HTK's pause at the end of each word: every model allows one there
            return ()
        wanted = _PAUSES if phone.lower() in _PAUSES else _NOISES + _PAUSES
        return next(((name,) for other in wanted for name in self.names if name.lower() == other), None)

    def _as_same_sound(self, sound: str, phone: str) -> tuple[str, ...]:
        tense = self.own_set == "cmudict" and sound in ("i", "u", "ɑ", "ɔ") and not phone.endswith("0")
        if tense and sound + ipa.LONG in self.model_sounds.values():  # CMUdict does not mark length
            sound += ipa.LONG
        same = [name for name, other in self.model_sounds.items() if other == sound]
        alike = [name for name, other in self.model_sounds.items() if _broad(other) == _broad(sound)]
        return self._best(same or alike, phone)

    def _as_english(self, sound: str, phone: str) -> tuple[str, ...]:
        """CMUdict's and BEEP's phones are each written in IPA in several ways."""
        ways = english_spellings(self.own_set).values() if self.own_set in ARPABETS else ()
        others = (self._as_same_sound(other, phone) for sounds in ways if sounds[0] == sound for other in sounds)
        return next(filter(None, others), ()) if self.both_english else ()

    def _as_arpabet(self, sound: str, phone: str) -> tuple[str, ...]:
        names = to_arpabet(sound, self.model_set, english=self.both_english) if self.model_set in ARPABETS else ()
        return _joined(
            [(name,) if name[-1] == "0" and name in self.names else self._named(name, phone) for name in names]
        )

    def _in_segments(self, sound: str, phone: str) -> tuple[str, ...]:
        return _joined([self._as_same_sound(segment, phone) for segment in ipa.segments(sound)])

    def _named(self, wanted: str, phone: str) -> tuple[str, ...]:
        return self._best([name for name in self.names if without_stress(name) == without_stress(wanted)], phone)

    def _best(self, candidates: list[str], phone: str) -> tuple[str, ...]:
        """The candidate with the phone's own tone and stress. A lexicon that marks no stress gets the primary."""
        stress = self.stress.get(phone, "" if self.stress else "ˈ")

        def misfit(name: str) -> tuple[bool, bool, bool]:
            own = self.model_stress.get(name, "")
            return own != stress, ipa.tone(name) != ipa.tone(phone), bool(own) != bool(stress)

        return (min(candidates, key=misfit),) if candidates else ()

    def nearest(self, phone: str) -> str | None:
        if phone in self.sounds and self.model_sounds:
            return nearest(self.sounds[phone], self.model_sounds)
        return next(iter(get_close_matches(phone, self.names, 1)), None)
