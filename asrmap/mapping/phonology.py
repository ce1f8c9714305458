"""What phonology alone says of a mapping."""

import numpy as np

from asrmap.arrays import Floats
from asrmap.errors import AsrmapError
from asrmap.hmm.monophones import unit_states
from asrmap.mapping.inventory import Place, Sources, Target, speech_mask
from asrmap.phonetics import similarity

UNREADABLE = 1.0  # the distance to a phone whose name is not in a known alphabet
AS_SEQUENCE = 0.08  # the cost of taking a diphthong or affricate apart
STEP_COST = 0.9  # of a step from the other end of the phone
RARITY_COST, COMMON_FRAMES = 0.06, 1000.0  # for each factor of e by which a source's phone had fewer frames
TEMPERATURE = 0.1


def place_distances(target: Target, sources: Sources) -> Floats:
    """(target places, source places), on the scale of `similarity.distances`. Speech and pauses are infinitely far.

    A step of a diphthong or affricate is also near to the steps of the one segment that it falls in.
    """
    ours, theirs = target.places, sources.places
    if all(place.speech for place in theirs):
        raise AsrmapError("no source has a silence model (sil); add a source that has one")
    sounds = [sources.ipa[place.source].get(place.phone) for place in theirs]
    middles = np.array([place.middle for place in theirs])
    whole = [(target.ipa.get(place.phone), place.middle) for place in ours]
    parts = [_within_segment(*pair) for pair in whole]

    def distances(places: list[tuple[str | None, float]]) -> Floats:
        found = _sound_distances([sound for sound, _ in places], sounds)
        return found + STEP_COST * np.abs(np.array([middle for _, middle in places])[:, None] - middles)

    result = np.minimum(distances(whole), distances(parts) + AS_SEQUENCE) + _rarity(sources)
    pauses = np.where(overlaps(ours, theirs) > 0, 0.0, np.inf)
    result = np.where(speech_mask(ours)[:, None], result, pauses)
    return np.where(speech_mask(ours)[:, None] == speech_mask(theirs), result, np.inf)


def prior_weights(distances: Floats) -> Floats:
    """Each target place's probabilities for the source places, before any speech is heard."""
    weights = np.exp((distances.min(axis=1, keepdims=True) - distances) / TEMPERATURE)
    return weights / weights.sum(axis=1, keepdims=True)


def overlaps(ours: list[Place], theirs: list[Place]) -> Floats:
    """The share of each of our steps that each of theirs covers, when two phones are stretched to one length."""
    (our_starts, our_ends), (starts, ends) = (
        np.array([(place.step / place.steps, (place.step + 1) / place.steps) for place in places]).T
        for places in (ours, theirs)
    )
    shared = np.minimum(our_ends[:, None], ends) - np.maximum(our_starts[:, None], starts)
    return np.where(shared > 1e-9, shared / (our_ends - our_starts)[:, None], 0.0)


def _within_segment(sound: str | None, middle: float) -> tuple[str | None, float]:
    if sound is None:
        return None, middle
    segments = similarity.segments(sound)
    number, within = divmod(middle * len(segments) - 1e-9, 1)
    return segments[int(number)], within


def _sound_distances(ours: list[str | None], theirs: list[str | None]) -> Floats:
    rows, columns = ({sound: n for n, sound in enumerate(dict.fromkeys(filter(None, side)))} for side in (ours, theirs))
    known = np.pad(similarity.distances(list(rows), list(columns)), (0, 1), constant_values=UNREADABLE)
    return known[
        np.ix_([rows.get(sound or "", -1) for sound in ours], [columns.get(sound or "", -1) for sound in theirs])
    ]


def _rarity(sources: Sources) -> Floats:
    """A phone that its model hardly saw is a poor source, however right its name."""
    frames = {}
    for name, model in sources.models.items():
        if model.occupancies is not None:
            for phone, states in _states_of_phones(sources, name).items():
                frames[name, phone] = model.occupancies[list(states)].sum()
    seen = np.array([frames.get((place.source, place.phone), COMMON_FRAMES) for place in sources.places])
    return RARITY_COST * np.log(COMMON_FRAMES / seen.clip(1, COMMON_FRAMES))


def _states_of_phones(sources: Sources, name: str) -> dict[str, set[int]]:
    model = sources.models[name]
    states: dict[str, set[int]] = {}
    for unit, _, state in unit_states(model).tolist():
        states.setdefault(model.units.phone_of[unit], set()).add(state)
    return states
