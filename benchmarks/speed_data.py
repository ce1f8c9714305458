"""What the rows run on: Kaldi data directories of 16-bit WAV files, made once in the work folder."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, zip_longest
from pathlib import Path
from typing import NamedTuple

import soundfile
from speed_timing import Timing, shell

import asrmap
from asrmap.formats.audio import read_audio, write_audio

LANGUAGES = ("es", "it", "ca", "pt", "fr", "eo")  # those of the model
HELD_OUT = 40  # utterances, at least


class Clip(NamedTuple):
    id: str
    speaker: str
    text: str
    file: Path


def rows(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text("utf-8").splitlines() if line.strip()]


def write_rows(path: Path, lines: Iterable[Iterable[object]]) -> None:
    path.write_text("".join(" ".join(map(str, line)) + "\n" for line in lines), "utf-8")


def clips_of(folder: Path) -> list[Clip]:
    speakers, files = dict(rows(folder / "utt2spk")), {file.stem: file for file in (folder / "audio").iterdir()}
    return [Clip(key, speakers[key], " ".join(words), files[key]) for key, *words in rows(folder / "text")]


@dataclass
class Bench:
    """Sizes are in minutes. Commands run in `work`, and the names that methods return are relative to it."""

    data: Path
    work: Path
    short: float
    long: float
    slow: float  # the long size of a row whose peer is slow
    full: bool
    ema: Path | None
    _warm: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        (self.work / "wav").mkdir(parents=True, exist_ok=True)

    def shell(self, line: str, cores: int = 1, together: bool = False) -> Timing:
        return shell(line, self.work, cores=cores, together=together)

    def asrmap(self, command: str, inputs: str, out: str, nj: int = 1, together: bool = False) -> Timing:
        """Time a command. The first of its kind comes after a small run, which compiles what it needs."""
        if command not in self._warm:
            self._warm.add(command)
            self.shell(f"asrmap {command} {self.inputs(command, self.speech(0.3))} warm-{command} --force", cores=2)
        self.shell(f"rm -rf {out}")
        return self.shell(f"asrmap {command} {inputs} {out} --nj {nj}", cores=nj, together=together)

    def inputs(self, command: str, corpus: str) -> str:
        model = self.model  # which also writes the lexicon
        return f"{'' if command in ('train', 'bootstrap') else model} {corpus} lexicon.txt"

    def shared(self, name: str) -> str:
        return shlex.quote(str(self.data / name))

    @cached_property
    def model(self) -> str:
        """romance-tri, with a lang/ for lexicon.txt, which has the words of its six languages."""
        if not (self.work / "model/lexicon.txt").exists():
            model = asrmap.read_model(self.data / "models/romance-tri")
            entries = {tuple(row) for name in LANGUAGES for row in rows(self.data / "donors" / name / "lexicon.txt")}
            known = set(model.units.phones)
            write_rows(self.work / "lexicon.txt", sorted(entry for entry in entries if known.issuperset(entry[1:])))
            asrmap.write_model(model, self.work / "model", lexicon=asrmap.read_lexicon(self.work / "lexicon.txt"))
        return "model"

    @cached_property
    def _clips(self) -> tuple[list[Clip], list[Clip]]:
        """The speech to use, a speaker of each language in turn, and that of some speakers who are held out."""
        words = {entry[0] for entry in rows(self.work / self.model / "lexicon.txt")}
        languages = []
        for name in LANGUAGES:
            speakers: dict[str, list[Clip]] = {}
            for clip in clips_of(self.data / "donors" / name):
                if words.issuperset(clip.text.split()):
                    speakers.setdefault(clip.speaker, []).append(clip)
            languages.append(speakers.values())
        turns = [speaker for turn in zip_longest(*languages) for speaker in turn if speaker]
        held_out: list[Clip] = []
        while len(held_out) < HELD_OUT:
            held_out += turns.pop(0)
        return [clip for speaker in turns for clip in speaker], held_out

    def clips(self, minutes: float) -> Iterator[Clip]:
        seconds = 0.0
        for copy in count():
            for clip in self._clips[0]:
                yield clip._replace(id=f"c{copy:02}-{clip.id}", speaker=f"c{copy:02}-{clip.speaker}")
                if (seconds := seconds + soundfile.info(self.wav(clip)).duration) >= 60 * minutes:
                    return

    def speech(self, minutes: float) -> str:
        return self.corpus(f"speech-{minutes:g}", self.clips(minutes))

    def held_out(self) -> str:
        return self.corpus("held-out", self._clips[1])

    def wav(self, clip: Clip) -> Path:
        if clip.file.suffix == ".wav":
            return clip.file
        if not (path := self.work / "wav" / f"{clip.file.stem}.wav").exists():
            write_audio(staged := path.with_name("staged.wav"), *read_audio(clip.file, 16000))
            staged.replace(path)
        return path

    def corpus(self, name: str, clips: Iterable[Clip]) -> str:
        folder = self.work / name
        if not (folder / "wav.scp").exists():
            folder.mkdir(exist_ok=True)
            chosen = sorted(clips)
            speakers: dict[str, list[str]] = {}
            for clip in chosen:
                speakers.setdefault(clip.speaker, []).append(clip.id)
            write_rows(folder / "spk2utt", ([speaker, *keys] for speaker, keys in sorted(speakers.items())))
            write_rows(folder / "utt2spk", ((clip.id, clip.speaker) for clip in chosen))
            write_rows(folder / "text", ((clip.id, clip.text) for clip in chosen))
            write_rows(folder / "wav.scp", [(clip.id, self.wav(clip)) for clip in chosen])
        return name

    def numbered_text(self, corpus: str, lang: str) -> str:
        """Write the transcripts in a lang's word ids, and return their rspecifier."""
        ids = dict(rows(self.work / lang / "words.txt"))
        texts: Sequence[list[str]] = rows(self.work / corpus / "text")
        write_rows(self.work / "text.int", ([key, *(ids[word] for word in words)] for key, *words in texts))
        return "ark:text.int"
