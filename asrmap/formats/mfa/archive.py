"""The zip that an MFA model travels in."""

import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from asrmap.errors import InputError
from asrmap.formats.unpacking import check_zip, unpacking
from asrmap.hmm.model import AcousticModel

MAX_BYTES = 2 << 30  # unpacked


def read_zipped(path: Path, read: Callable[[Path], AcousticModel]) -> AcousticModel | None:
    """Unpack a zip, and `read` the folder that holds its `final.mdl`. None if it has no such file."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "a", "b", "c")  # deep, so that the search for conf/ and lang/ stays inside
        with unpacking(path), zipfile.ZipFile(path) as archive:
            check_zip(archive, MAX_BYTES, path)
            members = [each for each in archive.infolist() if not each.filename.startswith("__MACOSX/")]
            count = sum(PurePosixPath(each.filename).name == "final.mdl" for each in members)
            if not count:
                return None
            if count > 1:
                raise InputError(path, f"holds {count} models; unpack it and name one of its folders")
            try:
                archive.extractall(root, members)
            except OSError as error:
                problem = f"cannot be unpacked in {Path(scratch).parent} ({error.strerror})"
                raise InputError(path, f"{problem}; set TMPDIR to another folder, or unpack it yourself") from None
        try:
            return read(next(root.rglob("final.mdl")).parent)
        except InputError as error:
            inside = str(error.path).replace(str(root), str(path))
            raise InputError(inside, error.problem, error.line) from None


def write_zip(folder: Path, path: Path) -> None:
    """Pack a folder under the name of the zip. The bytes depend on the content alone."""
    with zipfile.ZipFile(path, "w") as archive:
        for file in sorted(each for each in folder.rglob("*") if each.is_file()):
            member = zipfile.ZipInfo(f"{path.stem}/{file.relative_to(folder).as_posix()}")
            member.external_attr = 0o100644 << 16
            archive.writestr(member, file.read_bytes(), zipfile.ZIP_DEFLATED, compresslevel=1)
