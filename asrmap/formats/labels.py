"""Label files: CTM, TextGrid, MLF and Kaldi alignments in; CTM out."""

import hashlib
import logging
import math
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from asrmap.corpus.corpus import Corpus, Utterance
from asrmap.corpus.labels import Interval, Labels
from asrmap.errors import InputError, some
from asrmap.formats.kaldi.tables import table_key
from asrmap.formats.text import numbered_lines
from asrmap.formats.textgrids import read_tiers

logger = logging.getLogger(__name__)

_ESCAPES = {code: f"%{code:02X}" for code in (*range(32), 127, *b'%/\\:*?"<>|')}
_CTM_HEADING = re.compile(r"(?i)\S+\s+\S+\s+(start|begin|tbeg)\S*\s+(t?dur|len)\S*\s+\S")
CTM_FILES = ("phones.ctm", "words.ctm")
_LONGEST_NAME = 200  # bytes, which leaves room for a suffix


class _Track(NamedTuple):
    """The phones and words of one speaker in an utterance or a whole recording, in order of time."""

    phones: Sequence[Interval]
    words: Sequence[Interval] = ()
    speaker: str = ""


def file_name(utterance_id: str, suffix: str = "") -> str:
    """A name in one folder that no other id has: `/`, a leading dot and the like are written as `%2F` and `%2E`."""
    name = utterance_id.translate(_ESCAPES)
    name = f"%2E{name[1:]}" if name.startswith(".") else name or "%"
    return (name if len(name.encode()) <= _LONGEST_NAME else _with_digest(name)) + suffix


def file_names(ids: Iterable[str], suffix: str = "") -> dict[str, str]:
    """`file_name` for each id. Those that differ only in letter case, which some disks ignore, are kept apart too."""
    names, taken = {}, set()
    for utterance_id in ids:
        name = file_name(utterance_id)
        names[utterance_id] = (_with_digest(name) if name.casefold() in taken else name) + suffix
        taken.add(name.casefold())
    return names


def ctm_lines(utterance_id: str, intervals: Iterable[Interval], start: float = 0.0) -> list[str]:
    """`id 1 start duration label`, each ending in a newline. `start` is added to the times."""
    key = table_key(utterance_id)
    # Rounding both ends, and not the duration, keeps neighbours touching.
    times = ((label, round((start + first) * 1000), round((start + last) * 1000)) for label, first, last in intervals)
    return [f"{key} 1 {a / 1000:.3f} {(b - a) / 1000:.3f} {table_key(label)}\n" for label, a, b in times if label]


def ctm_texts(labels: Labels) -> tuple[str, str]:
    """An utterance's part of each of CTM_FILES."""
    return "".join(ctm_lines(labels.id, labels.phones)), "".join(ctm_lines(labels.id, labels.words))


@contextmanager
def ctm_writer(folder: Path) -> Iterator[Callable[[tuple[str, str]], object]]:
    """Yield a function that writes what `ctm_texts` gives."""
    first, second = (folder / name for name in CTM_FILES)
    with first.open("w", encoding="utf-8") as phones, second.open("w", encoding="utf-8") as words:
        yield lambda texts: (phones.write(texts[0]), words.write(texts[1]))


def read_ctm(path: Path) -> dict[tuple[str, str], list[Interval]]:
    """The intervals of each id and channel, in order of time."""
    found: dict[tuple[str, str], list[Interval]] = {}
    for number, line in numbered_lines(path):
        if line.startswith((";;", "# ")):
            continue
        words = line.split()
        try:
            start, duration = (float(word.replace(",", ".")) for word in words[2:4])
            label = words[4]
            if not (0 <= start < math.inf and 0 <= duration < math.inf):
                raise ValueError
        except (ValueError, IndexError):
            if not found and _CTM_HEADING.match(line):
                continue
            problem = f"expected a CTM line, `id channel start duration phone` in seconds, and found {line[:60]!r}"
            raise InputError(path, problem, number) from None
        found.setdefault((words[0], words[1]), []).append(Interval(label, start, round(start + duration, 9)))
    return {key: sorted(intervals, key=lambda interval: interval.start) for key, intervals in found.items()}


def read_labels(path: str | Path, corpus: Corpus) -> dict[str, Labels]:
    """The phones, with their times, of each utterance of the corpus that `path` has labels for.

    `path` is a CTM of phones, a TextGrid, an MLF, a Kaldi alignment, or a folder of them. Labels may be for an
    utterance or for the recording that it was cut from. In a TextGrid, a pause may have an empty label.
    """
    tracks = _read_tracks(Path(path))
    names = file_names(utterance.id for utterance in corpus)
    labels = {}
    for utterance in corpus:
        own = tracks.get(names[utterance.id]) or tracks.get(utterance.id) or tracks.get(table_key(utterance.id))
        recording = utterance.recording or ""
        whole = tracks.get(recording) or tracks.get(table_key(recording)) or tracks.get(file_name(recording))
        if own and not (utterance.id == recording and _is_on_recording_clock(own[0], utterance)):
            track = _track_of(utterance, own, Path(path))
        elif whole:
            track = _cut(_track_of(utterance, whole, Path(path)), utterance)
        else:
            continue
        if track.phones:
            labels[utterance.id] = Labels(utterance.id, track.phones[-1].end, tuple(track.phones), tuple(track.words))
    if not labels:
        ours = some((utterance.id for utterance in corpus), 3)
        theirs = some(tracks, 3) or "nothing"
        raise InputError(path, f"has no phones with times for this corpus: it names {theirs}, and the corpus {ours}")
    if absent := [utterance.id for utterance in corpus if utterance.id not in labels]:
        logger.warning("%s has no labels for %d of %d utterances: %s", path, len(absent), len(corpus), some(absent))
    return labels


