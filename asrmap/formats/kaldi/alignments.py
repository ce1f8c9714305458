"""Alignments as Kaldi's transition ids.

Kaldi's graphs are reordered: the first frame of a stay in an HMM-state carries the arc that leaves it, and the
later frames carry its self-loop.
"""

import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from asrmap.arrays import Ints
from asrmap.corpus.labels import Interval, Labels
from asrmap.errors import AsrmapError, InputError
from asrmap.formats.kaldi.model import KaldiSource, kaldi_form
from asrmap.formats.kaldi.stream import BINARY, Reader, pack, pack_integers
from asrmap.formats.kaldi.tables import table_key
from asrmap.formats.kaldi.topology import hmm_states_of
from asrmap.formats.kaldi.transitions import TransitionModel
from asrmap.formats.models import read_model
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.topology import padded_rows
from asrmap.hmm.units import NO_UNIT, Units

if TYPE_CHECKING:
    from asrmap.hmm.path import Path as SearchPath

MAX_FRAMES = 20_000_000  # in one utterance
_LONGEST_KEY = 4096
_EXIT = -1


class _Numbering:
    """A model's transition ids, as its `final.mdl` has them or would have."""

    def __init__(self, model: AcousticModel) -> None:
        written, self.source = kaldi_form(model)
        self.units, transitions = written.units, self.source.transitions
        entries = map(transitions.topology.entry, range(len(transitions.topology.of_unit)))
        self.hmm_states = padded_rows([hmm_states_of(entry or ()) for entry in entries])
        self.one_step_each = not ((np.diff(self.hmm_states) == 0) & (self.hmm_states[:, 1:] >= 0)).any()
        tuples = list(map(tuple, transitions.tuples.tolist()))
        self.ids = {(*tuples[row], to): number for number, (row, to) in enumerate(transitions.arcs.tolist()) if number}


_numbering = lru_cache(maxsize=2)(_Numbering)


def transition_ids(model: AcousticModel, path: "SearchPath") -> Ints:
    """One id for each frame of a path."""
    numbering = _numbering(model)
    units = _written_units(model, numbering.units, path)
    segments = path.by_frame(np.arange(len(units)))
    if numbering.source.tying is model.tying and numbering.one_step_each:
        states = np.zeros((len(units), numbering.hmm_states.shape[1]), int)
        states[segments, path.steps] = path.states
    else:
        padded = np.r_[NO_UNIT, units, NO_UNIT]
        states = numbering.source.tying.states(padded[:-2], units, padded[2:])
    hmm_states = numbering.hmm_states[units[segments], path.steps]
    starts = np.flatnonzero(np.diff(segments, prepend=-1) | np.diff(hmm_states, prepend=-1))
    segment, here, step = segments[starts], hmm_states[starts], path.steps[starts]
    targets = np.where(np.diff(segment, append=-1), _EXIT, np.roll(here, -1))
    loop_step = step + (numbering.hmm_states[units[segment]] == here[:, None]).sum(axis=1) - 1
    tuples = np.stack([units[segment], here, states[segment, step], states[segment, loop_step]], axis=1).tolist()
    loops = [numbering.ids.get((*row, row[1]), 0) for row in tuples]
    ids = np.repeat(np.array(loops, np.int32), np.diff(starts, append=len(segments)))
    ids[starts] = [numbering.ids.get((*row, to), 0) for row, to in zip(tuples, targets.tolist(), strict=True)]
    if not ids.all():
        raise AsrmapError(f"the alignment takes an arc at frame {ids.argmin()} that the model does not have")
    return ids


def write_alignments(file: str | Path, alignments: Iterable[tuple[str, Ints]], *, text: bool = False) -> None:
    """Write an archive of (utterance, transition ids), gzipped if the name ends in `.gz`."""
    with (
        Path(file).open("wb") as raw,
        gzip.GzipFile("", "wb", 6, raw, mtime=0) if Path(file).suffix == ".gz" else nullcontext(raw) as stream,
    ):
        for name, ids in alignments:
            values = f"{' '.join(map(str, ids.tolist()))} \n".encode() if text else b""
            stream.write(pack(table_key(name), values or pack(BINARY, len(ids), pack_integers(ids))))


def read_alignments(file: str | Path) -> Iterator[tuple[str, Ints]]:
    """Each utterance and its transition ids, from a text or binary archive that may be gzipped."""
    file = Path(file)
    try:
        with file.open("rb") as raw:
            stream = io.BufferedReader(gzip.GzipFile(fileobj=raw)) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            while entry := _next_entry(stream, file):
                yield entry
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(file, "is cut off or damaged; copy or make it again") from None
    except OSError as error:
        raise InputError(file, f"cannot be read ({error.strerror}); check the path") from None


