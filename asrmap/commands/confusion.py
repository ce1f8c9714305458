"""`asrmap confusion`"""

from dataclasses import dataclass
from pathlib import Path

from asrmap.commands.inputs import check_failures, list_problems
from asrmap.commands.mapping_inputs import prepare
from asrmap.commands.options import checked
from asrmap.corpus.workers import parallel
from asrmap.formats.mappings import write_confusion
from asrmap.formats.output import result_directory
from asrmap.mapping.assembly import Assembly
from asrmap.mapping.bootstrap import Settings, estimate_mapping
from asrmap.mapping.confusion import Confusion, Level
from asrmap.training.transcripts import MAX_FAILED


@dataclass(frozen=True, eq=False)
class Counted:
    out: Path
    confusion: Confusion

    def __str__(self) -> str:
        rows, columns = self.confusion.counts.shape
        frames = self.confusion.counts.sum()
        return f"Wrote {self.out}: {frames:.0f} frames, between {rows} target states and {columns} source states."


@checked
def confusion(
    corpus: str | Path,
    lexicon: str | Path,
    out: str | Path,
    *,
    source: list[str] | None = None,
    level: Level = "state",
    compete: bool = False,
    alignments: str | Path | None = None,
    phone_table: str | Path | None = None,
    no_normalise: bool = False,
    iterations: int = Settings.iterations,
    max_failed: float = MAX_FAILED,
    nj: int | None = None,
    force: bool = False,
) -> Counted:
    """Count the frames that each target phone or state shares with each of the sources'.

    OUT/confusion.tsv has the counts with their joint and conditional probabilities; `asrmap map` reads OUT.

    Example: asrmap confusion data/train lexicon.txt exp/confusion

    Args:
        corpus: A Kaldi data directory, or a folder of audio with transcripts.
        lexicon: The target's lexicon, or a Kaldi lang directory.
        out: The folder to write.
        source: [NAME=]MODEL to borrow from; repeat it for several. By default, builtin:multilingual.
        level: Run the sources in a loop of phones, or with every state a unit of its own.
        compete: Let the target's own models compete with the sources. They appear as the source "(target)".
        alignments: A first alignment of the phones: CTM, TextGrids, MLF or Kaldi's ali.
        phone_table: The IPA of the lexicon's phones, if they are not in a known alphabet.
        no_normalise: Do not move the sources towards the recordings before counting.
        iterations: How many times to align and count. With 1, --alignments is counted as it is.
        max_failed: The share of words that may be missing, and of utterances that may fail.
        nj: How many jobs to run at once. By default, one for each core.
        force: Replace an earlier result.
    """
    settings = Settings(level, iterations=iterations, compete=compete, normalise=not no_normalise)
    with result_directory(out, force=force, names=["confusion.tsv"]) as folder, parallel(nj):
        job = prepare(
            corpus, lexicon, source=source, format=None, front_end=None, exact=False,
            max_states=Assembly.max_states, alignments=alignments, phone_table=phone_table, strict=not alignments,
            max_failed=max_failed,
        )  # fmt: skip
        estimate = estimate_mapping(job.target, job.sources, job.speech, settings, labels=job.labels, both_counts=True)
        check_failures(estimate.speech.failures, job.corpus, max_failed)
        list_problems(folder, job.corpus, estimate.speech.failures, job.transcripts.missing)
        write_confusion(estimate.confusion, folder)
    return Counted(Path(out), estimate.confusion)
