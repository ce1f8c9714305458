"""`asrmap adapt`"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from asrmap.commands.evaluation import Comparison, HeldOut, training_fit
from asrmap.commands.inputs import check_failures, check_share, lexicon_for, list_problems
from asrmap.commands.mapping_outputs import describe_written
from asrmap.commands.model_outputs import format_for, model_directory
from asrmap.commands.options import checked
from asrmap.corpus.corpus import Failure
from asrmap.corpus.workers import parallel
from asrmap.errors import UsageError
from asrmap.formats.corpora import read_corpus
from asrmap.formats.kaldi.tables import matrix_writer
from asrmap.formats.lexicons import read_lexicon
from asrmap.formats.models import ModelFormat, format_of, read_model, write_model
from asrmap.gmm.statistics import Priors
from asrmap.hmm.model import AcousticModel
from asrmap.training.adaptation import OFF, Adaptation, adapt_model
from asrmap.training.alignment import align_speech
from asrmap.training.retraining import PARAMETERS, parse_parameters
from asrmap.training.speech import Speech
from asrmap.training.transcripts import MAX_FAILED, transcripts_of, words_of

Method = Literal["all", "map", "mllr", "fmllr"]


@dataclass(frozen=True, eq=False)
class Trained:
    """`log_likelihood` is for one frame of the training speech."""

    out: Path
    format: ModelFormat
    model: AcousticModel
    log_likelihood: float
    held_out: Comparison | None
    failures: list[Failure]

    def __str__(self) -> str:
        fit = self.held_out or training_fit(self.log_likelihood)
        return f"{describe_written(self.model, self.format, self.out)}\n{fit}"


@checked
def adapt(
    model: str | Path,
    corpus: str | Path,
    lexicon: str | Path,
    out: str | Path,
    *,
    method: Method = "all",
    update: str = ",".join(PARAMETERS),
    tau: float = Adaptation.gaussians.means,
    classes: int = Adaptation.classes,
    iterations: int = Adaptation.iterations,
    dev: str | Path | None = None,
    format: ModelFormat | None = None,
    phone_table: str | Path | None = None,
    max_failed: float = MAX_FAILED,
    nj: int | None = None,
    force: bool = False,
) -> Trained:
    """Adapt a model to a corpus. Its phones, tying and size stay as they are.

    Example: asrmap adapt exp/tri data/new_room lexicon.txt exp/tri_room --dev data/new_room_test

    Args:
        model: A Kaldi, HTK or MFA model, or builtin:NAME.
        corpus: A Kaldi data directory, or a folder of audio with transcripts.
        lexicon: Pronunciations in the model's phones, or in another spelling of the same sounds.
        out: The folder to write, or a zip for MFA if the name ends in .zip.
        method: map: each Gaussian from its own frames. mllr: a transform of the means for each regression class.
            all: mllr, shifts for each phone and state, then map. fmllr: a transform of each speaker's features,
            written to trans.ark, and then all of those, which gives a speaker-adapted model.
        update: What may change, with commas between.
        tau: How many frames a Gaussian's present mean is worth in MAP.
        classes: How many regression classes the speech has in MLLR.
        iterations: How many times to align and adapt.
        dev: A corpus of held-out speech, on which to report the fit before and after.
        format: The toolkit to write for. By default, the model's.
        phone_table: The IPA of the lexicon's phones, if they are not in a known alphabet.
        max_failed: The share of words that may be missing, and of utterances that may fail.
        nj: How many jobs to run at once. By default, one for each core.
        force: Replace an earlier result.
    """
    check_share(max_failed)
    settings = _settings(method, parse_parameters(update), tau, classes, iterations)
    format = format_for(out, format)
    with model_directory(out, force=force, names=("final.mdl", "hmmdefs")) as folder, parallel(nj):
        before, utterances = read_model(model), read_corpus(corpus)
        entries, format = lexicon_for(before, read_lexicon(lexicon), phone_table), format or format_of(before)
        transcripts = transcripts_of(words_of(utterances, entries), entries, before.units, max_failed)
        speech = Speech.load(utterances, transcripts, before.front_end)
        check_failures(speech.unreadable, utterances, max_failed)
        held_out = HeldOut.load(dev, before, entries, speech, max_failed) if dev else None

        start = replace(before, unadapted=before.speaker_independent.bank) if method == "fmllr" else before
        after, speech = adapt_model(start, speech, settings)
        speech = align_speech(after, speech)
        check_failures(speech.failures, utterances, max_failed)
        write_model(after, folder, format, lexicon=entries)
        if transforms := {item.speaker: item.transform for item in speech if item.transform is not None}:
            with matrix_writer(f"ark:{folder / 'trans.ark'}") as write:
                for speaker in sorted(transforms, key=str.encode):
                    write(speaker, transforms[speaker])
        list_problems(folder, utterances, speech.failures, transcripts.missing)
        comparison = held_out.compare(before, after, "not adapted") if held_out else None
    return Trained(Path(out), format, after, speech.log_likelihood, comparison, speech.failures)


def _settings(method: Method, parameters: set[str], tau: float, classes: int, iterations: int) -> Adaptation:
    if min(classes, iterations) < 1 or not tau >= 0:
        raise UsageError("--classes and --iterations must be at least 1, and --tau at least 0")
    usual = Adaptation(classes=classes, iterations=iterations)
    counts = tau, usual.gaussians.variances, usual.gaussians.weights, usual.transitions
    *gaussians, transitions = (
        count if name in parameters and method != "mllr" else OFF
        for name, count in zip(PARAMETERS, counts, strict=True)
    )
    settings = replace(usual, gaussians=Priors(*gaussians), transitions=transitions)
    if method == "map" or "means" not in parameters:
        return replace(settings, compensation=OFF, regression=OFF, phones=OFF, states=OFF)
    return replace(settings, phones=OFF, states=OFF) if method == "mllr" else settings
