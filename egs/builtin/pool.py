"""The donor languages as one corpus with one inventory of phones."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from asrmap import read_corpus, read_lexicon
from asrmap.corpus.corpus import Corpus, Utterance
from asrmap.hmm.units import Units
from asrmap.phonetics import similarity
from asrmap.phonetics.lexicon import Lexicon
from asrmap.phonetics.phone_sets import to_ipa, without_stress
from asrmap.training.transcripts import Transcripts, transcripts_of, words_of

MIN_OCCURRENCES = 80  # a rarer phone is replaced by its parts, or by the nearest common one


def pooled(folders: list[Path]) -> tuple[Corpus, Transcripts, Units]:
    """Utterances, speakers and words get their language and a slash in front."""
    utterances, words, entries = [], {}, []
    for folder in folders:
        corpus, lexicon, mark = read_corpus(folder), read_lexicon(folder / "lexicon.txt"), f"{folder.name}/"
        lexicon = lexicon.with_phones({phone: [ipa] for phone, ipa in to_ipa(lexicon.phones).items()})
        utterances += marked(corpus, mark)
        words |= {mark + key: [mark + word for word in said] for key, said in words_of(corpus, lexicon).items()}
        entries += [(mark + word, pronunciation) for word, pronunciation in lexicon.pairs()]
    lexicon = Lexicon.of(entries)
    said = (word for spoken in words.values() for word in spoken if word in lexicon.entries)
    counts = Counter(phone for word in said for phone in lexicon.entries[word][0].phones)
    common = {phone: phone for phone in sorted(counts) if counts[phone] >= MIN_OCCURRENCES}
    lexicon = lexicon.with_phones({phone: stand_ins(phone, common) for phone in lexicon.phones if phone not in common})
    units = Units.for_phones(common, positional=True)
    return Corpus(tuple(utterances)), transcripts_of(words, lexicon, units, 0.2), units


def stand_ins(phone: str, common: dict[str, str]) -> list[str]:
    nearest = similarity.nearest(phone, common)
    if similarity.distances([phone], [nearest])[0, 0] < 0.2:
        return [nearest]
    return [similarity.nearest(segment, common) for segment in similarity.segments(phone)]


def english(folders: list[Path], cmudict: Path) -> tuple[Corpus, Transcripts, Units]:
    """In CMUdict's phones without stress. Sentences with a word that it lacks train the model of spoken noise."""
    lexicon = read_lexicon(cmudict)
    lexicon = lexicon.with_phones({phone: [without_stress(phone)] for phone in lexicon.phones})
    corpus = Corpus(
        tuple(one for number, folder in enumerate(folders) for one in marked(read_corpus(folder), f"{number}/"))
    )
    units = Units.for_phones(lexicon.phones, positional=True)
    return corpus, transcripts_of(words_of(corpus, lexicon), lexicon, units, 0.2), units


def marked(corpus: Corpus, mark: str) -> list[Utterance]:
    return [replace(one, id=mark + one.id, speaker=mark + one.speaker) for one in corpus]


def without_sentences(corpus: Corpus, tests: list[Path]) -> Corpus:
    def letters(utterance: Utterance) -> str:
        return "".join(filter(str.isalpha, (utterance.text or "").lower()))

    held_out = {letters(utterance) for folder in tests for utterance in read_corpus(folder)}
    return Corpus(tuple(utterance for utterance in corpus if letters(utterance) not in held_out))
