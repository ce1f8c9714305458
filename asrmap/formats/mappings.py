"""The files between the stages of a bootstrap: confusion matrices, and mapping.tsv."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from asrmap.arrays import Floats
from asrmap.errors import InputError, some
from asrmap.formats.archive import read_archive, write_archive
from asrmap.formats.spreadsheet import Row, read_table, write_table
from asrmap.mapping.confusion import Confusion
from asrmap.mapping.criteria import PlaceMapping
from asrmap.mapping.inventory import Place
from asrmap.mapping.phonology import overlaps
from asrmap.phonetics.ipa import normalise
from asrmap.phonetics.spelling import fold

CONFUSION_FILE, KIND, VERSION = "confusion.npz", "confusion matrix", 1
PLACE_COLUMNS = ("target_phone", "target_state", "source", "source_phone", "source_state")
MAPPING_COLUMNS = (*PLACE_COLUMNS, "weight", "count")
_MATRICES = ("counts", "soft_counts", "distances")
_EVERY = ("", "*")


def write_confusion(confusion: Confusion, folder: Path) -> None:
    """Write the matrices for `asrmap map`, and the cells that have frames as a table for people."""
    header = {"level": confusion.level, "targets": confusion.targets, "sources": confusion.sources}
    write_archive(
        folder / CONFUSION_FILE, KIND, VERSION, header, {name: getattr(confusion, name) for name in _MATRICES}
    )
    shown = confusion.by_phone() if confusion.level == "phone" else confusion
    values = shown.counts, shown.joint, shown.given_target, shown.given_source, shown.soft_counts
    names = (*PLACE_COLUMNS, "count", "joint", "source_given_target", "target_given_source", "soft_count")
    cells = _cells(shown.targets, shown.sources, (shown.counts > 0) | (shown.soft_counts >= 0.5), *values)
    write_table(folder / "confusion.tsv", names, cells)


def read_confusion(path: Path) -> Confusion:
    """From the folder that `asrmap confusion` wrote, or a file in it."""
    file = path / CONFUSION_FILE if path.is_dir() else path.with_suffix(".npz")
    header, arrays = read_archive(file, KIND, VERSION)
    targets, sources = ([Place(*place) for place in header[side]] for side in ("targets", "sources"))
    return Confusion(header["level"], targets, sources, *(arrays[name] for name in _MATRICES))


def write_mapping(mapping: PlaceMapping, path: Path) -> None:
    cells = _cells(mapping.targets, mapping.sources, mapping.weights > 0, mapping.weights, mapping.counts.round(2))
    write_table(path, MAPPING_COLUMNS, cells)


def write_graphml(mapping: PlaceMapping, path: Path) -> None:
    """A directed graph, with an edge from each source state to each target state that it serves."""
    import networkx as nx

    graph = nx.DiGraph()
    for row, column in np.argwhere(mapping.weights):
        ends = {f"{one.source} {one}": one for one in (mapping.sources[column], mapping.targets[row])}
        for name, place in ends.items():
            graph.add_node(name, language=place.source, phone=place.phone, state=place.step)
        graph.add_edge(*ends, weight=float(mapping.weights[row, column]), count=float(mapping.counts[row, column]))
    nx.write_graphml(graph, path)


def _cells(targets: list[Place], sources: list[Place], shown: np.ndarray, *values: Floats) -> Iterator[list[object]]:
    """Rows in the order of the targets, and within each by the first value, the highest first."""
    rows, columns = np.nonzero(shown)
    order = np.lexsort((-values[0][rows, columns], rows))
    for row, column in zip(rows[order], columns[order], strict=True):
        ours, theirs = targets[row], sources[column]
        numbers = [float(f"{matrix[row, column]:.8g}") for matrix in values]
        steps = [place.step if place.steps else "*" for place in (ours, theirs)]
        yield [
            ours.phone,
            steps[0],
            theirs.source,
            theirs.phone,
            steps[1],
            *(int(n) if n % 1 == 0 else n for n in numbers),
        ]


def read_mapping(path: Path, targets: list[Place], sources: list[Place]) -> PlaceMapping:
    """Weights for the places that the table names. The rows of the others are zero.

    Only the two phone columns are needed. With no state, a row serves the whole phone, and its source phone may be
    a sequence. With no source, it takes every source that has the phone. Weights are scaled to add up to one.
    """
    needed = ("target_phone", "source_phone")
    rows = read_table(path, needed, optional=[name for name in MAPPING_COLUMNS if name not in needed])
    if not rows:
        raise InputError(path, "has no rows under its header; write one for each phone to be mapped")
    weights, counts = np.zeros((2, len(targets), len(sources)))
    names = list(dict.fromkeys(place.source for place in sources))
    ours, theirs = _steps_of_phones(targets), _steps_of_phones(sources)
    weighted = {(row["target_phone"], row["target_state"]) for row in rows if row["weight"]}
    for row in rows:
        if not row["weight"] and (row["target_phone"], row["target_state"]) in weighted:
            raise row.error(f"the weight is empty, and other rows give {row['target_phone']} weights; fill it in")
        weight = row.number("weight", 1.0)
        if weight < 0:
            raise row.error(f"the weight is {weight:g}; it must not be negative")
        wanted = _sources_named(row, names)
        own = _find(ours[targets[0].source], row["target_phone"])
        if not own:
            raise row.error(f"the lexicon has no phone {row['target_phone']!r}; correct or delete the row")
        own = _at_state(row, "target_state", own)
        sequences = [
            found
            for name in wanted
            if all(found := [_find(theirs[name], phone) for phone in row["source_phone"].split() or [""]])
        ]
        if not sequences:
            lack = "no source has the" if row["source"] in _EVERY else f"{row['source']} has no"
            raise row.error(f"{lack} phone {row['source_phone']!r}; `asrmap model info` lists a model's phones")
        for sequence in sequences:
            columns = _at_state(row, "source_state", [step for phone in sequence for step in phone])
            chain = [sources[column]._replace(step=n, steps=len(columns)) for n, column in enumerate(columns)]
            shares = overlaps([targets[number] for number in own], chain)
            np.add.at(weights, np.ix_(own, columns), weight * shares / len(sequences))
            counts[np.ix_(own, columns)] += row.number("count", 0.0) * (shares > 0)
    totals = weights.sum(axis=1, keepdims=True)
    return PlaceMapping(targets, sources, weights / np.where(totals > 0, totals, 1), counts)


def _sources_named(row: Row, names: list[str]) -> list[str]:
    if (typed := row["source"]) in _EVERY:
        return names
    found = [typed] if typed in names else [name for name in names if fold(name) == fold(typed)]
    if len(found) != 1:
        raise row.error(f"no source is called {typed!r} (only {some(names)}); give --source NAME=MODEL")
    return found


def _steps_of_phones(places: list[Place]) -> dict[str, dict[str, list[int]]]:
    found: dict[str, dict[str, list[int]]] = {}
    for number, place in enumerate(places):
        found.setdefault(place.source, {}).setdefault(place.phone, []).append(number)
    return found


def _find(phones: dict[str, list[int]], name: str) -> list[int]:
    """A phone by its name, or else the only one that is the same IPA typed otherwise."""
    if name in phones:
        return phones[name]
    alike = [steps for phone, steps in phones.items() if (sound := normalise(name)) and normalise(phone) == sound]
    return alike[0] if len(alike) == 1 else []


def _at_state(row: Row, column: str, steps: list[int]) -> list[int]:
    if row[column] in _EVERY:
        return steps
    if (state := row.number(column)) not in range(len(steps)):
        raise row.error(f"{column} is {row[column]}; this phone has the states 0 to {len(steps) - 1}")
    return [steps[int(state)]]
