"""asrmap model convert"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from asrmap.errors import some
from asrmap.formats.kaldi.fitting import tee_phones
from asrmap.formats.lexicons import read_lexicon
from asrmap.formats.mfa.archive import write_zip
from asrmap.formats.models import ModelFormat, format_of, read_model, write_model
from asrmap.formats.output import result_directory, result_file
from asrmap.hmm.model import AcousticModel
from asrmap.signal.kaldi_features import KaldiAnalysis

_NAMES = {"kaldi": "Kaldi", "htk": "HTK", "mfa": "MFA"}


@dataclass(frozen=True)
class Conversion:
    """`notes` say what differs in the new format, and how to run the model there."""

    out: Path
    source_format: ModelFormat
    format: ModelFormat
    notes: tuple[str, ...]

    def __str__(self) -> str:
        head = f"Wrote {self.out}: {_NAMES[self.source_format]} to {_NAMES[self.format]}, with the same Gaussians."
        return "\n".join([head, *self.notes])


def convert_model(
    model: str | Path, out: str | Path, *, format: ModelFormat, lexicon: str | Path | None = None, force: bool = False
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
        force: Replace an earlier result.
    """
    with _staging(Path(out), force) as folder:
        loaded = read_model(model)
        write_model(loaded, folder, format, lexicon=None if lexicon is None else read_lexicon(lexicon))
    return Conversion(Path(out), format_of(loaded), format, tuple(_notes(loaded, format)))


@contextmanager
def _staging(out: Path, force: bool) -> Iterator[Path]:
    if out.suffix.lower() != ".zip":
        with result_directory(out, force=force) as folder:
            yield folder
        return
    with result_file(out, force=force) as file, tempfile.TemporaryDirectory() as scratch:
        yield Path(scratch)
        write_zip(Path(scratch), file)


def _notes(model: AcousticModel, format: ModelFormat) -> Iterator[str]:
    analysis = model.front_end.analysis
    if analysis is None:
        yield "The model does not say how its features were computed: use those that it was trained on."
    elif isinstance(analysis, KaldiAnalysis) == (format == "htk"):
        yield (
            f"{_NAMES[format]} cannot compute this model's features. The likelihoods are exact only on "
            "those that `asrmap features` writes."
        )
    if format != "htk":
        if pauses := tee_phones(model):
            yield f"{some(sorted(pauses))} can no longer be skipped: leave it out of words, and use optional silence."
        if model.tying.word_internal and model.tying.context_dependent and not model.units.positional:
            yield "Contexts stop at word boundaries, so the phones now have word positions (_B, _I, _E, _S)."
    if format != "mfa" and (extras := getattr(model.native.get("mfa"), "extras", None)):
        yield f"Not copied, as only MFA uses them: {some(extras)}."
