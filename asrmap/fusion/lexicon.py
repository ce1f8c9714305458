"""One lexicon for a model of two accents."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from asrmap.fusion.classes import Verdict
from asrmap.phonetics.lexicon import Lexicon, Pronunciation
from asrmap.phonetics.phone_sets import is_speech
from asrmap.phonetics.spelling import lower


def joint_lexicon(
    base: Lexicon, other: Lexicon, names: Mapping[str, str], verdicts: Sequence[Verdict] = (), variants: int = 1
) -> Lexicon:
    """The base's entries, and the other's rewritten, in the base's letter case.

    A phone becomes its likeliest base phone, or gets its name in `names` if it survives. All the choices together
    would give a word of n phones 2^n spellings, so each pronunciation gives at most `variants`: the likeliest, and
    then the likeliest of those that differ from it in one phone.
    """
    best = dict(names)
    runners_up: dict[str, list[tuple[float, str]]] = {phone: [] for phone in names}
    for verdict in verdicts:
        if verdict.becomes:
            (best[verdict.phone], highest), *rest = verdict.becomes.items()
            runners_up[verdict.phone] = [(-probability / highest, phone) for phone, probability in rest]
    letters = "".join(filter(is_speech, base.entries))
    in_case = str.upper if letters.isupper() else lower if letters.islower() else None

    def rewritten() -> Iterator[tuple[str, Pronunciation]]:
        for word, old in other.pairs():
            if in_case:
                word = base.find(word) or (in_case(word) if is_speech(word) else word)
            phones = tuple([best[phone] for phone in old.phones])
            changes = [(odds, at, new) for at, phone in enumerate(old.phones) for odds, new in runners_up[phone]]
            others = [(*phones[:at], new, *phones[at + 1 :]) for _, at, new in sorted(changes)[: variants - 1]]
            yield from (
                (word, Pronunciation(said, old.probability, old.silence, old.output)) for said in (phones, *others)
            )

    unknown = base.unknown_word or other.unknown_word
    joint = Lexicon.of(chain(base.pairs(), rewritten()))
    return Lexicon(joint.entries, unknown and joint.find(unknown))
