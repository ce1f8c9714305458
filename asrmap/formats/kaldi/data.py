"""Kaldi data directories: wav.scp, feats.scp, cmvn.scp, segments, text and utt2spk."""

import logging
import math
import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from asrmap.corpus.corpus import Corpus, Failure, Utterance
from asrmap.errors import InputError, some
from asrmap.formats.corpus_sources import Recording, Segment, StoredFeatures, StoredStatistics
from asrmap.formats.kaldi.origin import read_origin
from asrmap.formats.kaldi.pipes import split_offset, split_range
from asrmap.formats.text import numbered_lines

logger = logging.getLogger(__name__)


class Line(NamedTuple):
    number: int
    value: str


def read_keyed(path: Path) -> dict[str, Line]:
    """Lines of `key value`. Empty if there is no such file."""
    lines: dict[str, Line] = {}
    for number, line in numbered_lines(path) if path.is_file() else ():
        key, *rest = line.split(maxsplit=1)
        first = lines.setdefault(unicodedata.normalize("NFC", key), Line(number, "".join(rest)))
        if first.value != "".join(rest):
            raise InputError(path, f"the id {key} is on line {first.number} too; give each its own", number)
    return lines


def read_data_directory(folder: Path, audio_files: Callable[[], dict[str, Recording]]) -> list[Utterance | Failure]:
    """`audio_files` lists the audio in the folder, for a directory that has no wav.scp."""
    text, segments, stored = (read_keyed(folder / name) for name in ("text", "segments", "feats.scp"))
    if not segments and (folder / "segments").is_file():
        raise InputError(folder / "segments", "is empty; write it again, or remove it to use whole recordings")
    speakers, locate = _read_speakers(folder), _Locator(folder)
    if (folder / "wav.scp").is_file():
        recordings = {key: locate.recording(line) for key, line in read_keyed(folder / "wav.scp").items()}
        lack = "has no line in wav.scp"
    else:
        named = [line.value.split()[0] for line in segments.values() if line.value] or [*text, *speakers, *stored]
        recordings, lack = _by_id(audio_files(), named), "has no audio file of that name"
    found: list[Utterance | Failure] = []
    origin = read_origin(folder) if stored and not recordings else None
    statistics = {
        name: StoredStatistics(locate.matrix("cmvn.scp", line))
        for name, line in (read_keyed(folder / "cmvn.scp") if stored else {}).items()
    }
    for key in {*text, *speakers, *stored, *(segments or recordings)}:
        utterance = Utterance(key, speakers.get(key, key), " ".join(text[key].value.split()) if key in text else None)
        reason = "has no line in segments" if segments else lack
        if key in segments:
            name, start, end, channel = _segment(folder / "segments", segments[key])
            utterance = replace(utterance, speaker=speakers.get(key, name), recording=name, start=start)
            if end is not None and end <= start:
                reason = f"its segment starts at {start:g} s and ends at {end:g} s"
            elif name in recordings:
                utterance = replace(utterance, audio=Segment(replace(recordings[name], channel=channel), start, end))
            else:
                reason = f"its recording {name} {lack}"
        elif not segments:
            utterance = replace(utterance, audio=recordings.get(key))
        if key in stored:
            features = replace(locate.matrix("feats.scp", stored[key]), origin=origin)
            utterance = replace(utterance, features=features, statistics=statistics.get(utterance.speaker))
        elif stored and not recordings:
            reason = "has no line in feats.scp"
        found.append(utterance if utterance.audio or utterance.features else Failure(key, reason))
    lacking = {one.speaker for one in found if isinstance(one, Utterance) and not (one.audio or one.statistics)}
    if statistics and lacking:
        logger.warning("%s lacks %s, whose statistics are computed instead", folder / "cmvn.scp", some(sorted(lacking)))
    return found


def has_fake_statistics(corpus: Corpus) -> bool:
    first = next((utterance.statistics for utterance in corpus if utterance.statistics), None)
    return isinstance(first, StoredStatistics) and first.is_fake()


def _read_speakers(folder: Path) -> dict[str, str]:
    if not (path := folder / "utt2spk").is_file():
        return {key: name for name, line in read_keyed(folder / "spk2utt").items() for key in line.value.split()}
    lines = read_keyed(path)
    for key, line in lines.items():
        if not line.value:
            raise InputError(path, f"{key} has no speaker; a line is `utterance speaker`", line.number)
    return {key: " ".join(line.value.split()) for key, line in lines.items()}


def _segment(path: Path, line: Line) -> tuple[str, float, float | None, int | None]:
    try:
        name, *times = line.value.split()
        start, end = (float(time.replace(",", ".")) for time in times[:2])
        (channel,) = map(int, times[2:]) if times[2:] else (None,)
        if not (0 <= start < math.inf and math.isfinite(end)) or (channel or 0) < 0:
            raise ValueError
    except ValueError:
        problem = f"expected `utterance recording start end`, in seconds from 0, and found {line.value!r} after the id"
        raise InputError(path, problem, line.number) from None
    return unicodedata.normalize("NFC", name), start, None if end == -1 else end, channel


def _by_id(files: dict[str, Recording], named: Iterable[str]) -> dict[str, Recording]:
    """A file's id is its path or, if no other has it, its name; with its suffix, if the tables spell it so."""
    ids, uses = set(named), Counter(stem.rpartition("/")[2] for stem in files)
    found = {}
    for stem, recording in files.items():
        name, suffix = stem.rpartition("/")[2], Path(recording.path).suffix
        forms = [name, stem, name + suffix, stem + suffix] if uses[name] == 1 else [stem, stem + suffix]
        found[next((form for form in forms if form in ids), forms[0])] = recording
    return found


class _Locator:
    """Kaldi reads relative paths from the recipe's folder: the current one, else the nearest that has the file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.bases = [str(base) for base in (Path.cwd(), folder.resolve(), *folder.resolve().parents[:3])]

    def path(self, name: str) -> str:
        name = os.path.expanduser(name[1:-1] if name[0] == name[-1] and name[0] in "\"'" else name)  # noqa: PTH111
        if name.startswith("/"):
            return name
        candidates = [f"{base}/{name}" for base in self.bases]
        return next(filter(os.path.exists, candidates), candidates[0])

    def recording(self, line: Line) -> Recording:
        if self._location("wav.scp", line).endswith("|"):
            return Recording(self.bases[0], command=line.value[:-1].strip())
        name, offset = split_offset(line.value)
        return Recording(self.path(name), offset)

    def matrix(self, table: str, line: Line) -> StoredFeatures:
        source = split_range(self._location(table, line))[0]
        if source.endswith("|"):
            return StoredFeatures(line.value, self.bases[0])
        name = split_offset(source)[0]
        return StoredFeatures(self.path(name) + line.value[len(name) :])

    def _location(self, table: str, line: Line) -> str:
        if not line.value or line.value.startswith("["):
            raise InputError(self.folder / table, "expected an id, a space and a file name or `command |`", line.number)
        return line.value
