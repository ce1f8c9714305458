"""Rewrite a lexicon through a mapping of phones."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import NamedTuple

from asrmap.errors import AsrmapError, UsageError, some
from asrmap.phonetics.ipa import normalise, segments, tone
from asrmap.phonetics.lexicon import Lexicon, Pronunciation
from asrmap.phonetics.phone_sets import ARPABETS, identify, is_speech, to_ipa, without_stress
from asrmap.phonetics.similarity import nearest

log = logging.getLogger(__name__)

Choices = dict[str, list[tuple[str, ...]]]  # for each phone, the sequences that it may become

MAX_VARIANTS = 4096  # of one pronunciation


class Vote(NamedTuple):
    """A row of bootstrap's mapping: the weight of a source's phone in one state of a target phone."""

    phone: str
    state: str
    source: str
    source_phone: str
    weight: float


def _heaviest(votes: Sequence[Vote], field: str = "source_phone") -> str:
    totals: dict[str, float] = defaultdict(float)
    for vote in votes:
        totals[getattr(vote, field)] += vote.weight
    return max(totals, key=totals.__getitem__)


def choices_from_votes(votes: Sequence[Vote], source: str | None = None) -> Choices:
    """Each phone's heaviest phone in one source, by default the heaviest source.

    A diphthong or affricate becomes two phones if its first and last states choose differently.
    """
    sources = sorted({vote.source for vote in votes})
    if source is None:
        source = _heaviest(votes, "source")
        if len(sources) > 1:
            log.info("Using the phones of %s, which has most weight; --source takes %s", source, some(sources))
    elif source not in sources:
        raise UsageError(f"--source {source}: the mapping's sources are {some(sources)}")
    by_phone: dict[str, list[Vote]] = {vote.phone: [] for vote in votes if is_speech(vote.phone)}
    for vote in votes:
        if vote.source in (source, "", "*") and vote.phone in by_phone and is_speech(vote.source_phone):
            by_phone[vote.phone].append(vote)
    sounds = to_ipa(by_phone, strict=False)
    offered = to_ipa(
        (name for own in by_phone.values() for vote in own for name in vote.source_phone.split()), strict=False
    )
    choices: Choices = {}
    for phone, own in by_phone.items():
        if own and len(segments(sounds.get(phone, ""))) > 1:
            ends = [end(vote.state for vote in own) for end in (min, max)]
            best = dict.fromkeys(_heaviest([vote for vote in own if vote.state == end]) for end in ends)
            choices[phone] = [tuple(" ".join(best).split())]
        elif own:
            choices[phone] = [tuple(_heaviest(own).split())]
        elif phone in sounds and offered:
            choices[phone] = [(nearest(sounds[phone], offered),)]
            log.warning("%s has no row from %s, so it becomes the most similar, %s", phone, source, *choices[phone][0])
        else:
            raise AsrmapError(f"the mapping has no row from {source} for {phone}; add one, or try another --source")
    return choices


def for_lexicon(choices: Choices, lexicon: Lexicon) -> Choices:
    """The choices under the lexicon's own spelling of each phone: `ɡ` for `g`, and `AA1` for `aa`."""

    def key(phone: str) -> str:
        if phone_set in ARPABETS:
            return without_stress(phone)
        return normalise(phone) or phone if phone_set == "ipa" else phone

    phone_set = identify(lexicon.phones)
    general = {key(phone): options for phone, options in choices.items() if not tone(phone)}
    found = {phone: choices.get(phone) or general.get(key(phone)) for phone in lexicon.phones}
    return {phone: options for phone, options in found.items() if options}


def remap(lexicon: Lexicon, choices: Choices) -> Lexicon:
    """Every pronunciation in every way that the choices allow. Phones that they do not name stay."""
    if all(len(options) == 1 for options in choices.values()):
        return lexicon.with_phones({phone: options[0] for phone, options in choices.items()})

    def variants(word: str, old: Pronunciation) -> Iterator[tuple[str, Pronunciation]]:
        options = [choices.get(phone, [(phone,)]) for phone in old.phones]
        if (count := prod(map(len, options))) > MAX_VARIANTS:
            raise AsrmapError(
                f"{word} would have {count} pronunciations (the limit is {MAX_VARIANTS}); give fewer choices"
            )
        sequences = [phones for parts in product(*options) if (phones := sum(parts, ()))]
        if not sequences:
            raise AsrmapError(f"the mapping leaves {word} with no phone; keep one of them")
        return ((word, replace(old, phones=phones)) for phones in sequences)

    return Lexicon.of(pair for entry in lexicon.pairs() for pair in variants(*entry))
