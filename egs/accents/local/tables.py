"""The tables of He's paper for this recipe's models: the sweeps on the development sets, or Table 4 on the test sets.

Usage: tables.py RECIPE_FOLDER dev|test
"""

import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from asrmap import AcousticModel, Lexicon, read_corpus, read_lexicon, read_model
from asrmap.arrays import Ints
from asrmap.fusion.classes import Settings
from asrmap.fusion.lexicon import joint_lexicon
from asrmap.fusion.merging import Accents
from asrmap.fusion.substitution import Contest
from asrmap.training.recognition import ErrorCounts, Recogniser
from asrmap.training.speech import Speech
from asrmap.training.transcripts import words_of

ACCENTS = ("us", "uk")
GRAMMAR_SCALE = 6.0
RESAMPLES = 2000

Errors = list[Ints]  # for each accent, a row of (errors, words) for each utterance


class Bench:
    """Both accents' `dev` or `test` speech, and a loop of the words in it.

    Only words that both dictionaries have are in the loop, so that every model faces the same task.
    """

    def __init__(self, recipe: Path, part: str) -> None:
        self.data, self.exp = recipe / "data", recipe / "exp"
        self.american, self.british = (read_lexicon(self.data / f"{accent}.txt") for accent in ACCENTS)
        corpora = [read_corpus(self.data / f"{accent}_{part}") for accent in ACCENTS]
        self.references = [words_of(corpus, self.american) for corpus in corpora]
        words = {word for text in self.references for said in text.values() for word in said}
        self.words = {word for word in words if self.american.find(word) and self.british.find(word)}
        front_end = read_model(self.exp / "american").front_end
        self.speech = [Speech.load(corpus, None, front_end) for corpus in corpora]
        for accent, text in zip(ACCENTS, self.references, strict=True):
            said = [word for words in text.values() for word in words]
            unknown = sum(word not in self.words for word in said)
            print(f"{accent}_{part}: {len(said)} words, {unknown} of them not in the loop of {len(self.words)}")

    def loop_of(self, lexicon: Lexicon) -> Lexicon:
        return Lexicon({word: lexicon.entries[lexicon.find(word) or word] for word in sorted(self.words)})

    def errors(self, model: AcousticModel, lexicon: Lexicon) -> Errors:
        recogniser, found = Recogniser.of_words(model, self.loop_of(lexicon), GRAMMAR_SCALE), []
        for speech, text in zip(self.speech, self.references, strict=True):
            heard = {item.id: recogniser.heard(item) for item in speech.changed(recogniser.recognise)}
            counts = [ErrorCounts.of([(said, heard.get(key, []))]) for key, said in text.items()]
            found.append(np.array([(c.substitutions + c.deletions + c.insertions, c.total) for c in counts]))
        return found

    def row(self, name: str, model: AcousticModel, lexicon: Lexicon) -> Errors:
        errors = self.errors(model, lexicon)
        american, british = (100 * rows[:, 0].sum() / rows[:, 1].sum() for rows in errors)
        size = f"{len(model.units.phones):6} {model.gaussian_count:9}"
        print(f"{name:<34} {size} {american:6.1f} {british:6.1f} {(american + british) / 2:7.1f}", flush=True)
        return errors

    def written(self, name: str) -> Errors:
        return self.row(name, read_model(self.exp / name), read_lexicon(self.exp / name / "lexicon.txt"))


def heading(title: str) -> None:
    print(f"\n{title:<34} phones Gaussians     US     UK average")


def difference(errors: Errors, others: Errors) -> str:
    """In average word error rate, with an interval from drawing the utterances again."""
    rng, draws, value = np.random.default_rng(0), np.zeros(RESAMPLES), 0.0
    for ours, theirs in zip(errors, others, strict=True):
        gaps, words = ours[:, 0] - theirs[:, 0], ours[:, 1]
        drawn = rng.integers(len(gaps), size=(RESAMPLES, len(gaps)))
        draws += 50 * gaps[drawn].sum(axis=1) / words[drawn].sum(axis=1)
        value += 50 * gaps.sum() / words.sum()
    low, high = np.percentile(draws, [2.5, 97.5])
    return f"{value:+.1f} points (95 % interval {low:+.1f} to {high:+.1f})"


def table_4(bench: Bench) -> None:
    heading("Table 4")
    errors = {name: bench.written(name) for name in ("american", "british", "mixed", "fused", "fused_small")}
    for name in ("fused", "fused_small"):
        print(f"{name} less mixed: {difference(errors[name], errors['mixed'])}")


def sweeps(bench: Bench) -> None:
    accents = Accents(read_model(bench.exp / "american"), read_model(bench.exp / "british"))
    contest = Contest.of(accents, read_corpus(bench.data / "uk_train"), bench.british)
    american, british, paper = bench.loop_of(bench.american), bench.loop_of(bench.british), Settings()
    verdicts_for = cache(contest.verdicts)

    def row(name: str, classes: Settings = paper, **merging: Any) -> None:
        verdicts, settings = verdicts_for(classes), replace(classes, **merging)
        lexicon = joint_lexicon(american, british, accents.names, verdicts, settings.variants)
        bench.row(name, accents.fused(verdicts, settings), lexicon)

    heading("Table 3: --low = --high")
    for threshold in (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9):
        row(str(threshold), Settings(low=threshold, high=threshold))
    heading("Figure 2: --base-weight")
    for weight in (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1):
        row(str(weight), base_weight=weight)
    heading("One setting changed")
    row("--variants 1", variants=1)
    row("--clip merge", clip="merge")
    row("--maxnum 1", Settings(maxnum=1))
    heading("--high 1 --maxnum 1 --clip merge")
    for low, most in (0.4, 16), (0.5, 10), (0.6, 8), (0.7, 7), (0.75, 7), (1, 6):
        row(
            f"--low {low} --max-gaussians {most}", Settings(low=low, high=1, maxnum=1), clip="merge", max_gaussians=most
        )


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[2] not in ("dev", "test"):
        sys.exit(__doc__)
    bench = Bench(Path(sys.argv[1]), sys.argv[2])
    table_4(bench)
    if sys.argv[2] == "dev":
        sweeps(bench)
