"""Results that appear whole or not at all, and never replace what the user wrote."""

import errno
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from asrmap.corpus.corpus import Failure, TooManyFailuresError
from asrmap.errors import AsrmapError, InputError, some
from asrmap.formats.atomic import exchange, exclusive, files_under, uninterrupted
from asrmap.formats.spreadsheet import write_table

MANIFEST = ".asrmap.json"
MANIFEST_VERSION = 1
WORK_FOLDERS = ("log", "stages")
FAILED = "failed.tsv"
STAGED = Path("stages", ".result", "new")  # there while `result_directory` has the folder


@contextmanager
def result_directory(out: str | Path, *, force: bool, names: Iterable[str] = ()) -> Iterator[Path]:
    """Yield an empty folder. What it holds when the block ends without an error becomes the result in `out`.

    A finished result is refused at once, unless `force`. So is a file of the user's under one of `names`, the
    files that the result is known to have; any other clash is refused at the end. `out/log` and `out/stages` are
    the caller's to write directly, and are left alone.
    """
    shown, folder = Path(out), Path(out).resolve()
    if folder.exists() and not folder.is_dir():
        raise InputError(shown, "is a file, and the result is a folder; give another name")
    work = folder / STAGED.parent
    made = [path for path in (work.parent, folder, *folder.parents) if not path.exists()]
    work.parent.mkdir(parents=True, exist_ok=True)
    try:
        with exclusive(work.with_suffix(".lock"), shown):
            _undo_moves(work, folder)
            try:
                if (own := _own_files(folder)) - {FAILED} and not force:
                    raise InputError(
                        shown, "already holds a result; give --force to replace it, or name another folder"
                    )
                _refuse_clashes(shown, names, own)
                _remove(work / "old", work, _twin(folder))
                (work / "new").mkdir(parents=True)
                with _naming(shown):
                    try:
                        yield work / "new"
                    except TooManyFailuresError as error:
                        listing = _list_failures(error.failures, work, folder, shown)
                        raise AsrmapError(f"{error}. All are listed in {shown / listing}") from None
                    _publish(work, folder, shown)
            finally:
                _undo_moves(work, folder)
                _remove(work / "old", work, _twin(folder))  # with old/ gone, there is nothing to undo
    finally:
        for path in (work.parent, *made):
            with suppress(OSError):
                path.rmdir()


@contextmanager
def result_file(out: str | Path, *, force: bool) -> Iterator[Path]:
    """Yield a path with the name of `out`. The file there becomes `out` when the block ends without an error."""
    shown = Path(out)
    if shown.is_dir():
        raise InputError(shown, "is a folder, and the result is a file; give a file name")
    if str(shown) == "/dev/stdout" or (shown.exists() and not shown.is_file()):  # a device or a named pipe
        yield shown
        return
    if shown.exists() and not force:
        raise InputError(shown, "already exists; give --force to replace it, or name another file")
    target = shown.resolve()
    work = _twin(target)
    work.mkdir(parents=True, exist_ok=True)
    with exclusive(work / ".lock", shown), _naming(shown):
        try:
            _remove(staged := work / shown.name)
            yield staged
            with suppress(FileNotFoundError):
                shutil.copymode(target, staged)
            staged.replace(target)
        finally:
            _remove(work)


def write_failures(path: Path, failures: Iterable[Failure]) -> None:
    """Write failed.tsv: each utterance that could not be used, and why."""
    write_table(path, ("utterance", "reason"), ((name, " ".join(reason.split())) for name, reason in sorted(failures)))


def _list_failures(failures: Iterable[Failure], work: Path, folder: Path, shown: Path) -> str:
    """There is no result, only the list. It goes to the log if the folder has an earlier result or such a file."""
    own = _own_files(folder)
    if own - {FAILED} or (not own and (folder / FAILED).exists()):
        (folder / "log").mkdir(exist_ok=True)
        write_failures(folder / "log" / FAILED, failures)
        return f"log/{FAILED}"
    _remove(work / "new")
    (work / "new").mkdir()
    write_failures(work / "new" / FAILED, failures)
    _publish(work, folder, shown)
    return FAILED


def _publish(work: Path, folder: Path, shown: Path) -> None:
    new, own = files_under(work / "new"), _own_files(folder)
    _refuse_clashes(shown, new, own)
    manifest = json.dumps({"version": MANIFEST_VERSION, "files": sorted(new)}, indent=1)
    (work / "new" / MANIFEST).write_text(manifest + "\n", "ascii")
    with uninterrupted():
        if not _swap(work, folder, own):
            _move_in(work, folder, own, new)


