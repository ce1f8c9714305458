"""`asrmap assemble`"""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from asrmap.commands.mapping_inputs import first_format, read_sources, read_target, wants_positions
from asrmap.commands.mapping_outputs import Built, write_built
from asrmap.commands.model_outputs import format_for, model_directory
from asrmap.commands.options import checked
from asrmap.errors import InputError, some
from asrmap.formats.mappings import read_mapping
from asrmap.formats.models import ModelFormat
from asrmap.mapping.assembly import Assembly, assemble_model
from asrmap.mapping.bootstrap import seed_mapping
from asrmap.mapping.criteria import Choice
from asrmap.mapping.inventory import Sources

logger = logging.getLogger(__name__)


@checked
def assemble(
    mapping: str | Path,
    lexicon: str | Path,
    out: str | Path,
    *,
    source: list[str] | None = None,
    format: ModelFormat | None = None,
    phone_table: str | Path | None = None,
    max_states: int = Assembly.max_states,
    max_gaussians: int = Assembly.max_gaussians,
    top_gaussians: int = Assembly.top_gaussians,
    force: bool = False,
) -> Built:
    """Build the model that a mapping describes, from the sources' Gaussians as they are. `asrmap adapt` can follow.

    Example: asrmap assemble mapping.tsv lexicon.txt exp/czech

    Args:
        mapping: A table from `asrmap map` or `bootstrap`, edited or not, or one of your own. Phones that it leaves
            out are mapped by phonology.
        lexicon: The target's lexicon, or a Kaldi lang directory.
        out: The folder to write, or a zip for MFA if the name ends in .zip.
        source: [NAME=]MODEL, as the mapping names them; repeat it for several. By default, builtin:multilingual.
        format: The toolkit to write for. By default, that of the first source.
        phone_table: The IPA of the lexicon's phones, if they are not in a known alphabet.
        max_states: The most tied states; 0 gives monophones, as monophone sources always do.
        max_gaussians: The most Gaussians in the model.
        top_gaussians: The most Gaussians in a state: those with the highest weights.
        force: Replace an earlier result.
    """
    assembly = Assembly(max_states, max_gaussians, top_gaussians, exact_gaussians=True)
    format = format_for(out, format)
    with model_directory(out, force=force, names=("final.mdl", "hmmdefs")) as folder:
        models = read_sources(source)
        sources, format = Sources(models), format or first_format(models)
        target = read_target(
            lexicon, phone_table, positional=wants_positions(models.values(), format, max_states), strict=False
        )
        given = read_mapping(Path(mapping), target.places, sources.places)
        named = given.weights.sum(axis=1) > 0
        left_out = [place for place, found in zip(target.places, named, strict=True) if place.speech and not found]
        if unknown := sorted({place.phone for place in left_out} - target.ipa.keys()):
            raise InputError(mapping, f"leaves out {some(unknown)}, whose IPA is not known; add rows, or --phone-table")
        if left_out:
            logger.warning("Not in the mapping, so mapped by phonology: %s.", some(left_out, 30))
        weights = np.where(named[:, None], given.weights, seed_mapping(target, sources, Choice()).weights)
        model = assemble_model(target, sources, weights, assembly)
        return write_built(model, replace(given, weights=weights), target, format, folder, out)
