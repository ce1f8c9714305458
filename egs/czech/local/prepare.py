"""Make the Kaldi data folders `train` and `test` from the Czech dialogue of the game Fish Fillets NG.

Usage: python local/prepare.py GAME_FOLDER DATA_FOLDER
"""

import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr

RATE = 16000
TEST_SECONDS = 300
SEED = 0
MAIN_SPEAKERS = ("small", "big")  # the two fish; a line's font tells who says it

STRING = r'"((?:[^"\\]|\\.)*)"'
DIALOGUE = re.compile(rf"dialogId\(\s*{STRING},\s*{STRING},\s*{STRING}\s*\)\s*dialogStr\(\s*{STRING}\s*\)")
LETTERS = "a-záčďéěíňóřšťúůýž"


@dataclass(frozen=True)
class Clip:
    id: str
    speaker: str
    level: str
    text: str
    audio: Path
    seconds: float


def read_clips(game: Path, skipped: Counter[str]) -> Iterator[Clip]:
    recordings = sorted((game / "sound").glob("**/cs/*.ogg"))
    lines = {
        (script.parent.name, name): (font.removeprefix("font_"), english, czech)
        for script in sorted((game / "script").glob("*/*dialogs_cs.lua"))
        for name, font, english, czech in DIALOGUE.findall(script.read_text("utf-8"))
    }
    for audio in recordings:
        level = audio.relative_to(game / "sound").parts[0]
        font, english, czech = lines.get((level, audio.stem), ("", "", ""))
        words = re.findall(f"[{LETTERS}]+", czech.lower())
        if not words or not font:
            skipped["no text or no speaker"] += 1
        elif czech == english:
            skipped["not translated"] += 1
        elif re.search(rf"[^\W{LETTERS}]|[%/\\>]", czech.lower()) or re.search(r"\b[B-DF-HJ-NP-TV-XZ]{2,}\b", czech):
            skipped["digits, signs or initials, whose reading is unknown"] += 1
        else:
            speaker = font if font in MAIN_SPEAKERS else f"{level}_{font}"
            name = f"{speaker}-{level}-{audio.stem}"
            yield Clip(name, speaker, level, " ".join(words), audio, soundfile.info(audio).duration)


def split(clips: list[Clip], skipped: Counter[str]) -> tuple[list[Clip], list[Clip]]:
    """Hold out whole levels, and shuffle the rest."""
    shuffler = random.Random(SEED)
    levels = sorted({clip.level for clip in clips})
    shuffler.shuffle(levels)
    test: list[Clip] = []
    for level in levels:
        with_level = test + [clip for clip in clips if clip.level == level]
        if (
            level != "share" and sum(clip.seconds for clip in with_level) <= TEST_SECONDS
        ):  # share is heard in all levels
            test = with_level
    test_texts = {clip.text for clip in test}
    train = [clip for clip in clips if clip.text not in test_texts]
    skipped["the same words as a test utterance"] = len(clips) - len(train) - len(test)
    shuffler.shuffle(train)
    return train, test


def write_folder(clips: list[Clip], folder: Path) -> None:
    """`order` lists the utterances as they are given, with their seconds; Kaldi's own tables are sorted."""
    (folder / "audio").mkdir(parents=True, exist_ok=True)
    if (folder / "order").exists():  # of an earlier run
        for line in (folder / "order").read_text("utf-8").splitlines():
            (folder / "audio" / f"{line.split()[0]}.wav").unlink(missing_ok=True)
    for clip in clips:
        samples, rate = soundfile.read(clip.audio, dtype="float32", always_2d=True)
        mono = np.clip(soxr.resample(samples.mean(axis=1), rate, RATE), -1, 1)
        soundfile.write(folder / "audio" / f"{clip.id}.wav", mono, RATE, "PCM_16")
    (folder / "order").write_text("".join(f"{clip.id} {clip.seconds:.2f}\n" for clip in clips), "utf-8")
    (folder / "text").write_text("".join(sorted(f"{clip.id} {clip.text}\n" for clip in clips)), "utf-8")
    (folder / "utt2spk").write_text("".join(sorted(f"{clip.id} {clip.speaker}\n" for clip in clips)), "utf-8")
    minutes, levels = sum(clip.seconds for clip in clips) / 60, {clip.level for clip in clips}
    print(f"{folder}: {len(clips)} utterances, {minutes:.1f} minutes, {len(levels)} levels")


def main(game: Path, data: Path) -> None:
    skipped: Counter[str] = Counter()
    clips = list(read_clips(game, skipped))
    if sum(clip.seconds for clip in clips) < 2 * TEST_SECONDS:
        sys.exit(f"{game} has no Czech dialogue; run `apt install fillets-ng-data fillets-ng-data-cs`")
    train, test = split(clips, skipped)
    write_folder(train, data / "train")
    write_folder(test, data / "test")
    words = sorted({word for clip in train + test for word in clip.text.split()})
    (data / "words.txt").write_text("".join(f"{word}\n" for word in words), "utf-8")
    for reason, count in skipped.items():
        print(f"left out {count} recordings: {reason}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
