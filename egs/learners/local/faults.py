"""Score well-rated test recordings as they are, against another text, cut in half, and replaced by noise.

Usage: faults.py LEARNERS OUT
"""

import sys
from pathlib import Path

import numpy as np

import asrmap
from asrmap.formats.audio import read_audio, write_audio
from asrmap.formats.ratings import read_ratings

WELL_RATED, EVERY = 8, 3


def main(learners: Path, out: Path) -> None:
    ratings, rng = read_ratings(learners / "scores.jsonl"), np.random.default_rng(0)
    chosen = [one for one in asrmap.read_corpus(learners / "test") if ratings[one.id].score >= WELL_RATED][::EVERY]
    (out / "corpus").mkdir(parents=True, exist_ok=True)
    for number, utterance in enumerate(chosen):
        samples, rate = read_audio(learners / "test" / "audio" / f"{utterance.id}.opus")
        for kind, audio, text in [
            ("unchanged", samples, utterance.text),
            ("another_text", samples, chosen[number - 1].text),
            ("first_half", samples[: len(samples) // 2], utterance.text),
            ("noise", rng.normal(0, 100, len(samples)), utterance.text),
        ]:
            write_audio(out / "corpus" / f"{kind}-{number}.wav", audio, rate)
            (out / "corpus" / f"{kind}-{number}.lab").write_text(f"{text}\n")
    result = asrmap.score("builtin:english", out / "corpus", learners / "lexicon.txt", out / "scores", nj=1, force=True)
    scores: dict[str, list[float]] = {}
    for sentence in result.sentences:
        scores.setdefault(sentence.id.partition("-")[0], []).append(sentence.score)
    print("              count  lowest  median  highest")
    for kind, values in scores.items():
        print(f"{kind:<14}{len(values):>5}{min(values):>8.1f}{np.median(values):>8.1f}{max(values):>9.1f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
