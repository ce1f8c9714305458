"""asrmap model convert"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from asrmap.commands.model_outputs import model_directory
from asrmap.commands.options import checked
from asrmap.errors import UsageError, some
from asrmap.formats.kaldi.fitting import tee_phones
from asrmap.formats.lexicons import read_lexicon
from asrmap.formats.models import ModelFormat, format_of, read_model, write_model
from asrmap.hmm.model import AcousticModel
from asrmap.signal.kaldi_features import KaldiAnalysis

_NAMES = {"kaldi": "Kaldi", "htk": "HTK", "mfa": "MFA"}


@dataclass(frozen=True)
class Conversion:
    """`notes` say what differs in the new format, and how to run the model there."""

    out: Path
    source_format: ModelFormat
    format: ModelFormat
    exact: bool
    notes: tuple[str, ...]

    def __str__(self) -> str:
        gaussians = "the same Gaussians" if self.exact else "new Gaussians that approximate the old"
        head = f"Wrote {self.out}: {_NAMES[self.source_format]} to {_NAMES[self.format]}, with {gaussians}."
        return "\n".join([head, *self.notes])


@checked
def convert_model(
    model: str | Path,
    out: str | Path,
    *,
    format: ModelFormat,
    lexicon: str | Path | None = None,
    corpus: str | Path | None = None,
    front_end: str | Path | None = None,
    max_gaussians: int | None = None,
    force: bool = False,
) -> Conversion:
    """Write a model in another toolkit's format, with the same state likelihoods.

    What the format cannot hold is refused by name.

    Example:
        asrmap model convert exp/tri3 tri3.zip --format mfa

    Args:
        model: A Kaldi exp directory, an HTK directory or MMF, an MFA zip or directory, or builtin:NAME.
        out: The folder to write, or a zip if the name ends in .zip.
        format: The toolkit to write for.
        lexicon: A lexicon in the model's phones, to write as lexicon.txt and as Kaldi's lang/ or HTK's dict.
        corpus: Some minutes of audio, with no need of text. The model is then carried over, approximately, to
            features that the other toolkit computes itself.
        front_end: With --corpus: a model, mfcc.conf or HTK config that names those features.
        max_gaussians: Merge Gaussians until there are no more than this.
        force: Replace an earlier result.
    """
    if front_end and not corpus:
        raise UsageError("--front-end needs --corpus: audio on which to compute both kinds of features")
    with model_directory(out, force=force) as folder:
        loaded = read_model(model)
        changed = _crossed(loaded, format, corpus, front_end) if corpus else loaded
        if max_gaussians is not None and max_gaussians < changed.gaussian_count:
            from asrmap.hmm.reduction import within_budget

            changed = within_budget(changed, max_gaussians)
        write_model(changed, folder, format, lexicon=None if lexicon is None else read_lexicon(lexicon))
    return Conversion(Path(out), format_of(loaded), format, changed is loaded, tuple(_notes(changed, format)))


def _crossed(model: AcousticModel, format: ModelFormat, corpus: str | Path, spec: str | Path | None) -> AcousticModel:
    from asrmap.corpus.workers import parallel
    from asrmap.formats.corpora import read_corpus
    from asrmap.formats.front_ends import read_wanted_front_end
    from asrmap.training.crossing import for_toolkit, onto

    wanted = read_wanted_front_end(spec) if spec else for_toolkit(model.front_end, format)
    with parallel():
        return onto(model, wanted, read_corpus(corpus)) if wanted else model


def _notes(model: AcousticModel, format: ModelFormat) -> Iterator[str]:
    analysis = model.front_end.analysis
    if analysis is None:
        yield "The model does not say how its features were computed: use those that it was trained on."
    elif isinstance(analysis, KaldiAnalysis) == (format == "htk"):
        yield (
            f"{_NAMES[format]} cannot compute this model's features. The likelihoods are exact only on "
            "those that `asrmap features` writes. With --corpus, the model is carried over to features that it can."
        )
    if format != "htk":
        if pauses := tee_phones(model):
            yield f"{some(sorted(pauses))} can no longer be skipped: leave it out of words, and use optional silence."
        if model.tying.word_internal and model.tying.context_dependent and not model.units.positional:
            yield "Contexts stop at word boundaries, so the phones now have word positions (_B, _I, _E, _S)."
    if format != "mfa" and (extras := getattr(model.native.get("mfa"), "extras", None)):
        yield f"Not copied, as only MFA uses them: {some(extras)}."
