"""`asrmap recognize`"""

import sys
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from asrmap.commands.inputs import check_failures, check_share, lexicon_for, list_problems
from asrmap.commands.options import checked
from asrmap.corpus.corpus import Corpus, Failure
from asrmap.corpus.passes import map_shards
from asrmap.corpus.workers import parallel
from asrmap.errors import UsageError
from asrmap.formats.corpora import read_corpus
from asrmap.formats.labels import CTM_FILES, ctm_texts, ctm_writer
from asrmap.formats.lexicons import read_lexicon
from asrmap.formats.models import read_model
from asrmap.formats.output import result_directory
from asrmap.training.alignment import labels_of, search_shards
from asrmap.training.recognition import ErrorCounts, Recogniser
from asrmap.training.spoken import load_shard
from asrmap.training.transcripts import MAX_FAILED, transcripts_of, words_of


@dataclass(frozen=True)
class Recognised:
    """`errors` is None if the corpus has no text. An utterance that failed counts as all deleted."""

    loop: str
    hypotheses: dict[str, list[str]]
    errors: ErrorCounts | None
    failures: list[Failure]

    def __str__(self) -> str:
        failed = f"; {len(self.failures)} failed" if self.failures else ""
        rate = f"\n{self.loop.capitalize()} error rate: {self.errors}" if self.errors else ""
        return f"Recognised {len(self.hypotheses)} utterances{failed}.{rate}"


@checked
def recognize(
    model: str | Path,
    corpus: str | Path,
    lexicon: str | Path,
    out: str | Path,
    *,
    loop: Literal["word", "phone"] = "word",
    grammar_scale: float | None = None,
    beam: float | None = None,
    fmllr: bool = False,
    phone_table: str | Path | None = None,
    max_failed: float = MAX_FAILED,
    nj: int | None = None,
    force: bool = False,
) -> Recognised:
    """Recognise speech with no language model: OUT/text, words.ctm and phones.ctm, and the error rate.

    Example: asrmap recognize exp/czech data/test lexicon.txt exp/czech_test

    Args:
        model: A Kaldi, HTK or MFA model, or builtin:NAME.
        corpus: A Kaldi data directory or a folder of audio. Errors are counted where it has text.
        lexicon: The words to listen for, all equally likely.
        out: The folder to write.
        loop: Listen for words, or for the model's phones. Phones are compared with each word's first pronunciation.
        grammar_scale: What each word or phone costs, as a multiple of its log probability: 1 over Kaldi's acoustic
            scale. By default 4 for phones, and 8 for words (less beyond 500 words). Raise it if too much is inserted.
        beam: How far below the best, in log likelihood, a hypothesis is still followed. By default 92 for words
            and 45 for phones.
        fmllr: Recognise again with a transform for each speaker. Speaker-adapted models always do.
        phone_table: The IPA of the lexicon's phones, if they are not in a known alphabet.
        max_failed: The share of words that may be missing, and of utterances that may fail.
        nj: How many jobs to run at once. By default, one for each core.
        force: Replace an earlier result.
    """
    check_share(max_failed)
    if any(value is not None and not value > 0 for value in (beam, grammar_scale)):
        raise UsageError("--beam and --grammar-scale must be above 0")
    with result_directory(out, force=force, names=["text", *CTM_FILES]) as folder, parallel(nj):
        acoustic, speech, entries = read_model(model), read_corpus(corpus), read_lexicon(lexicon)
        references = words_of(speech, entries)
        needed = None if loop == "word" else {word for said in references.values() for word in said}
        entries = lexicon_for(acoustic, entries, phone_table, needed)
        transcripts = transcripts_of(references, entries, acoustic.units, max_failed, aligning=False)
        if loop == "word":
            recogniser = Recogniser.of_words(acoustic, entries, grammar_scale)
        else:
            recogniser = Recogniser.of_phones(acoustic, grammar_scale)
            references = {key: transcripts.first_phones(key, acoustic.units) for key in references}

        hypotheses, failures = {}, list(speech.failures)
        run = partial(_recognise_shard, replace(recogniser, beam=beam or recogniser.beam), loop == "word", fmllr)
        with ctm_writer(folder) as write_ctm:
            for found, failed in map_shards(run, search_shards(acoustic, speech, fmllr, spoken=False)):
                failures += failed
                for key, heard, texts in found:
                    hypotheses[key] = list(map(sys.intern, heard))
                    write_ctm(texts)
        check_failures(failures, speech, max_failed)
        list_problems(folder, speech, failures, Counter(transcripts.missing))
        lines = (" ".join([key, *hypotheses[key]]) + "\n" for key in sorted(hypotheses, key=str.encode))
        (folder / "text").write_text("".join(lines), "utf-8")
        errors = ErrorCounts.of((said, hypotheses.get(key, [])) for key, said in references.items())
    return Recognised(loop, hypotheses, errors if errors.total else None, failures)


def _recognise_shard(
    recogniser: Recogniser, of_words: bool, fmllr: bool, corpus: Corpus
) -> tuple[list[tuple[str, list[str], tuple[str, str]]], list[Failure]]:
    """Each utterance's id, what was heard, and its lines of the CTM files."""
    shard, failures = load_shard(recogniser.model.front_end, (corpus, None))
    found = []
    for item in recogniser.recognise(shard, fmllr):
        if item.path:
            labels = labels_of(item, item.path, recogniser.labels_on(item), recogniser.model)
            words = tuple(word for word in labels.words if of_words and word.label not in recogniser.silent)
            found.append((item.id, recogniser.heard(item), ctm_texts(replace(labels, words=words))))
        else:
            failures.append(Failure(item.id, "no path fits it within the beam"))
    return found, failures
