"""Writing a model that a mapping gave."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from asrmap.errors import some
from asrmap.formats.mappings import write_mapping
from asrmap.formats.models import ModelFormat, write_model
from asrmap.hmm.model import AcousticModel
from asrmap.mapping.criteria import PlaceMapping
from asrmap.mapping.inventory import Target
from asrmap.training.crossing import for_toolkit

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Built:
    """A model that was written to `out`, and the mapping that made it."""

    out: Path
    format: ModelFormat
    model: AcousticModel
    mapping: PlaceMapping

    def __str__(self) -> str:
        return describe_written(self.model, self.format, self.out)


def describe_written(model: AcousticModel, format: ModelFormat, out: str | Path) -> str:
    kind = "triphone" if model.tying.context_dependent else "monophone"
    size = f"{len(model.units.phones)} phones, {model.state_count} states, {model.gaussian_count} Gaussians"
    foreign = for_toolkit(model.front_end, format)
    note = "\nThat toolkit cannot compute its features: write them with `asrmap features`." if foreign else ""
    return f"Wrote {out}: a {kind} model in {format} format, with {size}.{note}"


def write_built(
    model: AcousticModel, mapping: PlaceMapping, target: Target, format: ModelFormat, folder: Path, out: str | Path
) -> Built:
    write_model(model, folder, format, lexicon=target.lexicon)
    write_mapping(mapping, folder / "mapping.tsv")
    return Built(Path(out), format, model, mapping)


def note_unserved(mapping: PlaceMapping) -> None:
    if mapping.unserved is not None and mapping.unserved.any():
        places = [mapping.targets[row] for row in np.flatnonzero(mapping.unserved)]
        logger.warning("Criterion 3 had no source left for %s, which fell back on criterion 1.", some(places, 30))
