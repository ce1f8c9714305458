"""Broad classes of the phones in articulatory corpora: MOCHA's names, ARPAbet, SAMPA and IPA."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from asrmap.phonetics.phone_sets import is_speech

SILENCE, NASAL = "silence", "nasal"
_MEMBERS = {
    "labial stop": "p b",
    "alveolar stop": "t d dx ɾ",
    "velar stop": "k g ɡ",
    NASAL: "m n ng em en ŋ ɲ ɱ",
    "fricative": "f v th dh s z sh zh h hh x θ ð ʃ ʒ ç",
    "affricate": "ch jh ts dz tʃ dʒ",
    "approximant": "l lw el r w y j ɹ ɫ",
    SILENCE: "breath # _",
}
_CLASSES = {phone: name for name, phones in _MEMBERS.items() for phone in phones.split()}
_VOWEL_LETTERS = "aeiou@{qv369&ɑɒæɐəɚɛɜɝɪɨɔʊʉʌøœ"
CLASSES = ("vowel", *_MEMBERS, "other")


def phone_classes(utterances: Sequence[NDArray[np.str_]]) -> list[NDArray[np.str_]]:
    """The class of each frame's phone. The alphabet is judged from all the utterances together."""
    phones = np.unique(np.concatenate(utterances))
    sampa = not {"t", "d", "s", "n"}.isdisjoint(phones)  # so capitals are other phones, not ARPAbet
    classes = np.array([_class_of(phone, sampa) for phone in phones.tolist()])
    return [classes[np.searchsorted(phones, frames)] for frames in utterances]


def _class_of(phone: str, sampa: bool) -> str:
    if sampa and phone in ("T", "D", "V"):
        return "vowel" if phone == "V" else "fricative"
    if known := _CLASSES.get(phone.lower().rstrip("!=:ːʰʲʷ̩")):
        return known
    if not phone or not is_speech(phone):
        return SILENCE
    return "vowel" if phone[0].lower() in _VOWEL_LETTERS else "other"
