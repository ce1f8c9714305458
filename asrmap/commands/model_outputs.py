"""OUT for a model: a folder, or the zip that MFA's users expect."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from asrmap.corpus.corpus import TooManyFailuresError
from asrmap.formats.mfa.archive import write_zip
from asrmap.formats.models import ModelFormat
from asrmap.formats.output import result_directory, result_file


def is_zip(out: str | Path) -> bool:
    return Path(out).suffix.lower() == ".zip"


def format_for(out: str | Path, format: ModelFormat | None) -> ModelFormat | None:
    """Of the three toolkits, only MFA loads a zip."""
    return format or ("mfa" if is_zip(out) else None)


def see_report(out: Path) -> str:
    return f"See report.html in {out}." if is_zip(out) else f"See {out / 'report.html'}."


@contextmanager
def model_directory(out: str | Path, *, force: bool, names: Iterable[str] = ()) -> Iterator[Path]:
    """As `result_directory`, but a name that ends in .zip gets the folder's files as one zip."""
    if not is_zip(out):
        with result_directory(out, force=force, names=names) as folder:
            yield folder
        return
    try:
        with result_file(out, force=force) as file, tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch)
            write_zip(Path(scratch), file)
    except TooManyFailuresError:
        with result_directory(f"{out}.failed", force=True):  # which lists them
            raise
