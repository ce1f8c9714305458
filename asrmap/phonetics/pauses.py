"""A lexicon's own pauses and noises."""

import re

from asrmap.phonetics.lexicon import Lexicon
from asrmap.phonetics.phone_sets import is_speech

_EVENT = re.compile(r"<.+>|\[.+\]|\{.+\}|\+.+\+")
_SPOKEN_NOISE = re.compile(r"(?i)spn|oov|[<\[](unk|oov|spoken_noise)[>\]]")


def is_spoken_noise(phone: str) -> bool:
    """True for the usual names of what stands for an unknown word: `spn`, `SPN`, `<unk>`, `oov`."""
    return bool(_SPOKEN_NOISE.fullmatch(phone))


def noise_phones(lexicon: Lexicon) -> list[str]:
    """Those with a usual name, and those of several letters that only spell events alone, as in `[cough] CGH`."""
    events = {word: lexicon.entries[word] for word in filter(_EVENT.fullmatch, lexicon.entries)}
    alone = {said.phones[0] for ways in events.values() for said in ways if len(said.phones) == 1}

    def is_noise(phone: str) -> bool:
        named = phone in alone and len(phone) > 1 and phone.isascii()
        return not is_speech(phone) or (named and all(word in events for word in lexicon.words_with(phone)))

    return list(filter(is_noise, lexicon.phones))


def without_word_pauses(lexicon: Lexicon, *, silence: str | None) -> Lexicon:
    """HTK's dictionaries end each word in `sp`, a pause that may take no time. Optional silence does that work.

    A word that is nothing but that pause becomes `silence`.
    """
    pauses = {phone: () for phone in lexicon.phones if phone.lower() == "sp"}
    return lexicon.with_phones(pauses, if_none=silence) if pauses else lexicon
