"""Words and their pronunciations."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

from asrmap.errors import AsrmapError
from asrmap.phonetics import spelling

_LONGEST_WORD = 200  # longer tokens are not searched for clitics


@dataclass(frozen=True, slots=True)
class Pronunciation:
    """One way to say a word.

    Attributes:
        silence: Kaldi's and MFA's three further columns: the probability of silence after the word, and the
            corrections for silence and for speech before it.
        output: What HTK prints in place of the word; empty for nothing.
    """

    phones: tuple[str, ...]
    probability: float = 1.0
    silence: tuple[float, ...] | None = None
    output: str | None = None


class TextEntries(Mapping[str, tuple[Pronunciation, ...]]):
    """Entries kept as text, a pronunciation a line, until they are asked for: a corpus uses few of a lexicon's."""

    def __init__(self, texts: dict[str, str]) -> None:
        self.texts = texts

    def __getitem__(self, word: str) -> tuple[Pronunciation, ...]:
        return distinct([Pronunciation(tuple(line.split())) for line in self.texts[word].split("\n")])

    def __contains__(self, word: object) -> bool:
        return word in self.texts

    def __iter__(self) -> Iterator[str]:
        return iter(self.texts)

    def __len__(self) -> int:
        return len(self.texts)


def distinct(variants: Sequence[Pronunciation]) -> tuple[Pronunciation, ...]:
    """The variants in order, with only the likeliest of those that are the same."""
    if len(variants) == 1:
        return (variants[0],)
    best: dict[object, Pronunciation] = {}
    for variant in variants:
        key = variant.phones, variant.output
        if key not in best or variant.probability > best[key].probability:
            best[key] = variant
    return tuple(best.values())


@dataclass(frozen=True)
class Lexicon:
    """`entries` holds each word's pronunciations. `unknown_word` is the entry, if any, for words that are missing."""

    entries: Mapping[str, tuple[Pronunciation, ...]]
    unknown_word: str | None = None
    _matches: dict[str, list[str]] = field(default_factory=dict, init=False, repr=False, compare=False)

    @staticmethod
    def of(pairs: Iterable[tuple[str, Pronunciation]], *, unknown_word: str | None = None) -> "Lexicon":
        """A lexicon from (word, pronunciation) pairs, in which a word may come many times."""
        variants: dict[str, list[Pronunciation]] = {}
        for word, pronunciation in pairs:
            variants.setdefault(word, []).append(pronunciation)
        return Lexicon({word: distinct(found) for word, found in variants.items()}, unknown_word)

    def pairs(self) -> Iterator[tuple[str, Pronunciation]]:
        return ((word, variant) for word, variants in self.entries.items() for variant in variants)

    @cached_property
    def phones(self) -> list[str]:
        if isinstance(self.entries, TextEntries):
            return sorted(set(" ".join(self.entries.texts.values()).split()))
        return sorted({phone for _, variant in self.pairs() for phone in variant.phones})

    def words_with(self, phone: str) -> list[str]:
        """Every word that has the phone."""
        return self._words_by_phone.get(phone, [])

    def examples(self, phone: str, most: int = 3) -> list[str]:
        """A few words that have the phone."""
        return list(islice(self.words_with(phone), most))

    def only(self, words: Iterable[str]) -> "Lexicon":
        """The entries of these words, where there are any, and that of the unknown word."""
        wanted = sorted({*words, self.unknown_word or ""})
        return replace(self, entries={word: self.entries[word] for word in wanted if word in self.entries})

    def with_phones(self, mapping: Mapping[str, Sequence[str]], *, if_none: str | None = None) -> "Lexicon":
        """Each phone that the mapping names replaced by a sequence of phones, which may be empty.

        A word that is left with no phone gets `if_none`, or else is an error.
        """
        becomes = {phone: mapping.get(phone, (phone,)) for phone in self.phones}

        def respell(word: str, old: Pronunciation) -> tuple[str, Pronunciation]:
            phones = tuple([new for phone in old.phones for new in becomes[phone]]) or ((if_none,) if if_none else ())
            if old.phones and not phones:
                raise AsrmapError(f"the mapping leaves {word} ({' '.join(old.phones)}) with no phone; keep one of them")
            return word, Pronunciation(phones, old.probability, old.silence, old.output)

        return Lexicon.of((respell(*pair) for pair in self.pairs()), unknown_word=self.unknown_word)

    def words_of(self, transcript: str | Iterable[str]) -> list[str]:
        """The words of a transcript, spelt as their entries are.

        A token is looked up as it is, then whatever its case, accents' composition and apostrophes' shape, then
        without punctuation, then in parts (`well-known`, `l'homme`). A token that is not found comes back without
        its punctuation. Only tokens that are nothing but punctuation give no word.
        """
        words = []
        for token in transcript.split() if isinstance(transcript, str) else transcript:
            if token not in self._matches:
                self._matches[token] = self._match(token)
            words += self._matches[token]
        return words

    def _match(self, token: str) -> list[str]:
        if token in self.entries:
            return [token]
        token = spelling.plain(token)
        if note := spelling.annotation(token):
            return [self.find(note) or note]
        bare = spelling.trim(token)
        if not bare:
            return []
        quoted = spelling.trim(token, keep="'")
        for form in (token, quoted, quoted.rstrip("'"), quoted.lstrip("'"), bare, spelling.trim(token, keep=".")):
            if word := self.find(form):
                return [word]
        if word := self.find(bare.replace("-", "")):
            return [word]
        for keep in ("'-", "'"):
            parts = [self._find_with_clitic(part) for part in spelling.pieces(bare, keep=keep)]
            if all(parts):
                return [word for part in parts for word in part]
        return [bare]

    def _find_with_clitic(self, token: str) -> list[str]:
        if word := self.find(token):
            return [word]
        apostrophes = [place for place, letter in enumerate(token[:_LONGEST_WORD]) if letter == "'"]
        for cut in (place + side for place in apostrophes for side in (1, 0)):
            if (first := self.find(token[:cut])) and (second := self.find(token[cut:])):
                return [first, second]
        return []

    def find(self, token: str) -> str | None:
        """The entry's spelling of a word, whatever its case, accents' composition and apostrophes' shape."""
        if token in self.entries:
            return token
        lowered = spelling.lower(token, dotless_i="I" in token and self._has_dotless_i)
        for form in (lowered, token.lower(), token.upper()):
            if form in self.entries:
                return form
        return self._folded.get(spelling.fold(lowered)) or self._folded.get(spelling.fold(token))

    @cached_property
    def _has_dotless_i(self) -> bool:
        return "ı" in "".join(self.entries)

    @cached_property
    def _folded(self) -> dict[str, str]:
        return {spelling.fold(word): word for word in reversed(list(self.entries))}

    @cached_property
    def _words_by_phone(self) -> dict[str, list[str]]:
        words: dict[str, list[str]] = {}
        for word, variants in self.entries.items():
            for phone in {phone for variant in variants for phone in variant.phones}:
                words.setdefault(phone, []).append(word)
        return words
