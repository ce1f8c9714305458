"""`asrmap lexicon merge`."""

import logging
from pathlib import Path

from asrmap.commands.lexicon_convert import WrittenLexicon, save_lexicon
from asrmap.commands.options import checked
from asrmap.errors import UsageError, some
from asrmap.formats.lexicons import LexiconFormat, read_lexicon
from asrmap.phonetics.conversion import respelling
from asrmap.phonetics.ipa import normalise
from asrmap.phonetics.lexicon import Lexicon
from asrmap.phonetics.matching import compare_phones, describe
from asrmap.phonetics.phone_sets import identify, is_speech, to_ipa
from asrmap.phonetics.spelling import lower

log = logging.getLogger(__name__)


@checked
def merge_lexicons(
    *files: str | Path, only_new: bool = False, format: LexiconFormat | None = None, force: bool = False
) -> WrittenLexicon:
    """Join lexicons into one, in the phone set and letter case of the first.

    Example:
        asrmap lexicon merge cmudict.dict my_words.txt lexicon.txt

    Args:
        files: Two or more lexicons, and last the file to write.
        only_new: Take from each lexicon only the words that those before it lack.
        format: By default kaldi, or the simplest that keeps the lexicons' probabilities and output symbols.
        force: Replace the last file if it exists.
    """
    if len(files) < 3:
        raise UsageError("give two or more lexicons and then the file to write: asrmap lexicon merge A B OUT")
    first = read_lexicon(files[0])
    words = "".join(filter(is_speech, first.entries))
    case = str.upper if words.isupper() else lower if words.islower() else str
    pairs = list(first.pairs())
    for path in files[1:-1]:
        earlier = {word for word, _ in pairs}
        for word, variant in _in_phones_of(first, read_lexicon(path), path).pairs():
            spelt = word if case is str else first.find(word) or (case(word) if is_speech(word) else word)
            if not (only_new and spelt in earlier):
                pairs.append((spelt, variant))
    return save_lexicon(Lexicon.of(pairs), files[-1], format, force=force)


def _in_phones_of(first: Lexicon, other: Lexicon, path: str | Path) -> Lexicon:
    speech = list(filter(is_speech, other.phones))
    target, own = identify(list(filter(is_speech, first.phones))), identify(speech)
    changes, unknown = compare_phones(other, first.phones)
    if target == own == "ipa":  # `t̪` and `ts` are new phones here, not ways to write `t` and `t s`
        changes = {old: new for old, new in changes.items() if [normalise(old)] == list(map(normalise, new))}
    elif target != own and unknown:
        converted = respelling(to_ipa(speech, strict=False), target)
        changes |= {new.phone: converted[new.phone] for new in unknown if new.phone in converted}
    if changes:
        log.info("%s: phones respelt as in the first lexicon: %s", path, some(describe(changes)))
    result = other.with_phones(changes)
    if new := sorted(set(result.phones) - set(first.phones)):
        log.warning("%s adds phones that the first lexicon lacks: %s", path, some(new, 20))
    return result
