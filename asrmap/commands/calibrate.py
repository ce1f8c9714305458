"""`asrmap calibrate`"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from asrmap.commands.inputs import check_failures, transcripts_for
from asrmap.commands.options import checked
from asrmap.commands.score_inputs import load_recordings, ratings_for
from asrmap.corpus.corpus import Corpus, Failure
from asrmap.corpus.passes import map_shards
from asrmap.corpus.splitting import whole_speakers
from asrmap.corpus.workers import parallel
from asrmap.errors import AsrmapError, UsageError, some
from asrmap.formats.calibrations import write_calibration
from asrmap.formats.corpora import read_corpus
from asrmap.formats.lexicons import read_lexicon
from asrmap.formats.models import read_model
from asrmap.formats.output import result_file
from asrmap.hmm.model import AcousticModel
from asrmap.scoring.agreement import Agreement, cross_validate
from asrmap.scoring.calibration import fit_calibration
from asrmap.scoring.evidence import Listener, apart
from asrmap.scoring.examples import Example, examples_of
from asrmap.scoring.ratings import Rating
from asrmap.training.spoken import shard_work
from asrmap.training.transcripts import MAX_FAILED, Transcripts

logger = logging.getLogger(__name__)

LEAST_RECORDINGS = 30


@dataclass(frozen=True)
class Calibrated:
    """`agreement` is on speakers who were held out in turn."""

    recordings: int
    failures: list[Failure]
    agreement: Agreement | None

    def __str__(self) -> str:
        summary = f"Fitted a calibration on {self.recordings} rated recordings."
        return f"{summary} On speakers held out in turn:\n{self.agreement}" if self.agreement else summary


@checked
def calibrate(
    model: str | Path,
    corpus: str | Path,
    lexicon: str | Path,
    ratings: str | Path,
    out: str | Path,
    *,
    folds: int = 5,
    phone_table: str | Path | None = None,
    max_failed: float = MAX_FAILED,
    nj: int | None = None,
    force: bool = False,
) -> Calibrated:
    """Learn to score as your raters do, for `asrmap score --calibration`.

    Example: asrmap calibrate exp/czech data/learners lexicon.txt ratings.tsv czech.calibration

    Args:
        model: A Kaldi, HTK or MFA model, or builtin:NAME. The calibration holds for this model only.
        corpus: The recordings that were rated, with the texts that were to be read.
        lexicon: The pronunciations that count as right.
        ratings: From 0 to 10. A table with the columns id and score, or JSON lines laid out like scores.jsonl.
        out: The file to write.
        folds: Into how many groups the speakers are cut to measure the result. 0 skips that.
        phone_table: The IPA of the lexicon's phones, if they are not in a known alphabet.
        max_failed: The share of words that may be missing, and of utterances that may fail.
        nj: How many jobs to run at once. By default, one for each core.
        force: Replace an earlier result.
    """
    if folds < 0 or folds == 1:
        raise UsageError(f"--folds must be 0 or at least 2, not {folds}")
    with result_file(out, force=force) as path, parallel(nj):
        acoustic, speech = read_model(model), read_corpus(corpus)
        transcripts = transcripts_for(acoustic, speech, read_lexicon(lexicon), phone_table, max_failed)
        rated, speech = ratings_for(ratings, speech, transcripts)
        examples, failures = list[Example](), list(speech.failures)
        for found, failed in map_shards(
            partial(_examples, acoustic, rated), shard_work(whole_speakers(apart(speech)), transcripts)
        ):
            examples += found
            failures += failed
        used = [example.targets.sentence for example in examples if not example.spoilt]
        check_failures(failures, speech, max_failed)
        if failures:
            logger.warning("Left out %s.", some(f"{name} ({reason})" for name, reason in failures))
        if len(used) < LEAST_RECORDINGS:
            raise AsrmapError(
                f"there are {len(used)} rated recordings; a calibration needs at least {LEAST_RECORDINGS}"
            )
        if len(set(used)) == 1:
            raise AsrmapError(f"every recording is rated {used[0]:g}; a calibration needs both good and poor ones")
        write_calibration(path, fit_calibration(acoustic, examples))
        agreement = cross_validate(acoustic, examples, {one.id: one.speaker for one in speech}, rated, folds)
    return Calibrated(len(used), failures, agreement)


def _examples(
    model: AcousticModel, ratings: Mapping[str, Rating], work: tuple[Corpus, Transcripts | None]
) -> tuple[list[Example], list[Failure]]:
    shard, failures = load_recordings(model, work)
    examples = examples_of(Listener(model), ratings, shard)
    heard = {example.item.id for example in examples}
    return examples, failures + [Failure(item.id, "its text was not heard") for item in shard if item.id not in heard]
