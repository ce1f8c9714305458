"""Kaldi's topologies, as in `lang/topo` and at the head of a `final.mdl`.

An entry is a list of HMM-states, of which the last does not emit. An HMM-state is one step, with two exceptions.
A first one that does not emit is the entry row of a `Topology`. One whose self-loop has a pdf-class of its own is
two steps, for its first frame and for its later ones.
"""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from asrmap.arrays import Floats
from asrmap.formats.kaldi.stream import Reader, pack, pack_integer_list
from asrmap.hmm.topology import Topology

NO_PDF = -1
MAX_UNITS = 100_000
MAX_HMM_STATES = 100
MAX_TRANSITION_VALUES = 20_000_000  # each unit's matrix is held at the size of the largest


class HmmState(NamedTuple):
    """`targets` and `probabilities` are its arcs, in the order that numbers the transition ids."""

    forward_class: int = NO_PDF
    loop_class: int = NO_PDF
    targets: tuple[int, ...] = ()
    probabilities: tuple[float, ...] = ()

    @property
    def classes(self) -> tuple[int, ...]:
        """The class of each of its steps."""
        return tuple(number for number in dict.fromkeys(self[:2]) if number != NO_PDF)


Entry: TypeAlias = tuple[HmmState, ...]


def hmm_states_of(entry: Entry) -> list[int]:
    """The HMM-state that each step belongs to."""
    return [index for index, state in enumerate(entry) for _ in state.classes]


def columns_of(entry: Entry, index: int) -> list[int]:
    """The column of a transition matrix that each arc of an HMM-state leads to. The exit is -1."""
    owners = hmm_states_of(entry)
    column = {owner: owners.index(owner) + 1 for owner in owners} | {len(entry) - 1: -1}
    own_loop = len(entry[index].classes) == 2
    return [column[target] + (own_loop and target == index) for target in entry[index].targets]


def topology_of(entry: Entry) -> Topology:
    owners = hmm_states_of(entry)
    matrix = np.zeros((len(owners) + 2, len(owners) + 2))
    matrix[0, 1] = entry[0].forward_class != NO_PDF
    for row, owner in [*enumerate(owners, 1), *([] if matrix[0, 1] else [(0, 0)])]:
        matrix[row, columns_of(entry, owner)] = entry[owner].probabilities
    return Topology(matrix, tuple(number for state in entry for number in state.classes))


def entry_of(transitions: Floats, classes: tuple[int, ...]) -> Entry:
    """The entry with an arc wherever a transition matrix, which has no tee, is above zero."""
    first = 0 if transitions[0, 2:].any() else 1  # the entry row is an HMM-state only if it offers a choice
    states = []
    for number, row in zip((NO_PDF, *classes)[first:], transitions[first:-1], strict=True):
        targets = np.flatnonzero(row)
        probabilities = row[targets].astype(np.float32).clip(min=1e-30)
        states.append(HmmState(number, number, tuple((targets - first).tolist()), tuple(probabilities.tolist())))
    return (*states, HmmState())


@dataclass(frozen=True)
class TopologyTable:
    """Distinct entries, and the one that each unit has, or -1."""

    entries: tuple[Entry, ...]
    of_unit: tuple[int, ...]

    @staticmethod
    def of(entries: list[Entry | None]) -> "TopologyTable":
        number = {entry: index for index, entry in enumerate(dict.fromkeys(filter(None, entries)))}
        return TopologyTable(tuple(number), tuple(number[entry] if entry else -1 for entry in entries))

    def entry(self, unit: int) -> Entry | None:
        return self.entries[self.of_unit[unit]] if 0 <= unit < len(self.of_unit) and self.of_unit[unit] >= 0 else None

    @property
    def has_loop_classes(self) -> bool:
        return any(len(state.classes) == 2 for entry in self.entries for state in entry)

    def topologies(self) -> tuple[Topology | None, ...]:
        distinct = [topology_of(entry) for entry in self.entries]
        return tuple(distinct[index] if index >= 0 else None for index in self.of_unit)

    def packed(self) -> bytes:
        used = [unit for unit, index in enumerate(self.of_unit) if index >= 0]
        both = self.has_loop_classes
        parts: list[str | int | float | bytes] = [pack_integer_list(used), pack_integer_list(self.of_unit)]
        parts += [-1, len(self.entries)] if both else [len(self.entries)]
        for entry in self.entries:
            parts.append(len(entry))
            for state in entry:
                parts += [state.forward_class, state.loop_class][: 1 + both]
                parts += [len(state.targets), *(pack(*arc) for arc in zip(*state[2:], strict=True))]
        return pack("<Topology>", *parts, "</Topology>")

    def text(self) -> str:
        lines = ["<Topology>"]
        for index, entry in enumerate(self.entries):
            units = " ".join(str(unit) for unit, used in enumerate(self.of_unit) if used == index)
            lines += ["<TopologyEntry>", "<ForPhones>", units, "</ForPhones>"]
            for number, state in enumerate(entry):
                tags = ["<ForwardPdfClass>", "<SelfLoopPdfClass>"] if len(state.classes) == 2 else ["<PdfClass>"]
                words = [f"{tag} {value}" for tag, value in zip(tags, state.classes, strict=False)]
                words += [f"<Transition> {to} {np.float32(chance)!s}" for to, chance in zip(*state[2:], strict=True)]
                lines.append(" ".join([f"<State> {number}", *words, "</State>"]))
            lines.append("</TopologyEntry>")
        return "\n".join([*lines, "</Topology>\n"])


