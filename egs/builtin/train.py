"""Train a built-in model from a flat start: monophones, then LDA+MLLT triphones on perturbed copies too."""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

from perturb import perturbed
from pool import english, pooled, without_sentences

from asrmap.corpus.corpus import Corpus
from asrmap.corpus.workers import parallel
from asrmap.formats.builtin import write_packed
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.units import Units
from asrmap.phonetics.phone_sets import to_ipa
from asrmap.phonetics.similarity import broad_class
from asrmap.signal.front_end import FrontEnd
from asrmap.signal.kaldi_features import KaldiAnalysis
from asrmap.training.alignment import align_speech
from asrmap.training.flat_start import Topologies, default_topologies, flat_model
from asrmap.training.projection import lda_front_end
from asrmap.training.retraining import Schedule, train_monophones, train_triphones
from asrmap.training.speech import Speech
from asrmap.training.transcripts import Transcripts

CONTEXT, DIMENSION = 3, 40  # MFA splices no more than three frames on each side


def class_roots(model: AcousticModel, topologies: Topologies) -> list[list[int]]:
    """Phones of one broad class share their roots, so that those which sound alike share their data."""
    numbers: dict[tuple[str, int], int] = {}
    kinds = [broad_class(model.ipa[phone]) if phone in model.ipa else phone for phone in model.units.phone_of]
    return [
        [numbers.setdefault((kind, step), len(numbers)) for step in range(len(topology or ()))]
        for kind, topology in zip(kinds, topologies, strict=True)
    ]


def train(corpus: Corpus, transcripts: Transcripts, units: Units, options: argparse.Namespace) -> AcousticModel:
    front_end = FrontEnd(KaldiAnalysis(sample_rate=options.rate, use_energy=False), "mean", delta_order=2)
    topologies, speech = default_topologies(units), Speech.load(corpus, transcripts, front_end)
    sample = Speech.of(list(speech)[::3])
    model = replace(flat_model(units, topologies, front_end, sample), ipa=to_ipa(units.speech_phones))
    model, _ = train_monophones(model, sample, 2000, 16)
    roots = class_roots(model, topologies) if options.name == "multilingual" else None

    def triphones(model: AcousticModel, speech: Speech, states: int, schedule: Schedule) -> AcousticModel:
        speech = align_speech(model, speech)
        model = replace(model, front_end=lda_front_end(model, speech, CONTEXT, DIMENSION))
        return train_triphones(model, speech, topologies, states, schedule, roots)[0]

    model = triphones(model, speech, 1000, Schedule(10, 8000, [5], [2, 4]))
    copies = [Speech.load(perturbed(corpus, copy + 1), transcripts, front_end) for copy in range(options.copies)]
    everything = Speech.of(item for part in (speech, *copies) for item in part)
    return triphones(model, everything, options.states, Schedule(16, options.gaussians, [9], [1, 3, 5]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=["multilingual", "english"])
    parser.add_argument("out", type=Path)
    parser.add_argument("corpora", type=Path, nargs="+", help="for multilingual, each with its lexicon.txt")
    parser.add_argument("--lexicon", type=Path, help="CMUdict, for english")
    parser.add_argument(
        "--leave-out", type=Path, nargs="*", default=[], help="test corpora, whose sentences are skipped"
    )
    for name, default in ("rate", 16000), ("copies", 3), ("states", 1500), ("gaussians", 12000):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    with parallel():
        data = english(options.corpora, options.lexicon) if options.name == "english" else pooled(options.corpora)
        corpus = without_sentences(data[0], options.leave_out)
        write_packed(train(corpus, *data[1:], options), options.out)


if __name__ == "__main__":
    main()
