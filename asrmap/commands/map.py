"""`asrmap map`"""

from dataclasses import dataclass
from pathlib import Path

from asrmap.commands.mapping_outputs import note_unserved
from asrmap.commands.options import checked
from asrmap.errors import some
from asrmap.formats.mappings import read_confusion, write_graphml, write_mapping
from asrmap.formats.output import result_file
from asrmap.mapping.criteria import Choice, Criterion, PlaceMapping, choose


@dataclass(frozen=True, eq=False)
class Mapped:
    out: Path
    mapping: PlaceMapping

    def __str__(self) -> str:
        places = zip(self.mapping.targets, self.mapping.counts.sum(axis=1), strict=True)
        unseen = [place for place, seen in places if place.speech and not seen]
        listing = f"\nWith no frames, so mapped by phonology: {some(unseen, 30)}." if unseen else ""
        pairs = int((self.mapping.weights > 0).sum())
        return f"Wrote {self.out}: {pairs} sources for {len(self.mapping.targets)} target states.{listing}"


@checked
def map_phones(
    confusion: str | Path,
    mapping: str | Path,
    *,
    criterion: Criterion = "soft",
    n_best: int | None = None,
    max_distance: float = Choice.max_distance,
    graphml: bool = False,
    force: bool = False,
) -> Mapped:
    """Choose the sources of each target state, and write them as a table that you can edit.

    Example: asrmap map exp/confusion mapping.tsv --criterion 2 --n-best 3

    Args:
        confusion: The folder that `asrmap confusion` wrote.
        mapping: The table to write.
        criterion: 1: the most frames in common. 2: the same, for the source's share. 3: each source used once.
            soft: mixture weights by EM.
        n_best: How many sources each state takes. By default 3, or 8 with the soft criterion.
        max_distance: The phonetic constraint: how much less alike than the nearest a source may be (0 to 2).
        graphml: Also write the mapping as a graph, beside the table and with the ending .graphml.
        force: Replace the table if it exists.
    """
    choice = Choice(criterion, n_best, max_distance)
    with result_file(mapping, force=force) as file:
        chosen = choose(read_confusion(Path(confusion)), choice)
        note_unserved(chosen)
        write_mapping(chosen, file)
        if graphml:
            with result_file(Path(mapping).with_suffix(".graphml"), force=force) as graph_file:
                write_graphml(chosen, graph_file)
    return Mapped(Path(mapping), chosen)
