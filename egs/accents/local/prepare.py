"""Split a development set off each accent's training speech, and cut the stress off the American dictionary.

Usage: prepare.py SPEECH CMUDICT OUT
"""

import sys
from pathlib import Path

from asrmap import read_lexicon
from asrmap.formats.lexicons import write_lexicon
from asrmap.formats.text import read_text
from asrmap.phonetics.phone_sets import without_stress

DEV_EVERY = 6  # speakers, or utterances where there are fewer speakers than this


def table(path: Path) -> dict[str, str]:
    return dict(line.strip().split(maxsplit=1) for line in read_text(path).splitlines() if line.strip())


def tables_of(folder: Path) -> dict[str, dict[str, str]]:
    audio = {file.stem: str(file.resolve()) for file in (folder / "audio").iterdir()}
    return {"text": table(folder / "text"), "utt2spk": table(folder / "utt2spk"), "wav.scp": audio}


def write_part(tables: dict[str, dict[str, str]], utterances: set[str], out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for name, values in tables.items():
        (out / name).write_text("".join(f"{key} {values[key]}\n" for key in sorted(utterances)), "utf-8")


def development_part(speaker_of: dict[str, str]) -> set[str]:
    speakers = sorted(set(speaker_of.values()))
    if len(speakers) < DEV_EVERY:
        return set(sorted(speaker_of)[::DEV_EVERY])
    return {utterance for utterance, speaker in speaker_of.items() if speaker in speakers[::DEV_EVERY]}


def main(speech: Path, cmudict: Path, out: Path) -> None:
    for accent in ("us", "uk"):
        train, test = (tables_of(speech / accent / part) for part in ("train", "test"))
        dev = development_part(train["utt2spk"])
        write_part(train, train["text"].keys() - dev, out / f"{accent}_train")
        write_part(train, dev, out / f"{accent}_dev")
        write_part(test, set(test["text"]), out / f"{accent}_test")
    lexicon = read_lexicon(cmudict)
    write_lexicon(lexicon.with_phones({phone: [without_stress(phone)] for phone in lexicon.phones}), out / "us.txt")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
