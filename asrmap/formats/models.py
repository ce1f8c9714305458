"""Read and write a model in any format."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from asrmap.errors import AsrmapError, InputError, UsageError, some
from asrmap.hmm.model import AcousticModel

if TYPE_CHECKING:
    from asrmap.phonetics.lexicon import Lexicon


ModelFormat = Literal["kaldi", "htk", "mfa"]
BUILTIN = "builtin:"
_KALDI_START = b"<TransitionModel>"


def read_model(spec: str | Path) -> AcousticModel:
    """Read a Kaldi directory or `.mdl` file, an HTK directory or MMF, an MFA zip or directory, or `builtin:NAME`."""
    if str(spec).startswith(BUILTIN):
        from asrmap.formats.builtin import read_builtin

        return read_builtin(str(spec).removeprefix(BUILTIN))
    path = Path(spec)
    if not path.exists():
        problem = "is a link to a file that is gone" if path.is_symlink() else "does not exist"
        raise InputError(path, f"{problem}; a model is a Kaldi, HTK or MFA folder or file, or builtin:NAME")
    if path.is_file() and _head(path).startswith(b"PK"):
        from asrmap.formats.mfa.archive import read_zipped

        if model := read_zipped(path, read_model):
            return model
    if file := _kaldi_file(path):
        if any(file.with_name(name).exists() for name in ("meta.json", "meta.yaml")):
            from asrmap.formats.mfa.model import read_mfa_model

            return read_mfa_model(file)
        from asrmap.formats.kaldi.directory import read_kaldi_model

        return read_kaldi_model(file)
    from asrmap.formats.htk.model import is_htk_model, read_htk_model

    if is_htk_model(path):
        return read_htk_model(path)
    zips = sorted(file for file in path.glob("*.[zZ][iI][pP]") if file.is_file() and not file.name.startswith("."))
    found = sorted(each.parent for each in path.glob("*/final.mdl")) or zips
    if len(zips) == 1 and found == zips:
        return read_model(zips[0])
    hint = f"did you mean {found[-1]}?" if found else "expected Kaldi's final.mdl, HTK's hmmdefs or an MFA zip"
    raise InputError(path, f"is not an acoustic model; {hint}")


def format_of(model: AcousticModel) -> ModelFormat:
    """The format that a model was read from; Kaldi for one that was made in memory."""
    return "mfa" if "mfa" in model.native else "htk" if "htk" in model.native else "kaldi"


def write_model(
    model: AcousticModel, folder: str | Path, format: ModelFormat = "kaldi", *, lexicon: "Lexicon | None" = None
) -> None:
    """Write a model's files into a folder. A lexicon adds `lexicon.txt`, and Kaldi's `lang/` or HTK's `dict`."""
    if format not in get_args(ModelFormat):
        raise UsageError(f"no model format is called {format!r}; choose kaldi, htk or mfa")
    if lexicon is not None and (unknown := sorted(set(lexicon.phones).difference(model.units.phones))):
        examples = some(f"{phone} (in {lexicon.examples(phone, 1)[0]})" for phone in unknown)
        raise AsrmapError(f"the lexicon has phones that the model lacks: {examples}; see `asrmap lexicon check`")
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    if format == "htk":
        from asrmap.formats.htk.model import write_htk_model

        write_htk_model(model, folder, lexicon)
    else:
        lexicon = _write_on_kaldi(model, folder, format, lexicon)
    if lexicon is not None:
        from asrmap.formats.lexicons import write_lexicon

        write_lexicon(lexicon, folder / "lexicon.txt", "mfa" if format == "mfa" else "kaldi")


def _write_on_kaldi(
    model: AcousticModel, folder: Path, format: ModelFormat, lexicon: "Lexicon | None"
) -> "Lexicon | None":
    """Write for Kaldi or MFA, and return the lexicon as they need it."""
    from asrmap.formats.kaldi.directory import write_kaldi_model
    from asrmap.formats.kaldi.fitting import tee_phones
    from asrmap.formats.kaldi.lang import without_short_pauses, write_lang
    from asrmap.formats.mfa.model import write_mfa_model

    if lexicon is not None:
        lexicon = without_short_pauses(lexicon, tee_phones(model))
    if format == "mfa":
        write_mfa_model(model, folder)
    else:
        written, source = write_kaldi_model(model, folder)
        if lexicon is not None:
            write_lang(folder / "lang", written.units, source.transitions.topology, lexicon)
    return lexicon


def _head(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(64)


def _kaldi_file(path: Path) -> Path | None:
    """The `.mdl` file that a path stands for. Links are not followed, as the other files lie beside the link."""
    if not path.is_dir():
        return path if _KALDI_START in _head(path).replace(b"\0", b"") or path.name == "final.mdl" else None
    final = path / "final.mdl"
    if final.is_symlink() and not final.exists():
        raise InputError(final, f"is a link to {final.readlink()}, which is missing; copy models with `cp -L`")
    return final if final.exists() else None
