"""The results of one pass, in files named after all that they depend on. A changed input gives other names."""

import os
import re
import time
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from asrmap.corpus.shards import Shards
from asrmap.corpus.workers import Work
from asrmap.errors import InputError
from asrmap.formats.corpus_sources import Recording, StoredFeatures
from asrmap.formats.kaldi.pipes import split_offset, split_range
from asrmap.formats.records import fingerprint, read_record, write_record


class Stage:
    """Its methods raise `Unwritable` for a pass that files cannot hold."""

    def __init__(self, folder: Path, function: Work, shards: Shards[Any]) -> None:
        self.folder, self.function, self.shards = folder, function, shards
        self._keys: dict[int, str] = {}
        self._started, self._newest_input = time.time_ns(), 0

    def file(self, shard: int | None) -> Path:
        """The file of a shard's result, or with None that of their sum."""
        return self.folder / self._key(shard)

    def files(self) -> set[Path]:
        try:
            return set(self.folder.iterdir())
        except FileNotFoundError:
            return set()

    def read(self, shard: int | None) -> Any:
        try:
            return read_record(self.file(shard), "result")
        except InputError:
            self.file(shard).unlink(missing_ok=True)
            raise

    def write(self, shard: int | None, result: Any) -> None:
        """Keep a result, unless an input has changed since it may have been read. A sum replaces its parts."""
        path = self.file(shard)
        if self._newest_input < self._started:
            self.folder.mkdir(parents=True, exist_ok=True)
            write_record(path, "result", result)
            for part in self.files() - {path} if shard is None else ():
                part.unlink(missing_ok=True)

    def _key(self, shard: int | None) -> str:
        if shard is None:
            return fingerprint([self._key(number) for number in range(len(self.shards))])
        if shard not in self._keys:
            self._keys[shard] = fingerprint((self._function_digest, self.shards.identity(shard)), self._file_states)
        return self._keys[shard]

    @cached_property
    def _function_digest(self) -> str:
        return fingerprint((_code_digest(), self.function), self._file_states)

    def _file_states(self, part: Any) -> list[tuple[int, int, int]]:
        states = []
        for name in _files_read(part):
            with suppress(OSError, ValueError):
                if (path := Path(name)).is_file():
                    state = path.stat()
                    states.append((state.st_size, state.st_mtime_ns, state.st_ctime_ns))
                    self._newest_input = max(self._newest_input, state.st_ctime_ns)
        return states


def _files_read(source: Any) -> list[str]:
    """The file that audio or features come from; for a command, each of its words may be one."""
    if isinstance(source, Path):
        return [str(source)]
    if isinstance(source, Recording):
        if source.command is None:
            return [source.path]
        folder, command = source.path, source.command
    elif isinstance(source, StoredFeatures):
        folder, command = source.folder or "", split_range(source.location)[0]
        if not command.endswith("|"):
            return [split_offset(command)[0]]
    else:
        return []
    words = re.findall(r"""'([^']*)'|"([^"]*)"|([^\s|<>'"=:;()]+)""", command)
    return [os.path.join(folder, "".join(word)) for word in words]  # noqa: PTH118


@cache
def _code_digest() -> str:
    """Another release of asrmap, or an edit to it, may give other results."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return fingerprint([file.read_bytes() for file in files])
