"""`asrmap features`: a model's features, for Kaldi's or HTK's own programs."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from asrmap.arrays import Floats
from asrmap.commands.inputs import check_failures, check_share
from asrmap.commands.options import checked
from asrmap.corpus.analysis import analyse
from asrmap.corpus.corpus import Corpus, Failure
from asrmap.corpus.passes import map_shards
from asrmap.corpus.shelf import Shelf, Shelved
from asrmap.corpus.splitting import corpus_shards
from asrmap.corpus.workers import parallel
from asrmap.errors import AsrmapError, UsageError
from asrmap.formats.corpora import read_corpus
from asrmap.formats.kaldi.tables import is_stream, matrix_writer, parse_specifier, table_key
from asrmap.formats.labels import file_names
from asrmap.formats.models import read_model
from asrmap.formats.output import result_directory, write_failures
from asrmap.hmm.model import AcousticModel
from asrmap.signal.front_end import FrontEnd
from asrmap.training.transcripts import MAX_FAILED

logger = logging.getLogger(__name__)

_HTK = "htk:"


@dataclass
class WrittenFeatures:
    """How much was written, and the utterances that were not."""

    failures: list[Failure]
    utterances: int = 0
    frames: int = 0
    dimension: int = 0

    def __str__(self) -> str:
        failed = f"; {len(self.failures)} failed" if self.failures else ""
        return f"{self.utterances} utterances, {self.frames} frames of {self.dimension} values{failed}"


@checked
def features(
    model: str | Path,
    corpus: str | Path,
    wspecifier: str,
    *,
    raw: bool = False,
    max_failed: float = MAX_FAILED,
    nj: int | None = None,
    force: bool = False,
) -> WrittenFeatures | None:
    """Write the features that a model sees: normalised by speaker, with its deltas or its transform.

    Example: asrmap features exp/mono data/test ark,scp:feats.ark,feats.scp

    Args:
        model: A Kaldi, HTK or MFA model, or builtin:NAME.
        corpus: A Kaldi data directory, a folder of audio, or an rspecifier of stored features. It needs no text.
        wspecifier: A Kaldi table, such as ark:FILE, ark,t:- or 'ark:| gzip > FILE'; or htk:FOLDER, for HTK parameter
            files and their list, features.scp. Nothing else is printed or returned if the table is a stream.
        raw: Stop after the analysis. This is what belongs in a feats.scp, as Kaldi's scripts do the rest.
        max_failed: The share of utterances that may fail, from 0 to 1.
        nj: How many jobs to run at once. By default, one for each core.
        force: Replace files that are there already.
    """
    check_share(max_failed)
    for_htk = wspecifier.startswith(_HTK)
    streamed = not for_htk and any(map(is_stream, parse_specifier(wspecifier, writing=True).target.split(",", 1)))
    acoustic, speech = read_model(model), read_corpus(corpus)
    result = WrittenFeatures(list(speech.failures))
    front_end = FrontEnd(acoustic.front_end.analysis) if raw else acoustic.front_end
    writer: AbstractContextManager[Callable[[str, Floats], None]]
    if for_htk:
        front_end, kind = _for_htk(acoustic, front_end)
        writer = _htk_writer(wspecifier.removeprefix(_HTK), speech, front_end, kind, result.failures, force)
    else:
        writer = matrix_writer(wspecifier, force=force)
    with writer as write, parallel(nj):
        for name, frames in _in_order(speech, front_end, result.failures):
            if not raw and frames.shape[1] != (needed := sum(bank.dimension for bank in acoustic.streams)):
                raise AsrmapError(f"{name} has {frames.shape[1]} values a frame, and {model} needs {needed}")
            write(name, frames)
            result.utterances += 1
            result.frames += len(frames)
            result.dimension = frames.shape[1]
        for name, reason in sorted(result.failures):
            logger.warning("%s failed: %s", name, reason)
        check_failures(result.failures, speech, max_failed)
    if streamed:
        logger.info("%s", result)
    return None if streamed else result


def _shard_features(front_end: FrontEnd, shard: Corpus) -> tuple[dict[str, Floats], list[Failure]]:
    done, failures = analyse(shard, front_end)
    return {item.utterance.id: item.frames for item in done}, failures


def _in_order(corpus: Corpus, front_end: FrontEnd, failures: list[Failure]) -> Iterator[tuple[str, Floats]]:
    """Features in Kaldi's order of keys, which is not that of the shards if speakers take turns in it."""
    due = sorted((utterance.id for utterance in corpus), key=table_key, reverse=True)
    shelf, waiting = Shelf(), dict[str, Shelved | None]()
    for done, failed in map_shards(partial(_shard_features, front_end), corpus_shards(corpus, front_end)):
        failures += failed
        waiting |= {failure.id: None for failure in failed}
        while due and (due[-1] in done or due[-1] in waiting):
            if (name := due.pop()) in done:
                yield name, front_end.expand(done.pop(name))
            elif shelved := waiting.pop(name):
                yield name, front_end.expand(*shelved.take())
        waiting |= {name: shelf.put(frames) for name, frames in done.items()}


def _for_htk(model: AcousticModel, front_end: FrontEnd) -> tuple[FrontEnd, str]:
    """The parameter kind that the model has in HTK's format. HTK parts its own kinds into streams itself."""
    from asrmap.formats.htk.settings import coding_settings

    coding = coding_settings(model)
    return (FrontEnd(front_end.analysis), str(coding["TARGETKIND"])) if coding else (front_end, "USER")


@contextmanager
def _htk_writer(
    out: str, corpus: Corpus, front_end: FrontEnd, kind: str, failures: list[Failure], force: bool
) -> Iterator[Callable[[str, Floats], None]]:
    from asrmap.formats.htk.names import escape
    from asrmap.formats.htk.parameters import write_parameters

    if not out:
        raise UsageError("htk: needs a folder, as in htk:features")
    names, listed = file_names((utterance.id for utterance in corpus), ".htk"), []
    with result_directory(out, force=force, names=["features.scp", *names.values()]) as folder:

        def write(name: str, frames: Floats) -> None:
            write_parameters(folder / names[name], frames, front_end.frame_period, kind)
            listed.append(escape(str(Path(out, names[name]).absolute())) + "\n")

        yield write
        (folder / "features.scp").write_text("".join(listed), "utf-8")
        if failures:
            write_failures(folder / "failed.tsv", failures)
