"""Make asrmap/demo_data from sentences.txt with espeak-ng's Swahili voice.

Usage: python egs/demo/synthesise.py OUT
"""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile
import soxr

from asrmap.arrays import Floats
from asrmap.formats.lexicons import write_lexicon
from asrmap.phonetics.ipa import STRESSES
from asrmap.phonetics.lexicon import Lexicon, Pronunciation

RATE = 16000
TRAIN_SENTENCES = 36  # the rest are the test set
VOICES = {"train": ("m1", "m3", "m7", "f1", "f2", "f4"), "test": ("m2", "m4", "f3")}
NOISE = 0.002  # of full scale: recordings never have digital silence
COMPRESSION = 0.94  # libsndfile's scale; about 21 kbit/s


def espeak(text: str, *options: str) -> bytes:
    return subprocess.run(["espeak-ng", *options, text], check=True, capture_output=True).stdout


def speak(text: str, voice: str, random: np.random.Generator) -> Floats:
    speed, pitch = random.integers(135, 165), random.integers(40, 61)
    wav = espeak(text, "-v", f"sw+{voice}", "-s", str(speed), "-p", str(pitch), "--stdout")
    samples, rate = soundfile.read(io.BytesIO(wav))
    padded = np.pad(0.7 * soxr.resample(samples, rate, RATE), (RATE // 4, RATE // 20))
    return padded + random.normal(0, NOISE, len(padded))


def pronounce(word: str) -> Pronunciation:
    phones = espeak(word, "-v", "sw", "-q", "--ipa", "--sep= ").decode().split()
    return Pronunciation(tuple(phone.lstrip(STRESSES) for phone in phones))


def main(out: Path) -> None:
    sentences = (Path(__file__).parent / "sentences.txt").read_text("utf-8").lower().splitlines()
    random = np.random.default_rng(0)
    for part, texts in (("train", sentences[:TRAIN_SENTENCES]), ("test", sentences[TRAIN_SENTENCES:])):
        (out / part / "audio").mkdir(parents=True, exist_ok=True)
        rows = []
        for number, text in enumerate(texts):
            voice = VOICES[part][number % len(VOICES[part])]
            rows.append((name := f"{voice}-{number:02}", voice, text))
            path = out / part / "audio" / f"{name}.opus"
            soundfile.write(path, speak(text, voice, random), RATE, "OPUS", format="OGG", compression_level=COMPRESSION)
        for table, column in (("utt2spk", 1), ("text", 2)):
            (out / part / table).write_text("".join(f"{row[0]} {row[column]}\n" for row in sorted(rows)), "utf-8")
    words = sorted({word for sentence in sentences for word in sentence.split()})
    write_lexicon(Lexicon.of((word, pronounce(word)) for word in words), out / "lexicon.txt")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__))
