"""How many times faster than real time `asrmap score` runs on one core, from audio and with its start-up.

python benchmarks/scoring.py LEARNERS

LEARNERS is the data of egs/learners. Its test set is scored as it is, in Opus, and as WAV.
"""

import argparse
import shutil
from functools import partial
from pathlib import Path
from shlex import quote
from tempfile import TemporaryDirectory

from speed_timing import best_of, shell

from asrmap.formats.audio import read_audio, write_audio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learners", type=lambda text: Path(text).resolve())
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    opus, lexicon = arguments.learners / "test", quote(str(arguments.learners / "lexicon.txt"))
    with TemporaryDirectory() as name:
        wav, seconds = Path(name) / "wav", 0.0
        (wav / "audio").mkdir(parents=True)
        for table in ("text", "utt2spk"):
            shutil.copy(opus / table, wav)
        for path in (opus / "audio").iterdir():
            samples, rate = read_audio(path)
            write_audio(wav / "audio" / f"{path.stem}.wav", samples, rate)
            seconds += len(samples) / rate
        for kind, corpus in (("WAV", wav), ("Opus", opus)):
            line = f"rm -rf out; asrmap score builtin:english {quote(str(corpus))} {lexicon} out --nj 1"
            best = best_of(arguments.runs, partial(shell, line, Path(name)))
            print(f"{kind}: {seconds:.0f} s of audio in {best.seconds:.1f} s, {seconds / best.seconds:.0f} x real time")


if __name__ == "__main__":
    main()
