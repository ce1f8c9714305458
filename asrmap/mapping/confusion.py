"""Confusion matrices: the same frames, labelled by forced alignment in the target and by the sources running free."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from asrmap.arrays import Floats, Ints
from asrmap.corpus.passes import sum_shards
from asrmap.gmm.mixture import MixtureBank
from asrmap.hmm.graph import Graph, compile_network, state_loop
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.monophones import as_monophones
from asrmap.hmm.network import Network
from asrmap.hmm.search import Searcher, scorer_of
from asrmap.hmm.topology import Hmm
from asrmap.hmm.tying import TreeTying
from asrmap.hmm.units import Units
from asrmap.mapping.inventory import TARGET, Place, Sources, Target
from asrmap.training.speech import Speech
from asrmap.training.spoken import Shard

Level = Literal["phone", "state"]

LOOP_GAUSSIANS = 16  # for each step of a triphone source, when its contexts are merged
PHONE_LOOP_SCALE = 2.0


@dataclass(frozen=True, eq=False)
class Confusion:
    """Matrices with a row for each target place and a column for each source place.

    Attributes:
        level: Whether the sources ran in a loop of phones, or with every state a unit of its own.
        counts: Frames, C(x, y). At phone level, only their sums over each pair of phones mean anything.
        soft_counts: Each row's frames, shared out by posterior probability.
        distances: What phonology says.
    """

    level: Level
    targets: list[Place]
    sources: list[Place]
    counts: Floats
    soft_counts: Floats
    distances: Floats

    @property
    def joint(self) -> Floats:
        """p(x, y)."""
        return self.counts / max(self.counts.sum(), 1)

    @property
    def given_target(self) -> Floats:
        """p(y | x)."""
        return self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1)

    @property
    def given_source(self) -> Floats:
        """p(x | y)."""
        return self.counts / np.maximum(self.counts.sum(axis=0), 1)

    def by_phone(self) -> "Confusion":
        """With a row and a column for each phone, whose place has no steps."""
        targets, sources = ([p._replace(steps=0) for p in side if p.step == 0] for side in (self.targets, self.sources))
        counts, soft = (over_phones(np.add, self.targets, self.sources, one) for one in (self.counts, self.soft_counts))
        distances = over_phones(np.minimum, self.targets, self.sources, self.distances)
        return Confusion(self.level, targets, sources, counts, soft, distances)


def over_phones(combine: np.ufunc, targets: list[Place], sources: list[Place], matrix: Floats) -> Floats:
    """Combine the cells of each pair of phones."""
    rows, columns = ([number for number, place in enumerate(side) if place.step == 0] for side in (targets, sources))
    return combine.reduceat(combine.reduceat(matrix, rows), columns, axis=1)


def count_confusions(
    target: Target, sources: Sources, speech: Speech, level: Level, rival: AcousticModel | None = None
) -> Floats:
    """C(x, y) for aligned speech. A `rival` model of the target competes too, in columns after the sources'."""
    models, places = dict(sources.models), sources.places
    if rival:
        models, places = models | {TARGET: rival}, places + target.places
    loop = _side_by_side(models, places)
    if level == "state":
        graph = state_loop(np.arange(len(places)), -math.log(len(places)))
    else:
        network = Network(loop)
        network.add_phone_loop(loop.units.phones)
        graph = compile_network(network, PHONE_LOOP_SCALE)
    count = partial(_count_shard, loop, graph, target.place_of, len(target.places))
    return sum_shards(count, speech.aligned_shards())


def _side_by_side(models: dict[str, AcousticModel], places: list[Place]) -> AcousticModel:
    """One monophone model of all the sources' phones, in which state n is place n."""
    monophones = {name: as_monophones(model, LOOP_GAUSSIANS) for name, model in models.items()}
    hmms, mixtures = [], []
    for number, place in enumerate(places):
        model = monophones[place.source]
        if place.step == 0:
            topology, states = model.hmm(model.units.find(place.phone))
            hmms.append(Hmm(topology, tuple(range(number, number + place.steps))))
            mixtures += [model.bank[state] for state in states]
    units = Units(("", *map(str, range(len(hmms)))))
    front_end = next(iter(models.values())).front_end
    return AcousticModel(units, TreeTying.monophone([None, *hmms]), (MixtureBank.of(mixtures),), front_end)


def _count_shard(loop: AcousticModel, graph: Graph, place_of: Ints, rows: int, shard: Shard) -> Floats:
    searcher, counts = Searcher(graph, scorer_of(loop)), np.zeros((rows + 1, loop.state_count))
    for item in (replace(item, transform=None) for item in shard):
        heard = item.path and searcher.best_path(item.features(loop.front_end), must_end=False)
        if item.path and heard:
            np.add.at(counts, (place_of[item.path.by_frame(item.path.units), item.path.steps], heard.states), 1)
    return counts[:rows]  # the last row took the frames of unknown words
