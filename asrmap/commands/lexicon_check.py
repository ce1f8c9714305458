"""`asrmap lexicon check`."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from asrmap.commands.options import checked
from asrmap.errors import InputError, some
from asrmap.formats.lexicons import read_lexicon, read_phone_table
from asrmap.phonetics.conversion import Respelling
from asrmap.phonetics.lexicon import Lexicon
from asrmap.phonetics.matching import UnknownPhone, compare_phones, describe
from asrmap.phonetics.phone_sets import identify, is_speech, to_ipa
from asrmap.phonetics.spelling import lower


@dataclass
class LexiconCheck:
    """`unknown` is None if no model was given, and `missing` (words by frequency) if no corpus was."""

    lexicon: Lexicon
    unreadable: list[UnknownPhone]
    respelt: Respelling = field(default_factory=dict)
    unknown: list[UnknownPhone] | None = None
    missing: Counter[str] | None = None
    tokens: int = 0
    top: int = 20

    def __str__(self) -> str:
        speech = list(filter(is_speech, self.lexicon.phones))
        lines = [f"{len(self.lexicon.entries)} words, {len(speech)} phones ({identify(speech)}): {' '.join(speech)}"]
        if self.unreadable:
            lines.append(f"Phones with no known IPA (give --phone-table): {len(self.unreadable)}")
            lines += [f"  {phone}" for phone in self.unreadable]
        if self.respelt:
            lines.append(f"Phones that the model writes otherwise: {some(describe(self.respelt), 100)}")
        if self.unknown is not None:
            lines.append(f"Phones that the model lacks: {len(self.unknown)}")
            lines += [f"  {phone}" for phone in self.unknown]
        if self.missing is not None:
            count, share = self.missing.total(), self.missing.total() / self.tokens
            lines.append(f"Missing words: {len(self.missing)}, which are {count} of {self.tokens} spoken ({share:.1%})")
            lines += [f"  {count:6} {word}" for word, count in self.missing.most_common(self.top or None)]
            if 0 < self.top < len(self.missing):
                lines.append("  ... (--top 0 lists all)")
        return "\n".join(lines)


def transcripts_of(corpus: str | Path) -> list[str]:
    """The transcripts of a corpus, or the lines of a text file. A Kaldi directory needs only its `text`."""
    from asrmap.formats.corpora import read_corpus
    from asrmap.formats.text import numbered_lines

    path = Path(corpus) / "text" if (Path(corpus) / "text").is_file() else Path(corpus)
    if path.is_file():
        texts = [" ".join(line.split()[path.name == "text" :]) for _, line in numbered_lines(path)]
    else:
        texts = [utterance.text or "" for utterance in read_corpus(path)]
    if not any(map(Lexicon({}).words_of, texts)):
        raise InputError(path, "has no words; give a corpus with transcripts, or a text file")
    return texts


@checked
def check_lexicon(
    lexicon: str | Path,
    *,
    model: str | Path | None = None,
    corpus: str | Path | None = None,
    phone_table: str | Path | None = None,
    top: int = 20,
) -> LexiconCheck:
    """List the words that a lexicon lacks, and its phones that a model lacks or that cannot be read.

    Example:
        asrmap lexicon check lexicon.txt --corpus data/train --model exp/tri1

    Args:
        lexicon: A lexicon in any format, or a Kaldi lang directory.
        model: A model whose phones the lexicon should use.
        corpus: A corpus, or a text file, whose words the lexicon should have.
        phone_table: The IPA of phones of your own, a pair on each line.
        top: How many of the commonest missing words to show; 0 for all.
    """
    entries = read_lexicon(lexicon)
    table = read_phone_table(phone_table) if phone_table else None
    speech = list(filter(is_speech, entries.phones))
    sounds = to_ipa(speech, table, strict=False)
    unreadable = [UnknownPhone(phone, entries.words_with(phone), None) for phone in speech if phone not in sounds]
    result = LexiconCheck(entries, [] if model else unreadable, top=max(top, 0))
    if model:
        from asrmap.formats.models import read_model

        known = read_model(model)
        result.respelt, result.unknown = compare_phones(entries, known.units.phones, model_ipa=known.ipa, table=table)
    if corpus:
        words = [word for text in transcripts_of(corpus) for word in entries.words_of(text)]
        case = str.upper if "".join(filter(is_speech, entries.entries)).isupper() else lower
        result.missing = Counter(case(word) for word in words if word not in entries.entries)
        result.tokens = len(words)
    return result
