"""`asrmap lexicon convert`, and the writing that the lexicon commands share."""

import logging
from dataclasses import dataclass
from pathlib import Path

from asrmap.commands.options import checked
from asrmap.errors import UsageError
from asrmap.formats.lexicons import LexiconFormat, read_lexicon, read_phone_table, write_lexicon
from asrmap.formats.lexicons.writing import losses
from asrmap.formats.output import result_file
from asrmap.phonetics.conversion import in_phone_set, stresses
from asrmap.phonetics.lexicon import Lexicon
from asrmap.phonetics.phone_sets import PhoneSet

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WrittenLexicon:
    lexicon: Lexicon
    path: Path

    def __str__(self) -> str:
        words, variants = len(self.lexicon.entries), sum(map(len, self.lexicon.entries.values()))
        return f"{self.path}: {words} words, {variants} pronunciations, {len(self.lexicon.phones)} phones"


def save_lexicon(lexicon: Lexicon, out: str | Path, format: LexiconFormat | None, *, force: bool) -> WrittenLexicon:
    """With no format given, the first of Kaldi's, MFA's and HTK's that has all of the lexicon's columns."""
    lexicon = Lexicon(dict(lexicon.entries), lexicon.unknown_word)  # parse each entry once
    usual: tuple[LexiconFormat, ...] = ("kaldi", "lexiconp", "mfa", "htk")
    format = format or next((name for name in usual if not losses(lexicon, name)), "mfa")
    if lost := losses(lexicon, format):
        log.warning("The %s format has no place for this lexicon's %s", format, " and ".join(lost))
    with result_file(out, force=force) as path:
        write_lexicon(lexicon, path, format)
    return WrittenLexicon(lexicon, Path(out))


@checked
def convert_lexicon(
    lexicon: str | Path,
    out: str | Path,
    *,
    format: LexiconFormat | None = None,
    phone_set: PhoneSet | None = None,
    phone_table: str | Path | None = None,
    keep_stress: bool = False,
    force: bool = False,
) -> WrittenLexicon:
    """Change a lexicon's format or phone set.

    Example:
        asrmap lexicon convert cmudict.dict lexicon.txt --format kaldi --phone-set ipa

    Args:
        lexicon: A lexicon in any format, or a Kaldi lang directory.
        out: The file to write.
        format: By default kaldi, or the simplest that keeps the lexicon's probabilities and output symbols.
        phone_set: The phones to write. By default they stay as they are.
        phone_table: The IPA of phones of your own, a pair on each line.
        keep_stress: Write stress marks on IPA and X-SAMPA vowels. Each marked vowel is then a phone of its own.
        force: Replace OUT if it exists.
    """
    if keep_stress and phone_set == "beep":
        raise UsageError("BEEP's phones have no stress; leave out --keep-stress")
    entries = read_lexicon(lexicon)
    if phone_set or phone_table:
        if phone_set in ("ipa", "xsampa") and not keep_stress and stresses(entries.phones):
            log.info("Stress is left out; --keep-stress keeps it")
        table = read_phone_table(phone_table) if phone_table else None
        entries = in_phone_set(entries, phone_set or "ipa", table=table, stress=keep_stress)
    return save_lexicon(entries, out, format, force=force)
