"""From the definitions in model files to arrays and HMMs."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats, offsets_of
from asrmap.errors import InputError
from asrmap.formats.htk.definitions import Definitions, Gaussian, Native, State
from asrmap.gmm.mixture import Mixture, MixtureBank
from asrmap.hmm.topology import Hmm, Topology

MAX_COVARIANCE_VALUES = 200_000_000  # in a stream with any full covariance, which makes all of them full
MAX_TRANSITION_VALUES = 200_000_000  # each HMM is held at the size of the largest


class Assembled(NamedTuple):
    hmms: tuple[Hmm, ...]
    streams: tuple[MixtureBank, ...]
    stream_weights: Floats | None
    native: Native


def assemble(found: Definitions, path: Path) -> Assembled:
    """States are numbered in the order of their definitions, leaving out any that no HMM has."""
    if not found.hmms:
        raise InputError(path, "defines no HMM: it is cut off, or the `hmmdefs` that goes with it is missing")
    if found.vector_size not in (0, sum(found.widths)):
        raise InputError(path, f"<VECSIZE> is {found.vector_size}, and the streams have {sum(found.widths)} values")
    largest = max(hmm.transitions.numbers.size for hmm in found.hmms.values())
    if len(found.hmms) * largest > MAX_TRANSITION_VALUES:
        problem = f"{len(found.hmms):,} HMMs, of which the largest has {largest:,} transitions"
        raise InputError(path, f"has {problem}; the limit for their product is {MAX_TRANSITION_VALUES:,}")
    used = {state for hmm in found.hmms.values() for state in hmm.states}
    states = [state for state in found.states if state in used]
    numbers = {state: number for number, state in enumerate(states)}
    topologies = {each: Topology.of(each.numbers) for each in {hmm.transitions for hmm in found.hmms.values()}}
    hmms = tuple(
        Hmm(topologies[hmm.transitions], tuple(map(numbers.__getitem__, hmm.states))) for hmm in found.hmms.values()
    )

    gaussians = [[one for state in states for one in state.mixtures[stream][1]] for stream in range(len(found.widths))]
    streams = tuple(_bank(states, stream, members, path) for stream, members in enumerate(gaussians))
    weights = np.array([s.stream_weights.numbers if s.stream_weights else np.ones(len(streams)) for s in states])
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(path, "a stream weight is negative or not a number; correct its <SWEIGHTS>")
    return Assembled(hmms, streams, None if (weights == 1).all() else weights, _native(found, states, gaussians))


def _bank(states: list[State], stream: int, gaussians: list[Gaussian], path: Path) -> MixtureBank:
    numbers: dict[Gaussian, int] = {}
    shared = np.array([numbers.setdefault(gaussian, len(numbers)) for gaussian in gaussians])
    means, spreads = np.array([one.mean.numbers for one in numbers]), [one.spread.numbers for one in numbers]
    full = any(spread.ndim == 2 for spread in spreads)
    if full and len(gaussians) * means.shape[1] ** 2 > MAX_COVARIANCE_VALUES:
        raise InputError(path, f"its full covariances hold more than the limit of {MAX_COVARIANCE_VALUES:,} numbers")
    try:
        with np.errstate(all="ignore"):
            if full:
                precisions = np.array([spread if spread.ndim == 2 else np.diag(1 / spread) for spread in spreads])
                np.linalg.cholesky(precisions)
                covariances = np.linalg.inv(precisions)
            else:
                covariances = np.array(spreads)
        sound = (
            np.isfinite(means).all()
            and np.isfinite(covariances).all()
            and (covariances.diagonal(axis1=1, axis2=2) if full else covariances).min() > 0
        )
    except np.linalg.LinAlgError:
        sound = False
    if not sound:
        raise InputError(
            path,
            "a Gaussian is not finite or has no positive variance; train it again with a variance floor",
        )
    weights = [state.mixtures[stream][0] for state in states]
    components = Mixture(np.concatenate(weights), means[shared], covariances[shared])
    return MixtureBank(components, offsets_of(list(map(len, weights))), shared if len(numbers) < len(shared) else None)


def _native(found: Definitions, states: list[State], gaussians: list[list[Gaussian]]) -> Native:
    macros: dict[tuple[str | int, ...], str] = {}
    for number, state in enumerate(states):
        macros |= {(m, number): x.macro for m, x in (("~s", state), ("~w", state.stream_weights)) if x and x.macro}
    macros |= {("~t", n): hmm.transitions.macro for n, hmm in enumerate(found.hmms.values()) if hmm.transitions.macro}
    for stream, members in enumerate(gaussians):
        for number, one in enumerate(members):
            for macro, name in ("~m", one.macro), ("~u", one.mean.macro), ("~v", one.spread.macro):
                if name:
                    macros[macro, stream, number] = name
    durations = {("state", n): state.duration for n, state in enumerate(states) if state.duration}
    durations |= {("hmm", n): hmm.duration for n, hmm in enumerate(found.hmms.values()) if hmm.duration}
    floors = {
        name: x.numbers for (macro, name), x in found.macros.items() if macro == "~v" and name.startswith("varFloor")
    }
    return Native(
        kind=found.kind or "USER",
        set_id=found.set_id,
        duration_kind=found.duration_kind,
        floors=floors,
        shape=(len(states), *map(len, gaussians)),
        hmm_names=tuple(found.hmms),
        tied_prefixes=found.tied_prefixes,
        macros=macros,
        durations=durations,
    )
