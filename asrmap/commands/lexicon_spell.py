"""`asrmap lexicon spell`."""

import logging
from pathlib import Path

from asrmap.commands.lexicon_check import transcripts_of
from asrmap.commands.lexicon_convert import WrittenLexicon, save_lexicon
from asrmap.commands.options import checked
from asrmap.errors import InputError, some
from asrmap.formats.lexicons import LexiconFormat
from asrmap.formats.lexicons.tables import read_pairs
from asrmap.phonetics import spelling
from asrmap.phonetics.letters import LetterRules
from asrmap.phonetics.lexicon import Lexicon, Pronunciation
from asrmap.training.transcripts import MAX_FAILED

log = logging.getLogger(__name__)


@checked
def spell_lexicon(
    corpus: str | Path,
    letters: str | Path,
    out: str | Path,
    *,
    max_failed: float = MAX_FAILED,
    format: LexiconFormat = "kaldi",
    force: bool = False,
) -> WrittenLexicon:
    """Make a lexicon for a corpus's words from a table of letters to phones.

    Example:
        asrmap lexicon spell data/train letters.txt lexicon.txt

    Args:
        corpus: A corpus, or a text file of words or sentences.
        letters: Letters and then their phones on each line, such as `ch x`; `-` for none. The longest match wins.
            `^` before the letters is the start of a word, and `$` after them is its end.
        out: The file to write.
        max_failed: The share of words that may be left out because the table cannot spell them.
        format: The format to write.
        force: Replace OUT if it exists.
    """
    rules = LetterRules({key: phones for key, (_, phones) in read_pairs(Path(letters)).items()})
    tokens = {token for text in transcripts_of(corpus) for token in text.split()}
    notes = {note for token in tokens if (note := spelling.annotation(token))}
    words = {word for token in tokens if not spelling.annotation(token) for word in rules.words_in(token)}
    entries: dict[str, tuple[Pronunciation, ...]] = {}
    failed: dict[str, list[str]] = {}
    for word in sorted(words):
        phones, unknown = rules.spell(word)
        for letter in sorted(unknown) or ([] if phones else ["silent letters alone"]):
            failed.setdefault(letter, []).append(word)
        if phones and not unknown:
            entries[word] = (Pronunciation(phones),)
    if failed or not entries:
        causes = [
            f"{letter} ({some(found, 2)})" for letter, found in sorted(failed.items(), key=lambda item: -len(item[1]))
        ]
        problem = f"cannot spell {len(words) - len(entries)} of {len(words)} words; add rules for {some(causes, 30)}"
        if not entries or len(words) - len(entries) > max_failed * len(words):
            raise InputError(letters, problem)
        log.warning("%s %s. Those words are left out", letters, problem)
    entries |= {note: (Pronunciation(("spn",)),) for note in sorted(notes)}
    return save_lexicon(Lexicon(entries), out, format, force=force)
