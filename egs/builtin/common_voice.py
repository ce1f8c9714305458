"""Make donor corpora from a Common Voice release: a sample of each language, with a lexicon by espeak-ng."""

import argparse
import csv
import random
import re
import subprocess
from pathlib import Path

from asrmap.phonetics.ipa import normalise
from asrmap.phonetics.lexicon import Lexicon

# Common Voice's folders, by espeak-ng's voices, where the names differ.
FOLDERS = {"ga": "ga-IE", "pa": "pa-IN", "sv": "sv-SE"}
LANGUAGES = "as ca cv cy de el en eo es fa fi fr ga hi ia it lt lv nl or pa pt ru sv ta tt"


def pronounce(word: str, language: str) -> list[str] | None:
    """None for a word that espeak-ng reads in another language, or in symbols that are not IPA."""
    command = ["espeak-ng", "-q", "--ipa", "--sep= ", "-v", "en-us" if language == "en" else language]
    printed = subprocess.run(command, input=word, capture_output=True, encoding="utf-8", check=True).stdout
    phones = re.sub("[ˈˌ-]", "", printed).split()
    return phones if phones and "(" not in printed and all(map(normalise, phones)) else None


def prepare(source: Path, language: str, count: int, out: Path) -> None:
    with (source / "validated.tsv").open(encoding="utf-8", newline="") as file:
        clips = [
            (row["client_id"], row["path"], row["sentence"])
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        ]
    (out / "audio").mkdir(parents=True, exist_ok=True)
    splitter, said, text, speakers = Lexicon({}), {}, [], []
    for speaker, name, sentence in random.Random(0).sample(clips, min(count, len(clips))):
        words, clip = [word.lower() for word in splitter.words_of(sentence)], (source / "clips" / name).resolve()
        said |= {word: pronounce(word, language) for word in words if word not in said}
        if words and all(said[word] for word in words):
            (out / "audio" / clip.name).unlink(missing_ok=True)
            (out / "audio" / clip.name).symlink_to(clip)
            text.append([clip.stem, *words])
            speakers.append([clip.stem, speaker[:12]])
    lexicon = [[word, *phones] for word, phones in said.items() if phones]
    for name, rows in ("text", text), ("utt2spk", speakers), ("lexicon.txt", lexicon):
        (out / name).write_text("".join(" ".join(row) + "\n" for row in sorted(rows)), "utf-8")
    print(
        f"{language}: {len(text)} clips; {min(count, len(clips)) - len(text)} left out for words with no pronunciation"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="with a folder for each language, holding validated.tsv and clips/")
    parser.add_argument("out", type=Path)
    parser.add_argument("--clips", type=int, default=100, help="for each language; English gets nine times as many")
    options = parser.parse_args()
    for language in LANGUAGES.split():
        source = options.release / FOLDERS.get(language, language)
        if source.is_dir():
            prepare(source, language, options.clips * (9 if language == "en" else 1), options.out / language)
        else:
            print(f"{language}: there is no {source}")


if __name__ == "__main__":
    main()
