"""`asrmap align`"""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Ints
from asrmap.commands.inputs import check_failures, list_problems, transcripts_for
from asrmap.commands.options import checked
from asrmap.corpus.corpus import Corpus, Failure
from asrmap.corpus.passes import map_shards
from asrmap.corpus.shelf import Shelf
from asrmap.corpus.workers import parallel
from asrmap.formats.corpora import read_corpus
from asrmap.formats.kaldi.tables import table_key
from asrmap.formats.labels import CTM_FILES, ctm_texts, ctm_writer, file_names
from asrmap.formats.lexicons import read_lexicon
from asrmap.formats.models import read_model, write_model
from asrmap.formats.output import result_directory
from asrmap.formats.textgrids import textgrid_bytes
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.network import Silence
from asrmap.training.alignment import align_shard, labels_of, search_shards
from asrmap.training.spoken import load_shard, shard_work, unaligned
from asrmap.training.transcripts import MAX_FAILED, Transcripts


@dataclass
class Aligned:
    """`log_likelihood` is the total over all `frames`."""

    failures: list[Failure]
    missing_words: Counter[str]
    utterances: int = 0
    frames: int = 0
    log_likelihood: float = 0.0

    def __str__(self) -> str:
        failed = f"; {len(self.failures)} failed" if self.failures else ""
        fit = self.log_likelihood / max(self.frames, 1)
        return f"Aligned {self.utterances} utterances, with a log likelihood of {fit:.2f} a frame{failed}."


class _Found(NamedTuple):
    """An utterance as the files have it. What was not asked for is empty."""

    id: str
    frames: int
    log_likelihood: float
    textgrid: bytes
    ctm: tuple[str, str]
    mlf: bytes
    transition_ids: Ints


@checked
def align(
    model: str | Path,
    corpus: str | Path,
    lexicon: str | Path,
    out: str | Path,
    *,
    mlf: bool = False,
    ali: bool = False,
    silence: Silence = "optional",
    fmllr: bool = False,
    phone_table: str | Path | None = None,
    max_failed: float = MAX_FAILED,
    nj: int | None = None,
    force: bool = False,
) -> Aligned:
    """Find the times of words and phones: OUT/<id>.TextGrid, phones.ctm and words.ctm.

    Example: asrmap align exp/czech data/train lexicon.txt exp/czech_ali

    Args:
        model: A Kaldi, HTK or MFA model, or builtin:NAME.
        corpus: A Kaldi data directory, or a folder of audio with transcripts.
        lexicon: Pronunciations in the model's phones, or in another spelling of the same sounds.
        out: The folder to write.
        mlf: Also write aligned.mlf, for HTK.
        ali: Also write ali.1.gz, Kaldi's transition ids, and the model beside it, as steps/align_si.sh does.
        silence: Where the aligner adds silence: anywhere between words, at both ends only (HVite -b), or nowhere.
        fmllr: Align again with a transform for each speaker. Speaker-adapted models always do.
        phone_table: The IPA of the lexicon's phones, if they are not in a known alphabet.
        max_failed: The share of words that may be missing, and of utterances that may fail.
        nj: How many jobs to run at once. By default, one for each core.
        force: Replace an earlier result.
    """
    with result_directory(out, force=force, names=CTM_FILES) as folder, parallel(nj):
        acoustic, speech = read_model(model), read_corpus(corpus)
        transcripts = transcripts_for(acoustic, speech, read_lexicon(lexicon), phone_table, max_failed)
        result = Aligned(list(speech.failures), transcripts.missing)
        names, shelf, kept = file_names((utterance.id for utterance in speech), ".TextGrid"), Shelf(), {}
        work = shard_work(search_shards(acoustic, speech, fmllr, spoken=True), transcripts)
        with ctm_writer(folder) as write_ctm:
            for aligned, failures in map_shards(partial(_align_shard, acoustic, silence, fmllr, mlf, ali), work):
                result.failures += failures
                for found in aligned:
                    (folder / names[found.id]).write_bytes(found.textgrid)
                    write_ctm(found.ctm)
                    result.utterances += 1
                    result.frames += found.frames
                    result.log_likelihood += found.log_likelihood
                    if mlf or ali:  # these are sorted by id, and shards by speaker
                        kept[found.id] = shelf.put(np.frombuffer(found.mlf, np.uint8), found.transition_ids)
        check_failures(result.failures, speech, max_failed)
        list_problems(folder, speech, result.failures, transcripts.missing)
        if mlf:
            from asrmap.formats.htk.mlf import write_mlf

            write_mlf(folder / "aligned.mlf", (kept[key].take()[0].tobytes() for key in sorted(kept)))
        if ali:
            from asrmap.formats.kaldi.alignments import write_alignments

            write_alignments(folder / "ali.1.gz", ((key, kept[key].take()[1]) for key in sorted(kept, key=table_key)))
            (folder / "num_jobs").write_text("1\n")
            write_model(acoustic, folder)  # transition ids mean nothing without it
    return result


def _align_shard(
    model: AcousticModel, silence: Silence, fmllr: bool, mlf: bool, ali: bool, work: tuple[Corpus, Transcripts | None]
) -> tuple[list[_Found], list[Failure]]:
    shard, failures = load_shard(model.front_end, work)
    shard = align_shard(model, shard, silence, fmllr)
    found = []
    for item in shard:
        if path := item.path:
            labels, entry = labels_of(item, path, item.words, model), b""
            ids: Ints = np.zeros(0, np.int32)
            if mlf:
                from asrmap.formats.htk.mlf import mlf_entry

                entry = mlf_entry(labels)
            if ali:
                from asrmap.formats.kaldi.alignments import transition_ids

                ids = transition_ids(model, path)
            fit = float(path.log_likelihoods.sum(dtype=float))
            found.append(_Found(item.id, len(path), fit, textgrid_bytes(labels), ctm_texts(labels), entry, ids))
    return found, failures + unaligned(shard)
