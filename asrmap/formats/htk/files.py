"""Finding the parts of an HTK model: they have customary names only, and may be gzipped or in a zip."""

import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

from asrmap.errors import InputError
from asrmap.formats.text import decode
from asrmap.formats.unpacking import check_size, check_zip, read_member, read_start, read_unpacked, unpacking

MAX_BYTES = 1 << 30  # of one file, unpacked
MAX_ZIP_BYTES = 2 << 30
UNADAPTED = "unadapted.mmf"
_START = re.compile(rb"\s*(~o\s*[<:]|~[hsmuvtiwdcx]\s*\S+\s*[<:~]|<BeginHMM>)", re.IGNORECASE)
_HAS_HMM = re.compile(rb'~h[\s"]|<B(?i:eginHMM)>')
_MARKS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")


@dataclass(frozen=True)
class Part:
    """A file. If it is inside the zip `archive`, `path` goes on from there with the name `member`."""

    path: Path
    archive: zipfile.ZipFile | None = None
    member: str = ""

    @property
    def name(self) -> str:
        return self.path.name.lower().removesuffix(".gz")

    def read(self, most: int | None = None) -> bytes:
        """The unpacked content, or its start."""
        if not self.archive:
            return read_start(self.path, most) if most else read_unpacked(self.path, MAX_BYTES)
        with unpacking(self.path):
            if most:
                return self.archive.open(self.member).read(most)
            check_size(self.archive.getinfo(self.member).file_size, MAX_BYTES, self.path)
            return read_member(self.archive, self.member)

    def text(self) -> str:
        return decode(self.read(), self.path)

    def definitions(self) -> bytes:
        """The content of a model file, which is bytes unless an editor has marked it as Unicode."""
        data = self.read()
        return decode(data, self.path).encode() if data.startswith(_MARKS) else data

    def is_definitions(self) -> bool:
        try:
            return bool(_START.match(self.read(512).lstrip(b"".join(_MARKS)).replace(b"\0", b"")))
        except InputError:
            return False


@dataclass(frozen=True)
class ModelFiles:
    """`main` is the file of HMMs, unless they are spread over several. `whole` says that `parts` are all its own."""

    path: Path
    parts: list[Part]
    main: Part | None
    whole: bool

    @staticmethod
    def at(path: Path) -> "ModelFiles":
        main = None
        if path.is_dir():
            parts = _parts_in(path)
        elif zipfile.is_zipfile(path):
            with unpacking(path):
                archive = zipfile.ZipFile(path)  # it closes when its last part is dropped
            check_zip(archive, MAX_ZIP_BYTES, path)
            names = sorted(name for name in archive.namelist() if not re.search(r"(^|/)(\.|__|/|$)|^/", name))
            parts = [Part(path / name, archive, name) for name in names]
        else:
            main, parts = Part(path), _parts_in(path.parent)
        if not main:
            found = [part for part in parts if part.name == "hmmdefs"]
            if len({part.path.parent for part in found}) > 1:
                raise InputError(path, "holds several models; unpack it and name one of its folders")
            main = found[0] if found else None
        return ModelFiles(path, parts, main, not main or main.name == "hmmdefs" or main.path != path)

    def named(self, pattern: str) -> list[Part]:
        """The files whose lower-case names match: beside the model, then above it if it is one of hmm0, hmm1..."""
        folder = (self.path if self.path.is_dir() else self.path.parent).absolute()
        above = _parts_in(folder.parent) if re.fullmatch(r"hmm[_.-]?\d+", folder.name) else []
        return [part for part in self.parts + above if re.fullmatch(pattern, part.name)]

    def definitions(self) -> list[tuple[Path, bytes]]:
        """The model files in the order to read them: options, other macros, HMMs."""
        last = [(self.main.path, self.main.definitions())] if self.main else []
        others = [part for part in self.parts if part != self.main and part.name != UNADAPTED]
        if not self.whole:
            others = [part for part in others if part.name in ("macros", "globals")]
        files = [(part.path, part.definitions()) for part in others if part.is_definitions()]
        macros = [file for file in files if not _HAS_HMM.search(file[1])]
        macros.sort(key=lambda file: not file[1].lstrip().startswith(b"~o"))
        return macros + (last or [file for file in files if file not in macros and file[0].name != "proto"])


def _parts_in(folder: Path) -> list[Part]:
    with unpacking(folder):
        return [Part(path) for path in sorted(folder.iterdir()) if path.is_file() and not path.name.startswith(".")]
