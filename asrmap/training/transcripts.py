"""The words of a corpus, looked up in a lexicon."""

import logging
import math
from collections import Counter
from dataclasses import dataclass

from asrmap.corpus.corpus import Corpus
from asrmap.errors import AsrmapError, some
from asrmap.hmm.network import Variant, Word
from asrmap.hmm.units import Units
from asrmap.phonetics.lexicon import Lexicon

logger = logging.getLogger(__name__)

MAX_FAILED = 0.2


@dataclass(frozen=True, eq=False)
class Transcripts:
    """The words of each utterance, as the lexicon spells them, and the ways to say each word."""

    words: dict[str, list[str]]
    variants: dict[str, Word]
    missing: Counter[str]

    def only(self, corpus: Corpus) -> "Transcripts":
        words = {utterance.id: self.words[utterance.id] for utterance in corpus if utterance.id in self.words}
        used = {word for spoken in words.values() for word in spoken}
        return Transcripts(words, {word: self.variants[word] for word in used & self.variants.keys()}, Counter())

    def first_phones(self, utterance: str, units: Units) -> list[str]:
        """The speech phones of an utterance, by each word's first pronunciation."""
        spoken = (self.variants[word][0] for word in self.words[utterance] if word in self.variants)
        return [phone for variant in spoken for phone in variant.phones if phone not in units.non_speech]


def words_of(corpus: Corpus, lexicon: Lexicon) -> dict[str, list[str]]:
    return {utterance.id: lexicon.words_of(utterance.text) for utterance in corpus if utterance.text is not None}


def variants_of(lexicon: Lexicon, word: str) -> Word:
    return [Variant(entry.phones, math.log(max(entry.probability, 1e-10))) for entry in lexicon.entries[word]]


def transcripts_of(
    words: dict[str, list[str]], lexicon: Lexicon, units: Units, max_failed: float, *, aligning: bool = True
) -> Transcripts:
    """Look the words up in a lexicon that is in the model's phones. One that is missing becomes spoken noise."""
    counts = Counter(word for spoken in words.values() for word in spoken)
    missing = Counter({word: count for word, count in counts.items() if word not in lexicon.entries})
    variants = {word: variants_of(lexicon, word) for word in counts if word not in missing}
    if missing:
        listing = some(f"{word} ({count})" for word, count in missing.most_common())
        problem = f"{missing.total()} of {counts.total()} words are not in the lexicon: {listing}"
        if missing.total() > max_failed * counts.total():
            raise AsrmapError(f"{problem}. Add them, check that this is the right lexicon, or raise --max-failed")
        unknown = lexicon.entries[lexicon.unknown_word][0].phones[0] if lexicon.unknown_word else None
        stand_in = unknown or units.unknown or units.silence
        logger.warning("%s.%s", problem, f" They are aligned as {stand_in}." if stand_in and aligning else "")
        variants |= {word: [Variant((stand_in,))] for word in missing if stand_in}
    return Transcripts(words, variants, missing)
