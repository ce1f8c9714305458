"""The sets of units that a tree may ask about."""

from collections.abc import Mapping

import numpy as np

from asrmap.arrays import Bools, Floats
from asrmap.hmm.units import NO_UNIT, WORD_POSITIONS, Units
from asrmap.phonetics import similarity


def questions_for(units: Units, ipa: Mapping[str, str], sounds: Mapping[str, Floats]) -> Bools:
    """(questions, units), broad before narrow: classes by phonology and by sound, single phones, word positions.

    Args:
        units: The edge of an utterance counts as a pause.
        ipa: The IPA of the speech phones, as far as it is known.
        sounds: (steps, D) mean features of the speech phones that have any, in units of the features' deviation.
    """
    groups = [frozenset(units.non_speech), *(frozenset([phone]) for phone in units.phones)]
    for step in 0, -1:
        if sounds:
            means = np.array([rows[step] for rows in sounds.values()])
            groups += _clusters(list(sounds), np.square(means[:, None] - means).sum(axis=2))
        if ipa:
            edges = [similarity.segments(symbol)[step] for symbol in ipa.values()]
            groups += _clusters(list(ipa), similarity.distances(edges, edges))
            classes = np.array([similarity.broad_class(edge) for edge in edges])
            features = np.array([similarity.features(edge) for edge in edges]).T > 0
            kinds = [classes == name for name in sorted(set(classes))] + [classes != "vowel"]
            masks = [*kinds, *features, *(kind & feature for kind in kinds for feature in features)]
            groups += [frozenset(np.array(list(ipa))[mask].tolist()) for mask in masks]
    ordered = sorted({group for group in groups if group}, key=lambda group: (-len(group), sorted(group)))
    phones = [units.silence if number == NO_UNIT else phone for number, phone in enumerate(units.phone_of)]
    rows = [[phone in group for phone in phones] for group in ordered]
    if units.positional:
        marks = [("_B", "_S"), ("_E", "_S"), *((mark,) for mark in WORD_POSITIONS)]
        rows += [[symbol.endswith(endings) for symbol in units.symbols] for endings in marks]
    return np.array(rows)


def _clusters(names: list[str], distances: Floats) -> list[frozenset[str]]:
    """Every cluster that forms as the nearest two, by average distance, are joined again and again."""
    distances = distances + np.diag(np.full(len(names), np.inf))
    members, formed = [frozenset([name]) for name in names], []
    for _ in range(len(names) - 2):
        one, other = divmod(int(distances.argmin()), len(names))
        share = len(members[one]) / (len(members[one]) + len(members[other]))
        distances[one] = distances[:, one] = share * distances[one] + (1 - share) * distances[other]
        distances[other] = distances[:, other] = np.inf
        members[one] |= members[other]
        formed.append(members[one])
    return formed
