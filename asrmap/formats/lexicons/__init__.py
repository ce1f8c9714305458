"""Pronunciation dictionaries: CMUdict, BEEP, Britfone, Kaldi, HTK and MFA."""

from asrmap.formats.lexicons.reading import read_lexicon
from asrmap.formats.lexicons.tables import read_phone_table
from asrmap.formats.lexicons.writing import LexiconFormat, write_lexicon

__all__ = ["LexiconFormat", "read_lexicon", "read_phone_table", "write_lexicon"]
