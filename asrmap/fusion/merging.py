"""One model out of two: side by side, or fused by Eq. 3 and 4."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from asrmap.fusion.classes import Settings, Verdict
from asrmap.fusion.comparison import hmm_of, step_overlaps
from asrmap.gmm.mixture import MixtureBank
from asrmap.gmm.sizing import blend, merge, select
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.topology import Hmm
from asrmap.hmm.tying import TreeTying
from asrmap.hmm.units import Units
from asrmap.phonetics.phone_sets import to_ipa

SUFFIX = "_other"


@dataclass(frozen=True, eq=False)
class Accents:
    """Two monophone models on one front end. `suffix` marks the speech phones that are taken from the `other`."""

    base: AcousticModel
    other: AcousticModel
    suffix: str = SUFFIX

    @cached_property
    def common_pauses(self) -> dict[str, str]:
        """The base's counterpart of the other's pauses and noises, by role or by name. They have no accent."""
        ours, theirs = self.base.units, self.other.units
        by_name = {phone.lower(): phone for phone in sorted(ours.non_speech)}
        by_role = {theirs.unknown: ours.unknown, theirs.silence: ours.silence}
        pauses = (phone for phone in theirs.phones if phone in theirs.non_speech)
        return {phone: found for phone in pauses if (found := by_role.get(phone) or by_name.get(phone.lower()))}

    @cached_property
    def names(self) -> dict[str, str]:
        """What each of the other's phones is called beside the base's."""
        names, taken = dict(self.common_pauses), set(self.base.units.phones)
        for phone in self.other.units.phones:
            if phone not in names:
                name = phone if phone in self.other.units.non_speech else phone + self.suffix
                while name in taken:
                    name += self.suffix
                taken.add(names.setdefault(phone, name))
        return names

    @cached_property
    def mixed(self) -> AcousticModel:
        """All the phones of both, with every Gaussian."""
        return self._joined(self.other.units.speech_phones, {}, 0.5)

    def fused(self, verdicts: Sequence[Verdict], settings: Settings) -> AcousticModel:
        """The base's phones, each with the fused phones that chose it, and the isolated phones."""
        most = settings.max_gaussians
        # A state that is too large even on its own is merged down first: clipping would drop most of its weight.
        base, other = (model.with_bank(_reduced(model.bank, most, merging=True)) for model in (self.base, self.other))
        isolated = [verdict.phone for verdict in verdicts if verdict.kind == "isolated"]
        absorbed = {verdict.phone: verdict.becomes for verdict in verdicts if verdict.kind == "fused"}
        model = Accents(base, other, self.suffix)._joined(isolated, absorbed, settings.base_weight)
        return model.with_bank(_reduced(model.bank, most, merging=settings.clip == "merge"))

    def _joined(
        self, kept: Sequence[str], absorbed: Mapping[str, Mapping[str, float]], base_weight: float
    ) -> AcousticModel:
        base, other = self.base, self.other
        joining: dict[str, dict[str, float]] = {}
        for phone, hosts in ({phone: {host: 1.0} for phone, host in self.common_pauses.items()} | {**absorbed}).items():
            for host, probability in hosts.items():
                joining.setdefault(host, {})[phone] = probability
        own_pauses = sorted(other.units.non_speech & set(other.units.phones) - self.common_pauses.keys())

        # States are numbered as in a bank of the base's and then the other's.
        origins = {phone: (hmm_of(base, phone), 0) for phone in base.units.phones}
        origins |= {self.names[phone]: (hmm_of(other, phone), base.state_count) for phone in (*own_pauses, *kept)}
        hmms, parts, count = [], [], 0
        for name, (hmm, shift) in origins.items():
            steps, guests = len(hmm.states), joining.get(name, {})
            own_share = base_weight if guests else 1.0
            parts += [(count + step, shift + state, own_share) for step, state in enumerate(hmm.states)]
            for phone, probability in guests.items():
                share = (1 - base_weight) * probability / sum(guests.values())  # Eq. 3 and 4
                states = hmm_of(other, phone).states
                for (step, place), overlap in np.ndenumerate(steps * step_overlaps(steps, len(states))):
                    parts.append((count + step, base.state_count + states[place], share * float(overlap)))
            hmms.append(Hmm(hmm.topology, tuple(range(count, count + steps))))
            count += steps
        targets, sources, weights = map(np.array, zip(*(part for part in parts if part[2] > 0), strict=True))
        both = MixtureBank.of([*base.bank, *other.bank])

        silence = base.units.silence or self.names.get(other.units.silence or "")
        unknown = base.units.unknown or self.names.get(other.units.unknown or "")
        non_speech = base.units.non_speech | {self.names[phone] for phone in own_pauses}
        sounds = to_ipa(other.units.speech_phones, other.ipa, strict=False)
        return replace(
            base.with_bank(blend(both, targets, sources, weights, len(both.components))),
            units=Units(("", *origins), silence, unknown, non_speech),
            tying=TreeTying.monophone([None, *hmms]),
            occupancies=None,
            ipa={**base.ipa, **{self.names[phone]: sounds[phone] for phone in kept if phone in sounds}},
            native={},
        )


def _reduced(bank: MixtureBank, most: int, *, merging: bool) -> MixtureBank:
    if bank.sizes.max() <= most:
        return bank
    return merge(bank, most) if merging and not bank.components.is_full else select(bank, most)
