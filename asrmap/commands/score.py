"""`asrmap score`"""

import logging
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean

from asrmap.commands.inputs import check_failures, list_problems, transcripts_for
from asrmap.commands.options import checked
from asrmap.commands.score_inputs import load_recordings, ratings_for
from asrmap.corpus.corpus import Corpus, Failure
from asrmap.corpus.passes import map_shards
from asrmap.corpus.splitting import whole_speakers
from asrmap.corpus.workers import parallel
from asrmap.errors import UsageError, some
from asrmap.formats.calibrations import builtin_calibration, read_calibration
from asrmap.formats.corpora import read_corpus
from asrmap.formats.labels import file_names
from asrmap.formats.lexicons import read_lexicon
from asrmap.formats.models import read_model
from asrmap.formats.output import result_directory
from asrmap.formats.scores import write_score_textgrid, write_scores
from asrmap.formats.spreadsheet import write_table
from asrmap.hmm.model import AcousticModel
from asrmap.report.scores import write_score_page
from asrmap.scoring.agreement import Agreement, agreement_of
from asrmap.scoring.calibration import Calibration
from asrmap.scoring.evidence import Listener, apart
from asrmap.scoring.scores import SentenceScore, SpeakerScore, sentence_score, speaker_scores
from asrmap.training.spoken import shard_work
from asrmap.training.transcripts import MAX_FAILED, Transcripts

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scored:
    """`agreement` is there if ratings were given."""

    sentences: list[SentenceScore]
    speakers: list[SpeakerScore]
    calibrated: bool
    failures: list[Failure]
    missing_words: Counter[str]
    agreement: Agreement | None

    def __str__(self) -> str:
        scale = "out of 10" if self.calibrated else "(log posterior; 0 is best)"
        mean = fmean(sentence.score for sentence in self.sentences)
        failed = f"; {len(self.failures)} failed" if self.failures else ""
        summary = f"Scored {len(self.sentences)} utterances, with a mean of {mean:.2f} {scale}{failed}."
        return f"{summary}\n{self.agreement}" if self.agreement else summary


@checked
def score(
    model: str | Path,
    corpus: str | Path,
    lexicon: str | Path,
    out: str | Path,
    *,
    calibration: str | Path | None = None,
    raw: bool = False,
    ratings: str | Path | None = None,
    phone_table: str | Path | None = None,
    max_failed: float = MAX_FAILED,
    nj: int | None = None,
    force: bool = False,
) -> Scored:
    """Score the pronunciation of read speech: OUT/scores.jsonl, speakers.tsv, report.html and <id>.TextGrid.

    Higher is better. With builtin:english or a calibration, scores run from 0 to 10; else they are log posteriors.

    Example: asrmap score builtin:english recordings lexicon.txt exp/scores

    Args:
        model: A Kaldi, HTK or MFA model, or builtin:NAME.
        corpus: A Kaldi data directory, or a folder of audio with the texts that were to be read.
        lexicon: The pronunciations that count as right.
        out: The folder to write.
        calibration: A file that `asrmap calibrate` made for this model.
        raw: Give log posteriors even if the model has a calibration.
        ratings: People's ratings, as for `asrmap calibrate`. Prints how the scores correlate with them.
        phone_table: The IPA of the lexicon's phones, if they are not in a known alphabet.
        max_failed: The share of words that may be missing, and of utterances that may fail.
        nj: How many jobs to run at once. By default, one for each core.
        force: Replace an earlier result.
    """
    if raw and calibration is not None:
        raise UsageError("--raw gives scores without a calibration; give it or --calibration, not both")
    names = ["scores.jsonl", "speakers.tsv", "report.html"]
    with result_directory(out, force=force, names=names) as folder, parallel(nj):
        acoustic, speech = read_model(model), read_corpus(corpus)
        scale = None if raw else builtin_calibration(acoustic)
        scale = scale if calibration is None else read_calibration(Path(calibration), acoustic)
        transcripts = transcripts_for(acoustic, speech, read_lexicon(lexicon), phone_table, max_failed)
        rated = None if ratings is None else ratings_for(ratings, speech, transcripts)[0]
        speaker_of = {utterance.id: utterance.speaker for utterance in speech}
        sentences, failures = list[SentenceScore](), list(speech.failures)
        run = partial(_score_shard, acoustic, scale)
        for scored, failed in map_shards(run, shard_work(whole_speakers(apart(speech)), transcripts)):
            sentences += [sentence._replace(speaker=speaker_of[sentence.id]) for sentence in scored]
            failures += failed
        check_failures(failures, speech, max_failed)
        list_problems(folder, speech, failures, transcripts.missing)
        if unheard := [f"{sentence.id} ({sentence.problem})" for sentence in sentences if sentence.problem]:
            logger.warning("%d of the recordings got the lowest score: %s.", len(unheard), some(unheard, 4))

        speakers, grids = speaker_scores(sentences), file_names(speaker_of, ".TextGrid")
        write_scores(folder / "scores.jsonl", sentences)
        rows = ((one.speaker, one.score, one.posterior, len(one.sentences)) for one in speakers)
        write_table(folder / "speakers.tsv", ("speaker", "score", "posterior", "utterances"), rows)
        write_score_page(folder / "report.html", speakers, failures, calibrated=scale is not None)
        for sentence in sentences:
            write_score_textgrid(folder / grids[sentence.id], sentence)
    agreement = agreement_of(sentences, rated) if rated else None
    return Scored(sentences, speakers, scale is not None, failures, transcripts.missing, agreement)


def _score_shard(
    model: AcousticModel, calibration: Calibration | None, work: tuple[Corpus, Transcripts | None]
) -> tuple[list[SentenceScore], list[Failure]]:
    shard, failures = load_recordings(model, work)
    listener = Listener(model)
    return [sentence_score(listener, *heard, calibration) for heard in listener.listen(shard)], failures
