"""Results that appear whole or not at all, and never replace what the user wrote."""

import errno
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from asrmap.corpus.corpus import Failure
from asrmap.errors import AsrmapError, InputError, some
from asrmap.formats.atomic import exchange, exclusive, files_under, uninterrupted
from asrmap.formats.spreadsheet import write_table

MANIFEST = ".asrmap.json"
MANIFEST_VERSION = 1
WORK_FOLDERS = ("log", "stages")
MODEL_NAMES = ("final.mdl", "tree", "phones.txt", "hmmdefs", "dict", "lexicon.txt", "mapping.tsv", "report.html")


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
    own, finished = _read_manifest(folder)
    if finished and own and not force:
        raise InputError(shown, "already holds a result; give --force to replace it, or name another folder")
    _refuse_clashes(shown, names, own)
    work = folder / "stages" / ".result"
    made = [path for path in (work.parent, folder, *folder.parents) if not path.exists()]
    work.parent.mkdir(parents=True, exist_ok=True)
    try:
        with exclusive(work.with_suffix(".lock"), shown):
            try:
                _remove(work, _twin(folder))
                (work / "new").mkdir(parents=True)
                with _naming(shown):
                    yield work / "new"
                    _publish(work, folder, shown)
            finally:
                _remove(work, _twin(folder))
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


def _publish(work: Path, folder: Path, shown: Path) -> None:
    new, (own, _) = files_under(work / "new"), _read_manifest(folder)
    _refuse_clashes(shown, new, own)
    _write_manifest(work / "new" / MANIFEST, new, finished=True)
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
    """Move the old files out and then the new ones in, so that the two never mix. An error puts everything back."""
    _write_manifest(work / MANIFEST, {*own, *new}, finished=False)
    with suppress(FileNotFoundError):
        shutil.copy(folder / MANIFEST, work / "manifest before")
    moves = [(folder / name, work / "old" / name) for name in sorted(own, key=_loaded_first)]
    moves += [(work / "new" / name, folder / name) for name in sorted(new, key=_loaded_first, reverse=True)]
    for parent in {target.parent for _, target in moves}:
        parent.mkdir(parents=True, exist_ok=True)
    (work / MANIFEST).replace(folder / MANIFEST)
    done = []
    try:
        for source, target in moves:
            source.replace(target)
            done.append((source, target))
        (work / "new" / MANIFEST).replace(folder / MANIFEST)
    except OSError:
        for source, target in reversed(done):
            target.replace(source)
        with suppress(FileNotFoundError):
            (work / "manifest before").replace(folder / MANIFEST)
        raise
    for emptied in sorted({parent for name in own for parent in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):
            (folder / emptied).rmdir()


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


def _read_manifest(folder: Path) -> tuple[set[str], bool]:
    """Which of asrmap's files the folder still holds, and whether they were a finished result."""
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["version"] != MANIFEST_VERSION:
            raise InputError(path, "was written by another version of asrmap; name another folder")
        # Links are not followed, so that nothing outside the folder is ever counted as ours.
        return {
            name
            for name in manifest["files"]
            if (parent := (folder / name).parent).is_relative_to(folder)
            and ("/" not in name or parent.resolve() == parent)
            and ((folder / name).is_file() or (folder / name).is_symlink())
        }, bool(manifest["finished"])
    except FileNotFoundError:
        return set(), False
    except (ValueError, KeyError, TypeError):
        raise InputError(path, "is damaged, so asrmap cannot tell its own files; name another folder") from None


def _write_manifest(path: Path, names: Iterable[str], *, finished: bool) -> None:
    manifest = {"version": MANIFEST_VERSION, "finished": finished, "files": sorted(names)}
    path.write_text(json.dumps(manifest, indent=1) + "\n", "ascii")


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
