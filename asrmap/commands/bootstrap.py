"""`asrmap bootstrap`"""

import logging
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from asrmap.commands.evaluation import Comparison, HeldOut, training_fit
from asrmap.commands.inputs import check_failures, list_problems
from asrmap.commands.mapping_inputs import MODEL_FILES, prepare
from asrmap.commands.mapping_outputs import Built, note_unserved, write_built
from asrmap.commands.model_outputs import format_for, model_directory, see_report
from asrmap.commands.options import checked
from asrmap.corpus.corpus import Failure
from asrmap.corpus.workers import parallel
from asrmap.errors import some
from asrmap.formats.mappings import read_mapping, write_graphml
from asrmap.formats.models import ModelFormat
from asrmap.mapping.assembly import Assembly, assemble_model
from asrmap.mapping.bootstrap import Settings, estimate_mapping, finished_model, seed_mapping
from asrmap.mapping.confusion import Level
from asrmap.mapping.criteria import Choice, Criterion
from asrmap.report.bootstrap import write_bootstrap_report
from asrmap.training.adaptation import Adaptation
from asrmap.training.transcripts import MAX_FAILED

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Bootstrapped(Built):
    """`phone_frames` says how many frames each speech phone had. `log_likelihood` is on the training speech."""

    phone_frames: dict[str, int]
    log_likelihood: float
    held_out: Comparison | None
    failures: list[Failure]
    missing_words: Counter[str]

    @property
    def unseen_phones(self) -> list[str]:
        return [phone for phone, frames in self.phone_frames.items() if not frames]

    @property
    def findings(self) -> str:
        unseen = self.unseen_phones
        listing = f"Not in the audio, so built from phonology alone: {some(unseen, 100)}.\n" if unseen else ""
        return f"{listing}{self.held_out or training_fit(self.log_likelihood)}"

    def __str__(self) -> str:
        return f"{super().__str__()}\n{self.findings}\n{see_report(self.out)}"


@checked
def bootstrap(
    corpus: str | Path,
    lexicon: str | Path,
    out: str | Path,
    *,
    source: list[str] | None = None,
    format: ModelFormat | None = None,
    dev: str | Path | None = None,
    phone_table: str | Path | None = None,
    alignments: str | Path | None = None,
    mapping: str | Path | None = None,
    front_end: str | Path | None = None,
    level: Level = "state",
    criterion: Criterion = "soft",
    n_best: int | None = None,
    max_distance: float = Choice.max_distance,
    no_adapt: bool = False,
    no_normalise: bool = False,
    compete: bool = False,
    iterations: int = Settings.iterations,
    max_states: int = Assembly.max_states,
    max_gaussians: int = Assembly.max_gaussians,
    top_gaussians: int = Assembly.top_gaussians,
    graphml: bool = False,
    max_failed: float = MAX_FAILED,
    nj: int | None = None,
    force: bool = False,
) -> Bootstrapped:
    """Build an acoustic model for a new language from a few minutes of its transcribed speech.

    Example: asrmap bootstrap data/train lexicon.txt exp/czech --dev data/test

    Args:
        corpus: A Kaldi data directory, or a folder of audio with transcripts.
        lexicon: In IPA, X-SAMPA, CMUdict or BEEP phones; or a Kaldi lang directory, whose phone ids are kept.
        out: The folder to write, or a zip for MFA if the name ends in .zip.
        source: [NAME=]MODEL to borrow from; repeat it for several. By default, builtin:multilingual.
        format: The toolkit to write for. By default, that of the first source.
        dev: A corpus of held-out speech, on which to report the error rate before and after.
        phone_table: The IPA of the lexicon's phones, if they are not in a known alphabet.
        alignments: A first alignment of the phones: CTM, TextGrids, MLF or Kaldi's ali.
        mapping: A table like mapping.tsv. The phones that it names keep those sources.
        front_end: A model, mfcc.conf or HTK config whose features the result must run on.
        level: Map whole phones, or each of their states.
        criterion: 1: the most frames in common. 2: the same, for the source's share. 3: each source used once.
            soft: mixture weights by EM.
        n_best: How many sources each state takes. By default 3, or 8 with the soft criterion.
        max_distance: The phonetic constraint: how much less alike than the nearest a source may be (0 to 2).
        no_adapt: Leave the sources' Gaussians exactly as they are.
        no_normalise: Do not move the sources towards the recordings before mapping.
        compete: Let the target's own models compete with the sources, for criteria 1 to 3.
        iterations: How many times to align and map.
        max_states: The most tied states; 0 gives monophones, as monophone sources always do.
        max_gaussians: The most Gaussians in the model.
        top_gaussians: The most Gaussians in a state: those with the highest weights.
        graphml: Also write the mapping as a graph, mapping.graphml.
        max_failed: The share of words that may be missing, and of utterances that may fail.
        nj: How many jobs to run at once. By default, one for each core.
        force: Replace an earlier result.
    """
    choice, assembly = Choice(criterion, n_best, max_distance), Assembly(max_states, max_gaussians, top_gaussians)
    adaptation = None if no_adapt else Adaptation()
    settings = Settings(level, choice, assembly, adaptation, iterations, compete, not no_normalise, not front_end)
    format = format_for(out, format)
    with model_directory(out, force=force, names=MODEL_FILES) as folder, parallel(nj):
        job = prepare(
            corpus, lexicon, source=source, format=format, front_end=front_end, exact=no_adapt,
            max_states=max_states, alignments=alignments, phone_table=phone_table,
            strict=not (alignments or mapping), max_failed=max_failed,
        )  # fmt: skip
        target, sources = job.target, job.sources
        fixed = read_mapping(Path(mapping), target.places, sources.places).weights if mapping else None
        before = held_out = None
        if dev:
            before = assemble_model(target, sources, seed_mapping(target, sources, Choice()).weights, assembly)
            held_out = HeldOut.load(dev, before, target.lexicon, job.speech, max_failed)

        estimate = estimate_mapping(target, sources, job.speech, settings, labels=job.labels, fixed=fixed)
        check_failures(estimate.speech.failures, job.corpus, max_failed)
        note_unserved(estimate.mapping)
        model, speech = finished_model(target, sources, estimate, settings)
        seen = sum(np.bincount(path.states, minlength=model.state_count) for path in speech.paths)
        model = replace(model, occupancies=seen + np.asarray(model.occupancies))

        frames: Counter[str] = Counter(dict.fromkeys(target.units.speech_phones, 0))
        for place, count in zip(target.places, estimate.frames.tolist(), strict=True):
            if place.speech:
                frames[place.phone] += int(count)
        built = write_built(model, estimate.mapping, target, job.format, folder, out)
        list_problems(folder, job.corpus, speech.failures, job.transcripts.missing)
        comparison = held_out.compare(before, model, "phonology alone") if held_out else None
        result = Bootstrapped(
            **vars(built), phone_frames=dict(frames), log_likelihood=speech.log_likelihood, held_out=comparison,
            failures=speech.failures, missing_words=job.transcripts.missing,
        )  # fmt: skip
        write_bootstrap_report(
            folder / "report.html", target, estimate.confusion, estimate.mapping, speech,
            phone_frames=result.phone_frames, missing_words=result.missing_words, summary=result.findings,
        )  # fmt: skip
        if graphml:
            write_graphml(estimate.mapping, folder / "mapping.graphml")
    return result
