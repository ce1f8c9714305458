"""`asrmap lexicon remap`."""

import logging
from contextlib import ExitStack
from pathlib import Path

from asrmap.commands.lexicon_convert import WrittenLexicon, save_lexicon
from asrmap.commands.options import checked
from asrmap.errors import InputError, UsageError, some
from asrmap.formats.lexicons import LexiconFormat, read_lexicon
from asrmap.formats.lexicons.mappings import read_choices, write_mfa_mapping
from asrmap.formats.output import result_file
from asrmap.phonetics.phone_sets import is_speech
from asrmap.phonetics.remapping import for_lexicon, remap

log = logging.getLogger(__name__)


@checked
def remap_lexicon(
    lexicon: str | Path,
    mapping: str | Path,
    out: str | Path,
    *,
    source: str | None = None,
    yaml: str | Path | None = None,
    format: LexiconFormat | None = None,
    force: bool = False,
) -> WrittenLexicon:
    """Rewrite a lexicon's phones through a mapping. Phones that it does not name stay as they are.

    Example:
        asrmap lexicon remap lexicon.txt exp/bootstrap/mapping.tsv remapped.txt --yaml mapping.yaml

    Args:
        lexicon: A lexicon in any format, or a Kaldi lang directory.
        mapping: A phone and then its new phones on each line; or MFA's YAML; or bootstrap's mapping.tsv.
        out: The file to write.
        source: Whose phones to take from a mapping.tsv with several sources. By default the one with most weight.
        yaml: Also write the mapping here, for `mfa remap dictionary`.
        format: By default kaldi, or the simplest that keeps the lexicon's probabilities and output symbols.
        force: Replace the files if they exist.
    """
    if yaml and Path(yaml).resolve() == Path(out).resolve():
        raise UsageError("--yaml names the same file as OUT; give another name")
    entries, given = read_lexicon(lexicon), read_choices(Path(mapping), source=source)
    choices = for_lexicon(given, entries)
    if not choices:
        raise InputError(
            mapping, f"maps {some(given)}, and the lexicon has none of them: it has {some(entries.phones)}"
        )
    if kept := [phone for phone in entries.phones if phone not in choices and is_speech(phone)]:
        log.info("Not in the mapping, and left as they are: %s", some(kept, 20))
    with ExitStack() as results:
        if yaml:
            write_mfa_mapping(choices, results.enter_context(result_file(yaml, force=force)))
        return save_lexicon(remap(entries, choices), out, format, force=force)
