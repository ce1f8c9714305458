"""Corpora: a Kaldi data directory, or a folder of audio with transcripts beside it."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from asrmap.corpus.corpus import Corpus, Failure, Utterance
from asrmap.errors import InputError, some
from asrmap.formats.audio import AUDIO_SUFFIXES
from asrmap.formats.corpus_sources import HeldFeatures, Recording, Segment, StoredFeatures, forget_recordings
from asrmap.formats.kaldi.data import read_data_directory
from asrmap.formats.kaldi.tables import SPECIFIER, locate_matrices
from asrmap.formats.text import read_text
from asrmap.formats.textgrids import read_turns

_TRANSCRIPT_SUFFIXES = (".lab", ".txt", ".textgrid")  # in order of preference
_KALDI_TABLES = ("wav.scp", "feats.scp", "text", "segments", "utt2spk")


def read_corpus(path: str | Path) -> Corpus:
    """Open a corpus. Its audio and features are read only when they are needed.

    `path` is a Kaldi data directory; the same with audio files named by their ids in place of `wav.scp`; a folder
    of audio with `.lab`, `.txt` or TextGrid transcripts or none, and a subfolder for each speaker;
    one audio file; or an rspecifier of features, each utterance of which is its own speaker.
    """
    name, path = str(path), Path(path)
    forget_recordings()
    if SPECIFIER.fullmatch(name):
        found: list[Utterance | Failure] = [
            Utterance(key, key, features=StoredFeatures(place) if isinstance(place, str) else HeldFeatures(place))
            for key, place in locate_matrices(name)
        ]
    elif path.is_file() and path.suffix.lower() in AUDIO_SUFFIXES:
        folder = path.absolute().parent
        found = _read_folder(folder, [file for file in folder.iterdir() if file.stem == path.stem])
    elif not path.is_dir():
        problem = "is not a folder" if path.exists() else "does not exist"
        raise InputError(path, f"{problem}; a corpus is a Kaldi data directory or a folder of audio and transcripts")
    elif any((path / name).is_file() for name in _KALDI_TABLES):
        found = read_data_directory(path, lambda: _recordings(path))
    else:
        found = _read_folder(path.absolute(), list(_files(path.absolute())))
    utterances = sorted((item for item in found if isinstance(item, Utterance)), key=lambda utterance: utterance.id)
    failures = sorted(item for item in found if isinstance(item, Failure))
    if not utterances:
        example = f"{failures[0].id}: {failures[0].reason}" if failures else "found no wav.scp, feats.scp or audio file"
        raise InputError(path, f"has no utterance with audio or features ({example})")
    if twice := [name for name, count in Counter(utterance.id for utterance in utterances).items() if count > 1]:
        raise InputError(path, f"has several utterances called {some(twice)}; give each its own name")
    return Corpus(tuple(utterances), tuple(failures))  # the order of code points is the byte order of UTF-8


def _files(folder: Path) -> Iterator[Path]:
    """The files at any depth that are not hidden. Links to folders are followed once."""
    seen = set()
    for root, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(root)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield from (Path(root, name) for name in sorted(names) if not name.startswith("."))


def _recordings(folder: Path) -> dict[str, Recording]:
    """Audio files by their path below `audio/` or the folder, without the suffix."""
    root = (folder / "audio" if (folder / "audio").is_dir() else folder).absolute()
    files = [file for file in _files(root) if file.suffix.lower() in AUDIO_SUFFIXES]
    files.sort(key=lambda file: -AUDIO_SUFFIXES.index(file.suffix.lower()))
    return {_stem(file, root): Recording(str(file)) for file in files}


def _stem(file: Path, root: Path) -> str:
    """The path below the root without its suffix, in composed letters whichever form the file system keeps."""
    name = str(file)[len(str(root)) :].lstrip("/").removesuffix(file.suffix)
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


def _read_folder(folder: Path, files: list[Path]) -> list[Utterance | Failure]:
    groups: dict[str, dict[str, Path]] = {}
    for file in files:
        groups.setdefault(_stem(file, folder), {})[file.suffix.lower()] = file
    audio = {stem: [kinds[kind] for kind in AUDIO_SUFFIXES if kind in kinds] for stem, kinds in groups.items()}
    uses = Counter(stem.rpartition("/")[2] for stem in groups if audio[stem])
    found: list[Utterance | Failure] = []
    for stem, kinds in groups.items():
        speaker, _, name = stem.rpartition("/")
        name = name if uses[name] <= 1 else stem.replace("/", "-")
        transcript = next((kinds[kind] for kind in _TRANSCRIPT_SUFFIXES if kind in kinds), None)
        if audio[stem]:
            utterance = Utterance(name, speaker.replace("/", "-") or name, audio=Recording(str(audio[stem][0])))
            try:
                found += _transcribed(utterance, transcript) if transcript else [utterance]
            except InputError as error:
                found.append(Failure(name, str(error)))
        elif transcript and (transcript.suffix.lower() != ".txt" or len(kinds) > 1):  # a lone .txt may be anything
            found.append(Failure(name, f"{transcript} has no audio file beside it in a format that can be read"))
    return found


def _transcribed(whole: Utterance, transcript: Path) -> list[Utterance]:
    """A TextGrid has a tier for each speaker and an interval for each utterance, unless it is an alignment."""
    if transcript.suffix.lower() != ".textgrid":
        return [replace(whole, text=" ".join(read_text(transcript).split()))]
    turns = read_turns(transcript)
    assert isinstance(whole.audio, Recording)
    if not turns:
        raise InputError(transcript, "has no interval with words in it")
    if turns[0][0] is None:
        return [replace(whole, text=turns[0][1].label)]
    several = len({tier for tier, _ in turns}) > 1
    return [
        Utterance(
            whole.id if len(turns) == 1 else f"{whole.id}-{number:05d}",
            f"{whole.speaker}-{tier}" if several else whole.speaker,
            turn.label,
            Segment(whole.audio, turn.start, turn.end),
            recording=whole.id,
            start=turn.start,
        )
        for number, (tier, turn) in enumerate(turns, 1)
    ]
