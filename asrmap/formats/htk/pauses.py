"""HTK's files do not say which phones are pauses and noises, so they are known by their usual names."""

import re
from collections.abc import Sequence
from dataclasses import replace

from asrmap.hmm.units import Units

SILENCES = ("sil", "silence", "<sil>", "#", "h#", "pau", "nonspeech", "sp", "silb", "sile")  # by preference
SILENCE_WORD = "!SIL"
_UNKNOWNS = ("spn", "<unk>", "dummy", "garbage", "noise", "ns")
_NOISE = re.compile(r"spn|nsn|dummy|garbage|noise|laugh(ter)?|breath|cough|fp|\++\w+\++|<\w+>|\[\w+\]")
_SHORT_NOISES = {"br", "cg", "lg", "ls", "ns"}  # of P2FA and its descendants; one alone is more likely a phone


def units_with_pauses(symbols: Sequence[str]) -> Units:
    """Units numbered from 1 in this order."""
    units = Units(("", *symbols))
    short = _SHORT_NOISES.intersection(units.phones)
    non_speech = {phone for phone in units.phones if phone.lower() in SILENCES or _NOISE.fullmatch(phone.lower())}
    non_speech |= short if len(short) >= 3 else set()
    by_name = {phone.lower(): phone for phone in sorted(non_speech)}
    silence, unknown = (next((by_name[n] for n in names if n in by_name), None) for names in (SILENCES, _UNKNOWNS))
    return replace(units, silence=silence, unknown=unknown, non_speech=frozenset(non_speech))
