"""Figures for a model before and after a change, on held-out speech."""

from dataclasses import dataclass
from pathlib import Path

from asrmap.commands.inputs import check_failures
from asrmap.formats.corpora import read_corpus
from asrmap.hmm.model import AcousticModel
from asrmap.phonetics.lexicon import Lexicon
from asrmap.training.alignment import align_speech, sharded_for
from asrmap.training.recognition import ErrorCounts, Recogniser
from asrmap.training.speech import Speech
from asrmap.training.transcripts import transcripts_of, words_of

MAX_LOOP_WORDS = 5000


@dataclass(frozen=True)
class Fit:
    """`log_likelihood` is for one frame on average, when the speech is aligned with its text."""

    errors: ErrorCounts
    log_likelihood: float


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Speech that the model is not trained on, and the words to listen for."""

    speech: Speech
    lexicon: Lexicon
    also_trained_on: int

    @staticmethod
    def load(
        path: str | Path, model: AcousticModel, lexicon: Lexicon, training: Speech, max_failed: float
    ) -> "HeldOut":
        """The lexicon must be in the model's phones. A large one is cut down to the words of the two corpora."""
        corpus = read_corpus(path)
        words = words_of(corpus, lexicon)
        speech = Speech.load(corpus, transcripts_of(words, lexicon, model.units, max_failed), model.front_end)
        check_failures(speech.unreadable, corpus, max_failed)
        if len(lexicon.entries) > MAX_LOOP_WORDS:
            lexicon = lexicon.only(word for part in (speech, training) for item in part for word in item.words)
        known = {(item.id, item.duration) for item in training}
        return HeldOut(speech, lexicon, sum((item.id, item.duration) in known for item in speech))

    def fit(self, model: AcousticModel) -> Fit:
        recogniser = Recogniser.of_words(model, self.lexicon)
        heard = sharded_for(model, self.speech).changed(recogniser.recognise)
        errors = ErrorCounts.of((item.words, recogniser.heard(item)) for item in heard)
        return Fit(errors, align_speech(model, self.speech).log_likelihood)

    def compare(self, before: AcousticModel | None, after: AcousticModel, before_is: str) -> "Comparison":
        counts = len(self.speech), self.also_trained_on, len(self.speech.unreadable), len(self.lexicon.entries)
        return Comparison(self.fit(before) if before else None, self.fit(after), before_is, *counts)


@dataclass(frozen=True)
class Comparison:
    before: Fit | None
    after: Fit
    before_is: str
    utterances: int
    also_trained_on: int
    unreadable: int
    loop_words: int

    def __str__(self) -> str:
        kind = f"NOT held out: {self.also_trained_on} were trained on" if self.also_trained_on else "held out"
        left_out = f", and {self.unreadable} that cannot be used" if self.unreadable else ""
        lines = [f"On {self.utterances} utterances ({kind}{left_out}), in a loop of {self.loop_words} words:"]
        for name, fit in (f"before ({self.before_is})", self.before), ("after", self.after):
            if fit:
                lines.append(f"  {name}: word error rate {fit.errors}, log likelihood {fit.log_likelihood:.2f} a frame")
        return "\n".join(lines)


def training_fit(log_likelihood: float) -> str:
    return f"Log likelihood {log_likelihood:.2f} a frame on the training speech; --dev CORPUS gives held-out figures."