def read_alignment_labels(path: str | Path) -> dict[str, Labels]:
    """The phones of each utterance, from an `exp` folder or one archive in it. Transition ids name no words."""
    path = Path(path)
    folder, files = (path, _archives(path)) if path.is_dir() else (path.parent, [path])
    if not files:
        raise InputError(path, "holds no alignments; expected ali.1.gz and the like")
    if not (folder / "final.mdl").exists():
        raise InputError(path, "transition ids need the final.mdl that made them; put it and phones.txt beside them")
    model = read_model(folder)
    source: KaldiSource = model.native["kaldi"]
    labels = {}
    for file in files:
        for name, ids in read_alignments(file):
            try:
                edges, units = split_into_units(source.transitions, ids)
            except ValueError as error:
                raise InputError(file, f"{name} {error}; it is cut off, or not from the final.mdl beside it") from None
            if name in labels:
                raise InputError(file, f"{name} is aligned twice; remove the archives of earlier runs")
            times = (edges * model.front_end.frame_period).tolist()
            phones = map(Interval, [model.units.phone_of[unit] for unit in units], times, times[1:])
            labels[name] = Labels(name, times[-1], tuple(phones))
    if not labels:
        raise InputError(path, "holds no alignments")
    return labels


def split_into_units(transitions: TransitionModel, ids: Ints) -> tuple[Ints, Ints]:
    """The edges of the segments in frames, and each one's unit. The ids may be reordered or not."""
    if not len(ids) or ids.min() < 1 or ids.max() >= len(transitions.arcs):
        raise ValueError(f"should have transition ids from 1 to {len(transitions.arcs) - 1}")
    rows, targets = transitions.arcs[ids].T
    units, hmm_states = transitions.tuples[rows, :2].T
    moves = np.flatnonzero(targets != hmm_states)
    if not len(moves) or targets[moves[-1]] != _EXIT:
        raise ValueError("ends inside a phone")
    frames = np.arange(len(ids))
    earlier, later = np.searchsorted(moves, frames, "right") - 1, np.searchsorted(moves, frames)
    # Each self-loop belongs to the move before it, or else each to the move after it.
    for stay in earlier, later:
        if stay[0] == 0 and stay[-1] == len(moves) - 1 and (rows == rows[moves[stay]]).all():
            break
    else:
        raise ValueError("has self-loops that do not fit their states")
    goes_on, before, after = targets[moves[:-1]] != _EXIT, moves[:-1], moves[1:]
    if (goes_on & ((units[before] != units[after]) | (targets[before] != hmm_states[after]))).any():
        raise ValueError("has transitions that do not follow each other")
    starts = np.searchsorted(stay, np.flatnonzero(np.concatenate([[True], ~goes_on])))
    return np.append(starts, len(ids)), units[starts]


def _written_units(model: AcousticModel, written: Units, path: "SearchPath") -> Ints:
    """The path's units, which gain word positions where an HTK model's contexts are word-internal."""
    if written.positional == model.units.positional:
        return path.units
    phones = [model.units.phone_of[unit] for unit in path.units]
    units = [written.find(phone) for phone in phones]
    for _, first, end in path.words:
        spoken = [segment for segment in range(first, end) if path.units[segment] not in model.tying.transparent]
        for segment, unit in zip(spoken, spoken and written.of_word([phones[each] for each in spoken]), strict=True):
            units[segment] = unit
    return np.array(units)


def _archives(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("ali.*") if file.suffix != ".scp" and file.is_file())


def _next_entry(stream: IO[bytes], file: Path) -> tuple[str, Ints] | None:
    key = bytearray()
    while (byte := stream.read(1)) and not (key and byte.isspace()):
        key += byte.strip()
        if len(key) > _LONGEST_KEY:
            raise InputError(file, "is not an archive of transition ids")
    if not key:
        return None
    name = key.decode("utf-8-sig", errors="replace")
    start = stream.read(1) if byte != b"\n" else byte
    try:
        if start != BINARY[:1]:
            line = start + (stream.readline(8 * MAX_FRAMES) if start != b"\n" else b"")
            return name, np.array(line.split(), np.int32)
        count = Reader(file, start + stream.read(6)).integer()
        if not 0 <= count <= MAX_FRAMES:
            raise InputError(file, f"{name} declares {count} frames, and the limit is {MAX_FRAMES}")
        return name, Reader(file, BINARY + stream.read(5 * count)).integers(count)
    except (ValueError, OverflowError):
        raise InputError(file, f"{name[:40]!a} is not followed by transition ids; give an ali archive") from None
