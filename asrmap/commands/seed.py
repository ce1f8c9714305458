"""`asrmap seed`"""

from pathlib import Path

from asrmap.commands.mapping_inputs import MODEL_FILES, first_format, read_sources, read_target, wants_positions
from asrmap.commands.mapping_outputs import Built, write_built
from asrmap.commands.model_outputs import format_for, model_directory
from asrmap.commands.options import checked
from asrmap.formats.models import ModelFormat
from asrmap.mapping.assembly import Assembly, assemble_model
from asrmap.mapping.bootstrap import seed_mapping
from asrmap.mapping.criteria import Choice
from asrmap.mapping.inventory import Sources


@checked
def seed(
    lexicon: str | Path,
    out: str | Path,
    *,
    source: list[str] | None = None,
    format: ModelFormat | None = None,
    phone_table: str | Path | None = None,
    n_best: int | None = None,
    max_states: int = Assembly.max_states,
    max_gaussians: int = Assembly.max_gaussians,
    force: bool = False,
) -> Built:
    """Build a model from a lexicon alone, by phonological similarity. It needs no audio.

    Example: asrmap seed lexicon.txt exp/seed

    Args:
        lexicon: In IPA, X-SAMPA, CMUdict or BEEP phones; or a Kaldi lang directory, whose phone ids are kept.
        out: The folder to write, or a zip for MFA if the name ends in .zip.
        source: [NAME=]MODEL to borrow from; repeat it for several. By default, builtin:multilingual.
        format: The toolkit to write for. By default, that of the first source.
        phone_table: The IPA of the lexicon's phones, if they are not in a known alphabet.
        n_best: How many sources each state takes at most. By default 8.
        max_states: The most tied states; 0 gives monophones, as monophone sources always do.
        max_gaussians: The most Gaussians in the model.
        force: Replace an earlier result.
    """
    choice, assembly = Choice(n_best=n_best), Assembly(max_states, max_gaussians)
    format = format_for(out, format)
    with model_directory(out, force=force, names=MODEL_FILES) as folder:
        models = read_sources(source)
        sources, format = Sources(models), format or first_format(models)
        target = read_target(lexicon, phone_table, positional=wants_positions(models.values(), format, max_states))
        mapping = seed_mapping(target, sources, choice)
        return write_built(
            assemble_model(target, sources, mapping.weights, assembly), mapping, target, format, folder, out
        )
