"""`asrmap check-features`"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from asrmap.arrays import Floats
from asrmap.commands.options import checked
from asrmap.corpus.corpus import Utterance
from asrmap.errors import InputError, UtteranceError
from asrmap.formats.corpora import read_corpus
from asrmap.formats.front_ends import read_wanted_front_end
from asrmap.formats.kaldi.data import has_fake_statistics
from asrmap.formats.kaldi.origin import read_origin
from asrmap.signal.front_end import Analysis

SAMPLE = 24  # utterances, spread over the corpus
LOUD_SHARE = 0.3  # of the frames; in the others, dither is much of the signal
TOLERANCE = 0.05  # of a coefficient's standard deviation; compression and dither stay below it


@dataclass(frozen=True)
class CheckedFeatures:
    """How many `utterances` were computed again, and the `difference` that most stay within, in deviations."""

    utterances: int
    difference: float

    def __str__(self) -> str:
        if not self.utterances:
            return "The stored features have no audio, and the options that were saved with them match."
        return f"The stored features match: {self.utterances} utterances, within {self.difference:.3f} deviations."


@checked
def check_features(corpus: str | Path, config: str | Path) -> CheckedFeatures:
    """Check that a data directory's feats.scp was made with a configuration, by computing some of it again.

    Kaldi's scripts read feats.scp, and a model takes any features of the right size without complaint.

    Example: asrmap check-features data/train conf/mfcc.conf

    Args:
        corpus: A Kaldi data directory with feats.scp. With no audio, its own conf/mfcc.conf is compared.
        config: An mfcc.conf, an HTK config or a model.
    """
    front_end, table, speech = read_wanted_front_end(config).front_end, Path(corpus, "feats.scp"), read_corpus(corpus)
    analysis, stored = front_end.known_analysis(), [utterance for utterance in speech if utterance.features]
    if front_end.normalisation != "none" and has_fake_statistics(speech):
        remedy = "run steps/compute_cmvn_stats.sh without --fake, or ask for --norm-means=false in the CMVN options"
        raise InputError(table.with_name("cmvn.scp"), f"is fake, so Kaldi's scripts would not normalise; {remedy}")
    if not stored:
        raise InputError(table, "is missing or empty; run steps/make_mfcc.sh first")
    if not (heard := [utterance for utterance in stored if utterance.audio]):
        if not (origin := read_origin(Path(corpus))):
            raise InputError(table, "is of unknown origin: there is no audio and no conf/mfcc.conf; add wav.scp")
        origin.require(analysis)
        return CheckedFeatures(0, 0.0)

    differences, unread = [], ""
    for utterance in heard[:: -(-len(heard) // SAMPLE)]:
        try:
            ours, theirs, loudness = _both(utterance, analysis)
        except UtteranceError as error:
            unread = f"{utterance.id}: {error}"
            continue
        if ours.shape[1] != theirs.shape[1] or abs(len(ours) - len(theirs)) > 1:
            found = "{} frames of {} values, and not {} of {}".format(*theirs.shape, *ours.shape)
            raise _mismatch(table, config, f"{utterance.id} has {found}")
        length = min(len(ours), len(theirs), len(loudness))
        if len(loud := np.argsort(-loudness[:length])[: int(LOUD_SHARE * length)]) >= 10:
            typical = np.median(np.abs(ours[loud] - theirs[loud]), axis=0)
            differences.append(float((typical / np.maximum(ours.std(axis=0), 1e-6)).max()))
    if not differences:
        raise InputError(table, f"is of unknown origin: no utterance could be compared ({unread or 'too short'})")
    # One very quiet or silent recording is all dither, but a part of the corpus with other features must be seen.
    difference = float(np.quantile(differences, 0.85, method="lower"))
    if not difference <= TOLERANCE:
        raise _mismatch(table, config, f"they differ by {difference:.2f} standard deviations")
    return CheckedFeatures(len(differences), difference)


def _both(utterance: Utterance, analysis: Analysis) -> tuple[Floats, Floats, Floats]:
    """Features from the audio, the stored ones, and the energy of each frame."""
    assert utterance.audio and utterance.features
    samples, shift = utterance.audio.read(analysis.sample_rate), round(analysis.frame_period * analysis.sample_rate)
    loudness = np.add.reduceat(np.square(samples), np.arange(0, len(samples), shift))
    return analysis.compute(samples), utterance.features.read(), loudness


def _mismatch(table: Path, config: str | Path, found: str) -> InputError:
    remedy = "give the configuration that made them, or run steps/make_mfcc.sh again"
    return InputError(table, f"does not hold the features that {config} gives for its audio ({found}); {remedy}")
