"""What `bootstrap`, its stages and `seed` have in common: the sources, the target, and one front end for both."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from asrmap.commands.inputs import check_failures, check_share, phone_table_at
from asrmap.corpus.corpus import Corpus
from asrmap.corpus.labels import Labels
from asrmap.errors import UsageError, some
from asrmap.formats.corpora import read_corpus
from asrmap.formats.front_ends import read_wanted_front_end
from asrmap.formats.kaldi.data import has_fake_statistics
from asrmap.formats.kaldi.lang import is_lang, read_lang
from asrmap.formats.labels import read_labels
from asrmap.formats.lexicons import read_lexicon
from asrmap.formats.models import BUILTIN, ModelFormat, format_of, read_model
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.units import SILENCE
from asrmap.mapping.inventory import Sources, Target, new_units
from asrmap.phonetics.pauses import without_word_pauses
from asrmap.phonetics.phone_sets import to_ipa
from asrmap.training.crossing import Wanted, cross, for_toolkit, onto
from asrmap.training.flat_start import Topologies
from asrmap.training.speech import Speech
from asrmap.training.transcripts import Transcripts, transcripts_of, words_of

logger = logging.getLogger(__name__)

DEFAULT_SOURCE, NARROWBAND_SOURCE = "builtin:multilingual", "builtin:multilingual-8k"
NARROWBAND_RATE = 11025  # and below

SourceSpecs = Sequence[str | Path] | None
MODEL_FILES = ("final.mdl", "hmmdefs", "mapping.tsv", "lexicon.txt")


def read_sources(specs: SourceSpecs, default: str = DEFAULT_SOURCE) -> dict[str, AcousticModel]:
    """Models by name, from `[NAME=]MODEL`. One with no name is called after its folder or file."""
    models: dict[str, AcousticModel] = {}
    for spec in map(str, [specs] if isinstance(specs, str | Path) else specs or [default]):
        named = None if Path(spec).exists() else re.fullmatch(r"([^=/\\\s]+)=(.+)", spec)
        if named and named[1] in models:
            raise UsageError(f"two sources are called {named[1]}; give each its own name")
        name = base = named[1] if named else _name_of(spec)
        while name in models:
            name = f"{base}-{len(models) + 1}" if name == base else f"{name}+"
        models[name] = read_model(named[2] if named else spec).speaker_independent
    return models


def _name_of(spec: str) -> str:
    path = Path(spec.removeprefix(BUILTIN)).absolute()
    usual_file = path.name.partition(".")[0] in ("final", "hmmdefs")
    return "_".join((path.parent.name if usual_file else path.name.removesuffix(".zip")).split()) or "source"


def read_target(
    lexicon: str | Path, phone_table: str | Path | None, *, positional: bool, strict: bool = True
) -> Target:
    """A Kaldi lang directory fixes the units and topologies. With `strict`, every phone's IPA must be known."""
    topologies: Topologies
    if is_lang(lexicon):
        lang = read_lang(lexicon)
        entries, units, topologies = lang.lexicon, lang.units, lang.topologies
    else:
        entries = without_word_pauses(read_lexicon(lexicon), silence=SILENCE)
        units, topologies = new_units(entries, positional=positional)
    if not units.speech_phones:
        raise UsageError(f"{lexicon} has no speech phones; a line of a lexicon is a word and then its phones")
    return Target(units, topologies, to_ipa(units.speech_phones, phone_table_at(phone_table), strict=strict), entries)


def wants_positions(models: Iterable[AcousticModel], format: ModelFormat, max_states: int) -> bool:
    """Word positions pay where a source's tree can ask about them. HTK would need too long a list of triphones."""
    return format != "htk" and max_states > 0 and any(m.units.positional and m.tying.context_dependent for m in models)


def first_format(models: dict[str, AcousticModel]) -> ModelFormat:
    return format_of(next(iter(models.values())))


@dataclass(frozen=True, eq=False)
class Job:
    """Everything that the method needs, read and checked."""

    target: Target
    sources: Sources
    format: ModelFormat
    corpus: Corpus
    transcripts: Transcripts
    speech: Speech
    labels: dict[str, Labels] | None


def prepare(
    corpus: str | Path,
    lexicon: str | Path,
    *,
    source: SourceSpecs,
    format: ModelFormat | None,
    front_end: str | Path | None,
    exact: bool,
    max_states: int,
    alignments: str | Path | None,
    phone_table: str | Path | None,
    strict: bool,
    max_failed: float,
) -> Job:
    """If the sources must stay `exact`, they are not crossed to another front end."""
    check_share(max_failed)
    if exact and front_end:
        raise UsageError("--front-end changes the sources' Gaussians, which --no-adapt forbids; give one of them")
    utterances = read_corpus(corpus)
    if has_fake_statistics(utterances):  # they suit the recipe's own models, and not the sources
        utterances = replace(utterances, utterances=tuple(replace(one, statistics=None) for one in utterances))
    wanted = read_wanted_front_end(front_end) if front_end else None
    models = read_sources(source, NARROWBAND_SOURCE if _is_narrowband(utterances, wanted) else DEFAULT_SOURCE)
    format = format or first_format(models)
    positional = wants_positions(models.values(), format, max_states)
    target = read_target(lexicon, phone_table, positional=positional, strict=strict)
    transcripts = transcripts_of(words_of(utterances, target.lexicon), target.lexicon, target.units, max_failed)
    labels = read_labels(alignments, utterances) if alignments else None
    sources = Sources(models if exact else on_one_front_end(models, utterances, format, wanted))
    speech = Speech.load(utterances, transcripts, sources.front_end)
    check_failures(speech.unreadable, utterances, max_failed)
    return Job(target, sources, format, utterances, transcripts, speech, labels)


def _is_narrowband(corpus: Corpus, wanted: Wanted | None) -> bool:
    if wanted:
        return wanted.front_end.known_analysis().sample_rate <= NARROWBAND_RATE
    sample = corpus.utterances[:: max(1, len(corpus) // 9)]
    rates = [rate for utterance in sample if utterance.audio and (rate := utterance.audio.stored_rate())]
    return 2 * sum(rate <= NARROWBAND_RATE for rate in rates) > len(rates)


def on_one_front_end(
    models: dict[str, AcousticModel], corpus: Corpus, format: ModelFormat, wanted: Wanted | None
) -> dict[str, AcousticModel]:
    """That which was asked for; or else the first source's, if the toolkit that is written for can compute it."""
    (name, first), *rest = models.items()
    wanted = wanted or for_toolkit(first.front_end, format)
    crossed = {name: onto(first, wanted, corpus) if wanted else first}
    crossed |= {name: cross(model, next(iter(crossed.values())).front_end, corpus) for name, model in rest}
    for name, model in models.items():
        if crossed[name].front_end is not model.front_end:
            changed = (one.partition(":")[0] for one in model.front_end.differences(crossed[name].front_end))
            logger.info("Carried %s to another front end, with a change of %s", name, some(changed) or "name only")
    return crossed
