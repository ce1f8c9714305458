"""The systematic differences between two lexicons of one language."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import product

from asrmap.phonetics.conversion import respelling
from asrmap.phonetics.lexicon import Lexicon
from asrmap.phonetics.phone_sets import ARPABETS, PhoneSet, identify, is_speech, to_ipa, without_stress
from asrmap.phonetics.similarity import distances
from asrmap.phonetics.spelling import fold

Phones = tuple[str, ...]
GAP = ""
_GAP_COST = 0.7  # so a phone is paired with a like one, and otherwise counts as added or dropped
_LONGEST = 200  # phones of one pronunciation that are compared


@dataclass(frozen=True)
class Difference:
    """The first lexicon has `first` where the second has `second`, `count` times; either may be GAP.

    `share` is the part of that phone's occurrences in the shared words (the second's, if the first is GAP).
    """

    first: str
    second: str
    count: int
    share: float
    examples: list[str]


@dataclass(frozen=True)
class Comparison:
    only_first: list[str]
    only_second: list[str]
    shared: int
    alike: int
    differences: list[Difference]


def compare(first: Lexicon, second: Lexicon) -> Comparison:
    """Align the closest pronunciations of each shared word, whatever its case, and count what differs but stress."""
    names = _common_names(first, second)
    sounds = to_ipa({name for own in names for sequence in own.values() for name in sequence}, strict=False)
    pairs = product(sounds, repeat=2)
    costs = dict(zip(pairs, distances(*[list(sounds.values())] * 2).ravel().tolist(), strict=True))
    ours, theirs = _by_folded_word(first), _by_folded_word(second)
    align = cache(lambda one, other: _align(one, other, costs))
    totals: tuple[Counter[str], Counter[str]] = Counter(), Counter()
    words: dict[tuple[str, str], list[str]] = defaultdict(list)
    shared, alike = [word for word in ours if word in theirs], 0
    for word in shared:
        options = list(product(_variants(first, ours[word], names[0]), _variants(second, theirs[word], names[1])))
        best = next((pair for pair in options if pair[0] == pair[1]), None)
        alike += best is not None
        best = best or min(options, key=lambda pair: align(*pair)[0])
        for total, phones in zip(totals, best, strict=True):
            total.update(phones)
        for edit in align(*best)[1]:
            words[edit].append(ours[word][0])
    differences = [
        Difference(one, other, len(found), len(found) / (totals[0][one] or totals[1][other]), _spread(found))
        for (one, other), found in sorted(words.items(), key=lambda item: (-len(item[1]), item[0]))
    ]
    only_first = [spellings[0] for word, spellings in ours.items() if word not in theirs]
    only_second = [spellings[0] for word, spellings in theirs.items() if word not in ours]
    return Comparison(only_first, only_second, len(shared), alike, differences)


def _common_names(*lexicons: Lexicon) -> list[dict[str, Phones]]:
    """Each lexicon's speech phones in one alphabet: CMUdict's or BEEP's if either uses it, and otherwise IPA."""
    inventories = [list(filter(is_speech, lexicon.phones)) for lexicon in lexicons]
    sets = [identify(phones) for phones in inventories]
    target: PhoneSet = next((name for name in sets if name in ARPABETS), "ipa")
    names = []
    found: dict[str, Phones]
    for phones, own in zip(inventories, sets, strict=True):
        if own in ARPABETS:
            schwa = {"AH0": "AX"} if "beep" in sets else {}
            found = {phone: (schwa.get(phone.upper(), phone),) for phone in phones}
        else:
            found = respelling(to_ipa(phones, strict=False), target)
        plain = without_stress if target in ARPABETS else str
        names.append({phone: tuple(map(plain, found.get(phone, (phone,)))) for phone in phones})
    return names


def _by_folded_word(lexicon: Lexicon) -> dict[str, list[str]]:
    words = defaultdict(list)
    for word in lexicon.entries:
        words[fold(word)].append(word)
    return words


def _variants(lexicon: Lexicon, words: list[str], names: Mapping[str, Phones]) -> Iterator[Phones]:
    for word in words:
        for variant in lexicon.entries[word]:
            yield tuple([name for phone in variant.phones[:_LONGEST] for name in names.get(phone, ())])


def _spread(words: list[str]) -> list[str]:
    return list(dict.fromkeys(words[len(words) * part // 4] for part in (1, 2, 3)))


def _align(
    one: Phones, other: Phones, costs: Mapping[tuple[str, ...], float]
) -> tuple[float, tuple[tuple[str, str], ...]]:
    """The cheapest edits from one pronunciation to the other, with their cost."""
    while one and other and one[0] == other[0]:
        one, other = one[1:], other[1:]
    while one and other and one[-1] == other[-1]:
        one, other = one[:-1], other[:-1]
    row = [(_GAP_COST * count, tuple((GAP, new) for new in other[:count])) for count in range(len(other) + 1)]
    for old in one:
        above, row = row, [(row[0][0] + _GAP_COST, (*row[0][1], (old, GAP)))]
        for place, new in enumerate(other):
            cost, edits, edit = min(
                (above[place][0] + (old != new) * (0.1 + costs.get((old, new), 1)), above[place][1], (old, new)),
                (above[place + 1][0] + _GAP_COST, above[place + 1][1], (old, GAP)),
                (row[place][0] + _GAP_COST, row[place][1], (GAP, new)),
            )
            row.append((cost, edits if edit[0] == edit[1] else (*edits, edit)))
    return row[-1]