def _read_tracks(path: Path) -> dict[str, list[_Track]]:
    tracks: dict[str, list[_Track]] = {}
    for name, track in _named_tracks(path):
        tracks.setdefault(unicodedata.normalize("NFC", name), []).append(track)
    return tracks


def _named_tracks(path: Path) -> Iterator[tuple[str, _Track]]:
    if path.is_dir() and not any(path.glob("ali.*")):
        yield from _folder_tracks(path)
        return
    first_line = "" if path.is_dir() or _is_kaldi(path) else next(numbered_lines(path), (0, ""))[1]
    if path.suffix.lower() == ".textgrid" or "ooTextFile" in first_line:
        yield from ((path.stem, track) for track in _textgrid_tracks(path))
    elif first_line.startswith("#!MLF!#") or path.suffix.lower() == ".mlf":
        from asrmap.formats.htk.mlf import read_mlf

        yield from ((name, _Track(found.phones, found.words)) for name, found in read_mlf(path).items())
    elif path.is_dir() or _is_kaldi(path):
        from asrmap.formats.kaldi.alignments import read_alignment_labels

        yield from ((name, _Track(found.phones, found.words)) for name, found in read_alignment_labels(path).items())
    else:
        yield from ((name, _Track(phones, (), channel)) for (name, channel), phones in read_ctm(path).items())


def _is_kaldi(path: Path) -> bool:
    return path.suffix in (".gz", ".ark", ".ali") or (path.name.startswith("ali") and path.suffix[1:].isdigit())


def _folder_tracks(folder: Path) -> Iterator[tuple[str, _Track]]:
    files = sorted(file for file in folder.rglob("*") if not file.name.startswith("."))
    if grids := [file for file in files if file.suffix.lower() == ".textgrid"]:
        for file in grids:
            names = {file.stem, "-".join(file.relative_to(folder).with_suffix("").parts)}  # as the corpus has them
            yield from ((name, track) for track in _textgrid_tracks(file) for name in names)
    elif tables := [file for file in files if file.suffix.lower() in (".ctm", ".mlf")]:
        for file in [file for file in tables if file.name == "phones.ctm"] or tables:
            yield from _named_tracks(file)
    else:
        raise InputError(folder, "holds no TextGrid, CTM, MLF or ali.*.gz file")


def _textgrid_tracks(path: Path) -> list[_Track]:
    tiers = read_tiers(path)
    phones = [tier for tier in tiers if tier.level == "phones"]
    if not phones and not (len(tiers) == 1 and tiers[0].level is None):
        names = some(tier.name for tier in tiers) or "none"
        raise InputError(path, f"has no interval tier called `phones` (it has {names}); rename the tier of phones")
    words = {tier.speaker: [item for item in tier.intervals if item.label] for tier in tiers if tier.level == "words"}
    return [_Track(tier.intervals, words.get(tier.speaker, ()), tier.speaker) for tier in phones or tiers]


def _track_of(utterance: Utterance, tracks: list[_Track], path: Path) -> _Track:
    """Of a recording's tiers or channels, the one of this speaker."""
    channel = getattr(getattr(utterance.audio, "recording", None), "channel", None)
    channels = () if channel is None else (str(channel + 1), chr(ord("A") + channel))
    own = [t for t in tracks if t.speaker in channels or f"-{utterance.speaker}".endswith(f"-{t.speaker}")]
    if len(tracks) > 1 and len(own) != 1:
        names = some(track.speaker or "unnamed" for track in tracks)
        raise InputError(path, f"labels {utterance.id} several times ({names}); name one after {utterance.speaker}")
    return (own or tracks)[0]


def _cut(track: _Track, utterance: Utterance) -> _Track:
    """What lies in an utterance's part of the recording, with times from its own start."""
    start, end = utterance.start, _end(utterance)

    def inside(intervals: Sequence[Interval]) -> list[Interval]:
        first = bisect_left(intervals, start + 1e-3, key=lambda interval: interval.end)
        last = bisect_left(intervals, end - 1e-3, key=lambda interval: interval.start)
        return [Interval(name, max(a - start, 0.0), min(b, end) - start) for name, a, b in intervals[first:last]]

    return _Track(inside(track.phones), inside(track.words))


def _is_on_recording_clock(track: _Track, utterance: Utterance) -> bool:
    """For an utterance with its recording's name: labels that outlast it count from the recording's start."""
    return bool(track.phones) and track.phones[-1].end > _end(utterance) - utterance.start + 1e-3


def _end(utterance: Utterance) -> float:
    return getattr(utterance.audio, "end", None) or math.inf


def _with_digest(name: str) -> str:
    short = name.encode()[: _LONGEST_NAME - 18].decode(errors="ignore")
    return f"{short}%~{hashlib.sha256(name.encode()).hexdigest()[:16]}"
