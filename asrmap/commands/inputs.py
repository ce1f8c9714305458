"""What the commands that take a model, a corpus and a lexicon have in common."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from asrmap.corpus.corpus import Corpus, Failure, TooManyFailuresError
from asrmap.errors import UsageError, some
from asrmap.formats.kaldi.fitting import tee_phones
from asrmap.formats.lexicons import read_phone_table
from asrmap.formats.output import write_failures
from asrmap.formats.spreadsheet import write_table
from asrmap.hmm.model import AcousticModel
from asrmap.phonetics.lexicon import Lexicon
from asrmap.phonetics.matching import fit_lexicon
from asrmap.phonetics.pauses import without_word_pauses
from asrmap.training.transcripts import Transcripts, transcripts_of, words_of

logger = logging.getLogger(__name__)


def phone_table_at(path: str | Path | None) -> dict[str, str]:
    """Each phone in both forms of its accents, as the lexicon may have been saved with either."""
    table = {} if path is None else read_phone_table(path)
    return {unicodedata.normalize(form, phone): table[phone] for phone in table for form in ("NFC", "NFD")} | table


def lexicon_for(
    model: AcousticModel, lexicon: Lexicon, phone_table: str | Path | None, words: set[str] | None = None
) -> Lexicon:
    """The lexicon, or some words of it, in the model's phones."""
    table, units = phone_table_at(phone_table), model.units
    if units.silence and not any(phone.lower() == "sp" for phone in tee_phones(model)):
        lexicon = without_word_pauses(lexicon, silence=units.silence)
    return fit_lexicon(lexicon, units.phones, model_ipa=model.ipa, table=table, words=words)


def transcripts_for(
    model: AcousticModel, corpus: Corpus, lexicon: Lexicon, phone_table: str | Path | None, max_failed: float
) -> Transcripts:
    """The corpus's words, spelt in the model's phones."""
    check_share(max_failed)
    words = words_of(corpus, lexicon)
    fitted = lexicon_for(model, lexicon, phone_table, {word for said in words.values() for word in said})
    return transcripts_of(words, fitted, model.units, max_failed)


def check_share(max_failed: float) -> None:
    if not 0 <= max_failed <= 1:
        raise UsageError(f"--max-failed is a share from 0 to 1, not {max_failed:g}")


def check_failures(failures: Sequence[Failure], corpus: Corpus, max_failed: float) -> None:
    """Refuse a run in which too many utterances failed. `result_directory` then lists them."""
    total = len(corpus) + len(corpus.failures)
    if len(failures) > max_failed * total or len(failures) >= total:
        remedy = ", or raise --max-failed" if len(failures) < total else ""
        raise TooManyFailuresError(f"{_described(failures, total)}. Mend them{remedy}", failures)


def list_problems(folder: Path, corpus: Corpus, failures: Sequence[Failure], missing: Counter[str]) -> None:
    """Write failed.tsv and missing_words.tsv, where there is something to list."""
    if failures:
        write_failures(folder / "failed.tsv", failures)
        logger.warning("%s. See failed.tsv.", _described(failures, len(corpus) + len(corpus.failures)))
    if missing:
        write_table(folder / "missing_words.tsv", ("word", "count"), missing.most_common())


def _described(failures: Sequence[Failure], total: int) -> str:
    examples = some((f"{failure.id} ({failure.reason})" for failure in failures), 4)
    return f"{len(failures)} of {total} utterances cannot be used: {examples}"
