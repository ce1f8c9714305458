"""Forced alignment of shards, with speaker transforms where the model was trained with them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Bools, Floats, Ints
from asrmap.corpus.corpus import Corpus
from asrmap.corpus.labels import Interval, Labels
from asrmap.corpus.shards import Shards
from asrmap.corpus.splitting import corpus_shards
from asrmap.gmm.posteriors import component_shares
from asrmap.gmm.transforms import TransformStatistics, fmllr_statistics
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.network import Silence
from asrmap.hmm.path import Path
from asrmap.hmm.search import transcript_searcher
from asrmap.hmm.tying import distinct_triphones
from asrmap.hmm.units import NO_UNIT, Units
from asrmap.signal.front_end import FrontEnd
from asrmap.training.speech import Speech
from asrmap.training.spoken import Shard, Spoken, batches, speakers_of

FMLLR_PRIOR_COUNT = 300.0  # frames that speak for no transform, so that one utterance gives a safe one
FMLLR_UTTERANCES = 200

Search = Callable[[AcousticModel, Shard], Shard]


def search_shards(model: AcousticModel, corpus: Corpus, fmllr: bool, *, spoken: bool) -> Shards[Corpus]:
    """Where speakers get transforms, each part of a large one has enough speech for a transform of its own."""
    least = FMLLR_UTTERANCES if fmllr or model.unadapted else 1
    return corpus_shards(corpus, model.front_end, spoken=spoken, least=least)


def sharded_for(model: AcousticModel, speech: Speech) -> Speech:
    """Only a speaker-adapted model needs each speaker in one shard."""
    return speech.by_speaker() if model.unadapted else speech


def align_speech(model: AcousticModel, speech: Speech) -> Speech:
    return sharded_for(model, speech).changed(partial(align_shard, model))


def align_shard(model: AcousticModel, shard: Shard, silence: Silence = "optional", fmllr: bool = False) -> Shard:
    return search_speakers(partial(_align_once, silence=silence), model, shard, fmllr=fmllr)


def _align_once(model: AcousticModel, shard: Shard, silence: Silence) -> Shard:
    aligned = []
    for batch in batches(shard):
        searcher = transcript_searcher(model, [item.variants for item in batch], silence)
        aligned += [
            replace(item, path=searcher.best_path(item.features(model.front_end), number))
            for number, item in enumerate(batch)
        ]
    return aligned


def search_speakers(search: Search, model: AcousticModel, shard: Shard, *, fmllr: bool = False) -> Shard:
    """Search once, or, for a speaker-adapted model or on request, again with each speaker's transform."""
    if not (fmllr or model.unadapted):
        return search(model, shard)
    first = search(model.speaker_independent, [replace(item, transform=None) for item in shard])
    return search(model, with_speaker_transforms(model, first))


def with_speaker_transforms(model: AcousticModel, shard: Shard) -> Shard:
    """Estimate an fMLLR transform from the speech on each speaker's paths."""
    transforms = {}
    for items in speakers_of(replace(item, transform=None) for item in shard):
        total: TransformStatistics | None = None
        for frames in aligned_frames(items, model.front_end):
            spoken = is_speech(model.units)[frames.units]
            if spoken.any():
                features = frames.features[spoken]
                shares = component_shares(model.speaker_independent.bank, features, frames.states[spoken])
                found = fmllr_statistics(model.bank.components, shares, features)
                total = total + found if total else found
        transforms[items[0].speaker] = total.best_transform(FMLLR_PRIOR_COUNT, sweeps=5) if total else None
    return [replace(item, transform=transforms[item.speaker]) for item in shard]


class AlignedFrames(NamedTuple):
    """The frames of several utterances, end to end."""

    features: Floats
    paths: list[Path]

    @property
    def states(self) -> Ints:
        return np.concatenate([path.states for path in self.paths])

    @property
    def units(self) -> Ints:
        return np.concatenate([path.by_frame(path.units) for path in self.paths])

    @property
    def contexts(self) -> Ints:
        return frame_contexts(self.paths)


def frame_contexts(paths: Iterable[Path]) -> Ints:
    """(T, 4): each frame's left unit, unit, right unit and step."""
    rows = []
    for path in paths:
        padded = np.r_[NO_UNIT, path.units, NO_UNIT]
        rows.append(np.stack([*map(path.by_frame, (padded[:-2], path.units, padded[2:])), path.steps], axis=1))
    return np.vstack(rows)


def aligned_frames(shard: Iterable[Spoken], front_end: FrontEnd) -> Iterator[AlignedFrames]:
    for batch in batches(item for item in shard if item.path):
        features = np.vstack([item.features(front_end) for item in batch])
        yield AlignedFrames(features, [item.path for item in batch if item.path])


def is_speech(units: Units) -> Bools:
    return np.array([bool(phone) and phone not in units.non_speech for phone in units.phone_of])


def states_in_context(model: AcousticModel, contexts: Ints) -> Ints:
    """The state for each row of (left unit, unit, right unit, step)."""
    left, centre, right, steps = contexts.T
    triphones, triphone = distinct_triphones(left, centre, right, len(model.units))
    return model.tying.states(*triphones)[triphone, steps]


def retie(model: AcousticModel, shard: Shard) -> Shard:
    """Keep the paths' units and steps, and give them the states that the model has for those."""
    aligned = [(item, item.path) for item in shard if item.path]
    if not aligned:
        return shard
    states = states_in_context(model, frame_contexts(path for _, path in aligned))
    pieces = np.split(states.astype(np.int32), np.cumsum([len(path) for _, path in aligned])[:-1])
    paths = {item: replace(path, states=piece) for (item, path), piece in zip(aligned, pieces, strict=True)}
    return [replace(item, path=paths.get(item)) for item in shard]


def labels_of(item: Spoken, path: Path, words: Iterable[str], model: AcousticModel) -> Labels:
    """A path in seconds. The last phone runs to the end of the audio."""
    times = np.minimum((path.edges * model.front_end.frame_period).round(7), item.duration).tolist()
    times[-1] = item.duration
    names = [model.units.phone_of[unit] for unit in path.units.tolist()]
    spans = zip(words, path.words, strict=True)
    word_intervals = tuple(Interval(word, times[span.first], times[span.end]) for word, span in spans)
    return Labels(item.id, item.duration, tuple(map(Interval, names, times, times[1:])), word_intervals)
