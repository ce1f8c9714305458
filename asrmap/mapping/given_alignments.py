"""The user's own alignments, as paths."""

import logging
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from asrmap.corpus.labels import Labels
from asrmap.errors import AsrmapError, some
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.path import Path
from asrmap.hmm.tying import TreeTying
from asrmap.hmm.units import Units
from asrmap.phonetics import ipa
from asrmap.phonetics.phone_sets import is_speech
from asrmap.training.alignment import align_shard, retie
from asrmap.training.flat_start import even_path
from asrmap.training.speech import Speech
from asrmap.training.spoken import Shard

logger = logging.getLogger(__name__)

MAX_UNKNOWN = 0.2  # of the labels
MAX_OVERRUN = 0.25  # seconds by which labels may outlast the audio


def with_given_alignments(model: AcousticModel, speech: Speech, labels: Mapping[str, Labels]) -> Speech:
    """Each phone's time is shared equally among its steps. The model aligns the utterances that have no labels."""
    counts = Counter(phone.label for item in speech if item.id in labels for phone in labels[item.id].phones)
    if not counts:
        raise AsrmapError(f"--alignments has no phones for any utterance of the corpus; it has {some(labels, 3)}")
    found = {label: _unit(label, model) for label in counts}
    if unknown := [label for label, unit in found.items() if unit is None]:
        problem = f"--alignments has labels that are not phones of the lexicon: {some(unknown)}"
        if sum(counts[label] for label in unknown) > MAX_UNKNOWN * counts.total():
            raise AsrmapError(f"{problem}. It must hold phones, not words, written as the lexicon writes them")
        logger.warning("%s. Their frames are not counted.", problem)
    noise = model.units.find(model.units.unknown or model.units.silence or "")
    units = {label: unit or noise for label, unit in found.items()}

    given = {key: found for key, found in labels.items() if found.phones}
    if rest := [item.id for item in speech if item.id not in given]:
        logger.warning("--alignments lacks %d utterances, which are aligned instead: %s", len(rest), some(rest))
    work = speech.shards.each(lambda shard: (shard, [given.get(item.id) for item in shard]))
    return speech.changed(partial(_place_shard, model, units), work)


def _place_shard(model: AcousticModel, units: Mapping[str, int], work: tuple[Shard, list[Labels | None]]) -> Shard:
    pairs = list(zip(*work, strict=True))
    for item, labels in pairs:
        if labels and (end := labels.phones[-1].end) > item.duration + MAX_OVERRUN:
            raise AsrmapError(
                f"--alignments runs to {end:.2f} s for {item.id}, whose audio lasts {item.duration:.2f} s; "
                "check that they belong to this corpus, and their unit of time"
            )
    placed = [replace(item, path=_path(labels, units, len(item.frames), model)) for item, labels in pairs if labels]
    rest = [item for item, labels in pairs if not labels]
    done = {item.id: item for item in (*retie(model, placed), *align_shard(model, rest))}
    return [done[item.id] for item, _ in pairs]


def _unit(label: str, model: AcousticModel) -> int | None:
    units: Units = model.units
    bare = re.sub("_[BEIS]$", "", label)
    if label in units.numbers:
        return units.numbers[label]
    if bare in units.of_phone:
        return units.find(bare, label[len(bare) :])
    if not bare.strip() or not is_speech(bare):
        return units.find(units.silence or "")
    sound = ipa.normalise(bare)
    same = [
        phone for phone in units.phones if phone.lower() == bare.lower() or (sound and model.ipa.get(phone) == sound)
    ]
    return units.find(same[0]) if same else None


def _path(labels: Labels, units: Mapping[str, int], frames: int, model: AcousticModel) -> Path:
    """What no label covers is silence."""
    assert isinstance(model.tying, TreeTying)
    pause = model.units.find(model.units.silence or "")
    sequence = [unit for phone in labels.phones for unit in (pause, units[phone.label])] + [pause]
    times = np.array([0, *(time for phone in labels.phones for time in (phone.start, phone.end))])
    edges = np.maximum.accumulate(np.rint(times / model.front_end.frame_period).clip(0, frames)).astype(int)
    return even_path(sequence, np.append(edges, frames), model.tying.topologies)
