"""The zip that an MFA model travels in."""

import lzma
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from asrmap.errors import InputError
from asrmap.hmm.model import AcousticModel

MAX_BYTES = 2 << 30  # unpacked
MAX_FILES = 10_000


def read_zipped(path: Path, read: Callable[[Path], AcousticModel]) -> AcousticModel | None:
    """Unpack a zip, and `read` the folder that holds its `final.mdl`. None if it has no such file."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "a", "b", "c")  # deep, so that the search for conf/ and lang/ stays inside
        try:
            with zipfile.ZipFile(path) as archive:
                members = [each for each in archive.infolist() if not each.filename.startswith("__MACOSX/")]
                count = sum(PurePosixPath(each.filename).name == "final.mdl" for each in members)
                if not count:
                    return None
                if count > 1:
                    raise InputError(path, f"holds {count} models; unpack it and name one of its folders")
                if sum(each.file_size for each in members) > MAX_BYTES or len(members) > MAX_FILES:
                    raise InputError(path, f"unpacks to over the limit of {MAX_BYTES >> 30} GiB or {MAX_FILES} files")
                archive.extractall(root, members)
        except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError, OSError) as error:
            raise InputError(path, f"cannot be unpacked ({error}); if it is cut off, download it again") from None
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