def read_topology(reader: Reader) -> TopologyTable:
    reader.expect("<Topology>")
    table = _read_binary(reader) if reader.binary else _read_text(reader)
    if not 1 < len(table.of_unit) <= MAX_UNITS or table.of_unit[0] >= 0:
        reader.fail(f"the topology's phones should be numbered from 1, and number less than {MAX_UNITS}")
    if set(table.of_unit) != set(range(-1, len(table.entries))) or not table.entries:
        reader.fail("the topology has an entry with no phones, or a phone with no entry")
    for index, entry in enumerate(table.entries):
        if problem := _fault(entry):
            reader.fail(f"the topology of phone {table.of_unit.index(index)} {problem}")
    steps = max(len(hmm_states_of(entry)) for entry in table.entries)
    if len(table.of_unit) * (steps + 2) ** 2 > MAX_TRANSITION_VALUES:
        problem = f"{len(table.of_unit) - 1} phones of up to {steps} states"
        reader.fail(f"{problem} need more than the limit of {MAX_TRANSITION_VALUES:,} transition values")
    return table


def _fault(entry: Entry) -> str | None:
    if not 2 <= len(entry) <= MAX_HMM_STATES or entry[-1] != HmmState() or not hmm_states_of(entry):
        return f"should have 2 to {MAX_HMM_STATES} states, the last with no pdf-class and no transitions"
    if not all(state.classes for state in entry[1:-1]):
        return "has a non-emitting state other than its first and last, which asrmap does not support"
    first_target = 0 if entry[0].classes else 1
    for state in entry[:-1]:
        if state.classes and not (min(state[:2]) >= 0 and max(state[:2]) < 2 * MAX_HMM_STATES):
            return "has a pdf-class that is out of range"
        in_range = all(first_target <= target < len(entry) for target in state.targets)
        if not (state.targets and in_range and all(0 < chance < np.inf for chance in state.probabilities)):
            return "has a state with no transitions, or a transition whose target or probability is out of range"
    return None


def _state(forward_class: int, loop_class: int, arcs: list[tuple[int, float]]) -> HmmState:
    return HmmState(forward_class, loop_class, tuple(arc[0] for arc in arcs), tuple(arc[1] for arc in arcs))


def _read_binary(reader: Reader) -> TopologyTable:
    reader.integer_list()
    of_unit = tuple(reader.integer_list().tolist())
    count = reader.integer()
    both = count == -1
    entries = []
    for _ in range(reader.count("topology entries") if both else count):
        states = []
        for _ in range(reader.count("HMM states", MAX_HMM_STATES)):
            forward = reader.integer()
            loop = reader.integer() if both else forward
            arcs = [(reader.integer(), reader.real()) for _ in range(reader.count("transitions", MAX_HMM_STATES))]
            states.append(_state(forward, loop, arcs))
        entries.append(tuple(states))
    reader.expect("</Topology>")
    return TopologyTable(tuple(entries), of_unit)


def _read_text(reader: Reader) -> TopologyTable:
    entries: list[Entry] = []
    index_of: dict[int, int] = {}
    while reader.expect("<TopologyEntry>", "</Topology>") == "<TopologyEntry>":
        reader.expect("<ForPhones>")
        while (token := reader.token("</ForPhones>")) != "</ForPhones>":
            if not (token.isdecimal() and int(token) < MAX_UNITS) or int(token) in index_of:
                reader.fail(f"expected </ForPhones> or a new phone number under {MAX_UNITS}, found {token[:30]!r}")
            index_of[int(token)] = len(entries)
        states: list[HmmState] = []
        while reader.expect("<State>", "</TopologyEntry>") == "<State>":
            reader.expect(str(len(states)))
            states.append(_read_text_state(reader))
        entries.append(tuple(states))
    return TopologyTable(tuple(entries), tuple(index_of.get(unit, -1) for unit in range(max(index_of, default=0) + 1)))


def _read_text_state(reader: Reader) -> HmmState:
    forward = loop = NO_PDF
    arcs = []
    while (tag := reader.expect("</State>", "<Transition>", "<PdfClass>", "<ForwardPdfClass>")) != "</State>":
        if tag == "<Transition>":
            arcs.append((reader.integer(), reader.real()))
            continue
        forward = loop = reader.integer()
        if tag == "<ForwardPdfClass>":
            reader.expect("<SelfLoopPdfClass>")
            loop = reader.integer()
    return _state(forward, loop, arcs)