def _swap(work: Path, folder: Path, own: set[str]) -> bool:
    """Exchange the folder for a new one in a single step, where that disturbs nothing of the user's."""
    ours = {*WORK_FOLDERS, *(name.partition("/")[0] for name in own)}
    if Path.cwd().is_relative_to(folder) or any(p.name not in ours and p.is_dir() for p in folder.iterdir()):
        return False
    twin, private, replaced = _twin(folder), f"{work.relative_to(folder)}/", {*own, MANIFEST}
    try:
        kept = [name for name in files_under(folder) if name not in replaced and not name.startswith(private)]
        for root, names in ((folder, kept), (work / "new", files_under(work / "new"))):
            for parent in {(twin / name).parent for name in names}:
                parent.mkdir(parents=True, exist_ok=True)
            for name in names:
                os.link(root / name, twin / name, follow_symlinks=False)
        shutil.copymode(folder, twin)
        return exchange(twin, folder)
    except OSError:  # no hard links here, or the parent folder is not ours to write
        return False


def _move_in(work: Path, folder: Path, own: set[str], new: list[str]) -> None:
    """Move the old files out and then the new ones in, so that the two never mix. The manifest goes first and last."""
    moves = [(folder / MANIFEST, work / "old" / MANIFEST)] * (folder / MANIFEST).exists()
    moves += [(folder / name, work / "old" / name) for name in sorted(own, key=_loaded_first)]
    arriving = [*sorted(new, key=_loaded_first, reverse=True), MANIFEST]
    moves += [(work / "new" / name, folder / name) for name in arriving]
    for parent in {work / "old", *(target.parent for _, target in moves)}:
        parent.mkdir(parents=True, exist_ok=True)
    for source, target in moves:
        source.replace(target)
    for emptied in sorted({parent for name in own for parent in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):
            (folder / emptied).rmdir()


def _undo_moves(work: Path, folder: Path) -> None:
    """Put the old result back, if an error or a kill stopped `_move_in` before the new manifest arrived."""
    if (work / "old").is_dir() and (work / "new" / MANIFEST).exists():
        for name in _listed(work / "new" / MANIFEST):
            if not os.path.lexists(work / "new" / name):
                (folder / name).replace(work / "new" / name)
        for name in sorted(files_under(work / "old"), key=_loaded_first, reverse=True):
            (work / "old" / name).replace(folder / name)


def _loaded_first(name: str) -> tuple[bool, str]:
    """The file by which a toolkit knows a model leaves first and arrives last."""
    return name not in ("final.mdl", "hmmdefs"), name


def _refuse_clashes(folder: Path, names: Iterable[str], own: set[str]) -> None:
    names = set(names)
    parents = {str(parent) for name in names if "/" in name for parent in PurePosixPath(name).parents[:-1]}
    clashes = {name for name in names if os.path.lexists(folder / name)}
    clashes |= {name for name in parents if (folder / name).is_symlink() or (folder / name).is_file()}
    ours = own | {name.partition("/")[0] for name in own}
    if theirs := sorted(clashes - ours):
        raise InputError(
            folder, f"holds {some(theirs)}, which asrmap did not write and will not replace; name another folder"
        )


def _own_files(folder: Path) -> set[str]:
    """The files of a result that are still there. Links are not followed, so nothing outside the folder counts."""
    paths = {name: folder / name for name in _listed(folder / MANIFEST)}
    inside = {p for p in {path.parent for path in paths.values()} if p.is_relative_to(folder) and p.resolve() == p}
    return {name for name, path in paths.items() if path.parent in inside and (path.is_file() or path.is_symlink())}


def _listed(manifest: Path) -> list[str]:
    try:
        content = json.loads(manifest.read_bytes())
        if content["version"] != MANIFEST_VERSION:
            raise InputError(manifest, "was written by another version of asrmap; name another folder")
        return [str(name) for name in content["files"]]
    except FileNotFoundError:
        return []
    except (ValueError, KeyError, TypeError):
        raise InputError(manifest, "is damaged, so asrmap cannot tell its own files; name another folder") from None


@contextmanager
def _naming(shown: Path) -> Iterator[None]:
    """A write that finds no room names no file, or a hidden one."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise AsrmapError(f"{shown}: {error.strerror}; nothing was replaced. Make room and run again") from None


def _twin(path: Path) -> Path:
    return path.parent / f".{path.name}.asrmap-partial"


def _remove(*paths: Path) -> None:
    for path in paths:
        shutil.rmtree(path, ignore_errors=True)
        with suppress(OSError):
            path.unlink()
