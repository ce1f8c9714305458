"""`asrmap fuse`"""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, get_args

from asrmap.commands.inputs import check_failures, check_share, lexicon_for, list_problems
from asrmap.commands.mapping_inputs import on_one_front_end
from asrmap.commands.mapping_outputs import describe_written
from asrmap.commands.model_distance import read_pair, reduced
from asrmap.commands.model_outputs import format_for, model_directory, see_report
from asrmap.commands.options import checked
from asrmap.corpus.corpus import Failure
from asrmap.corpus.workers import parallel
from asrmap.errors import AsrmapError, InputError, UsageError, some
from asrmap.formats.corpora import read_corpus
from asrmap.formats.lexicons import read_lexicon
from asrmap.formats.models import ModelFormat, format_of, write_model
from asrmap.formats.spreadsheet import write_table
from asrmap.fusion.classes import MIN_OCCURRENCES, Clipping, PhoneClass, Settings, Verdict
from asrmap.fusion.comparison import Distances
from asrmap.fusion.lexicon import joint_lexicon
from asrmap.fusion.merging import SUFFIX, Accents
from asrmap.fusion.substitution import Contest
from asrmap.gmm.distances import DEFAULT_MEASURE, Measure
from asrmap.hmm.model import AcousticModel
from asrmap.phonetics.lexicon import Lexicon
from asrmap.report.fusion import write_fusion_report
from asrmap.training.transcripts import MAX_FAILED

logger = logging.getLogger(__name__)

FILES = ("final.mdl", "hmmdefs", "lexicon.txt", "fusion.tsv", "report.html")
COLUMNS = ("phone", "class", "occurrences", "candidate", "distance", "probability", "kept_probability")


class Size(NamedTuple):
    phones: int
    states: int
    gaussians: int

    @staticmethod
    def of(model: AcousticModel) -> "Size":
        return Size(len(model.units.phones), model.state_count, model.gaussian_count)


@dataclass(frozen=True, eq=False)
class Fusion:
    """The model and lexicon that were written to `out`, and the evidence for them.

    Attributes:
        mixed: Whether `model` is the side-by-side one. The rest describes the fusion all the same.
        verdicts: The class, candidates and probabilities of each speech phone of the other accent.
        distances: A row for each of those phones, and a column for each of the base's.
        sizes: Of the `base` and the `other` as monophones, and of the `mixed` and `fused` models.
    """

    out: Path
    format: ModelFormat
    model: AcousticModel
    lexicon: Lexicon
    mixed: bool
    settings: Settings
    verdicts: list[Verdict]
    distances: Distances
    sizes: dict[str, Size]
    failures: list[Failure]

    def phones(self, kind: PhoneClass) -> list[str]:
        return [verdict.phone for verdict in self.verdicts if verdict.kind == kind]

    @property
    def saving(self) -> float:
        """How many per cent fewer Gaussians the fused model has than the mixed one."""
        return 100 * (1 - self.sizes["fused"].gaussians / self.sizes["mixed"].gaussians)

    def __str__(self) -> str:
        lines = [describe_written(self.model, self.format, self.out)]
        if self.mixed:
            lines.append("It has both accents side by side. Without --mixed:")
        lines += [f"  {len(self.phones(kind))} {kind}: {' '.join(self.phones(kind))}" for kind in get_args(PhoneClass)]
        fused, mixed = self.sizes["fused"], self.sizes["mixed"]
        lines.append(
            f"Fused against side by side: {fused.phones} phones against {mixed.phones}, "
            f"{fused.gaussians} Gaussians against {mixed.gaussians} ({self.saving:.1f} % fewer)."
        )
        return "\n".join([*lines, see_report(self.out)])


@checked
def fuse(
    base: str | Path,
    other: str | Path,
    corpus: str | Path,
    lexicon: str | Path,
    out: str | Path,
    *,
    base_lexicon: str | Path,
    measure: Measure = DEFAULT_MEASURE,
    candidates: int = Settings.candidates,
    low: float = Settings.low,
    high: float = Settings.high,
    miniconf: float | None = Settings.miniconf,
    maxnum: int = Settings.maxnum,
    base_weight: float = Settings.base_weight,
    max_gaussians: int = Settings.max_gaussians,
    clip: Clipping = Settings.clip,
    variants: int = Settings.variants,
    mixed: bool = False,
    suffix: str = SUFFIX,
    format: ModelFormat | None = None,
    phone_table: str | Path | None = None,
    base_phone_table: str | Path | None = None,
    max_failed: float = MAX_FAILED,
    nj: int | None = None,
    force: bool = False,
) -> Fusion:
    """Fuse the models of two accents into one small monophone model, with one lexicon for both.

    Each phone of the other accent is kept (isolated), merged into base phones (fused) or replaced by one (alternative),
    by how often one base phone can stand in for it. OUT/report.html shows the evidence.

    Example: asrmap fuse exp/american exp/british data/british beep.txt exp/fused --base-lexicon cmudict.dict

    Args:
        base: The model whose phones and features the result keeps: Kaldi, HTK, MFA or builtin:NAME.
        other: The other accent's model.
        corpus: Transcribed speech in the other accent.
        lexicon: The other accent's lexicon.
        out: The folder to write, or a zip for MFA if the name ends in .zip.
        base_lexicon: The base accent's lexicon.
        measure: The distance by which candidates are chosen.
        candidates: How many of the nearest base phones compete for each phone (N).
        low: A phone whose best candidate wins less often than this is isolated.
        high: One whose best candidate wins more often than this is replaced by it.
        miniconf: Cut a fused phone's ranked candidates at the first gap in probability above this.
        maxnum: The most base phones that a fused phone is merged into.
        base_weight: The base's share of a merged state (lambda).
        max_gaussians: For each state.
        clip: Meet that limit by keeping the heaviest Gaussians, as the paper does, or by merging the most alike.
        variants: The most spellings in base phones that one pronunciation of the other accent gets.
        mixed: Write both models side by side instead, for comparison.
        suffix: Added to the names of the other accent's phones that stay.
        format: The toolkit to write for. By default the base's.
        phone_table: The IPA of the lexicon's phones, if they are not the model's nor in a known alphabet.
        base_phone_table: The same for the base lexicon.
        max_failed: The share of words that may be missing, and of utterances that may fail.
        nj: How many jobs to run at once. By default, one for each core.
        force: Replace an earlier result.
    """
    settings = Settings(candidates, low, high, miniconf, maxnum, base_weight, max_gaussians, clip, variants)
    check_share(max_failed)
    if not re.fullmatch(r"_?[a-z]+", suffix):
        raise UsageError(f"--suffix {suffix}: use small letters as in _uk, which no toolkit reads as anything else")
    format = format_for(out, format)
    with model_directory(out, force=force, names=FILES) as folder, parallel(nj):
        (first, second), utterances = read_pair(base, other), read_corpus(corpus)
        format = format or format_of(first)
        ours, theirs = _fitted(first, base_lexicon, base_phone_table), _fitted(second, lexicon, phone_table)
        models = {"the base": reduced(first, base), "the other model": reduced(second, other)}
        first, second = on_one_front_end(models, utterances, format, None).values()
        accents = Accents(first, second, suffix)

        contest = Contest.of(accents, utterances, theirs, measure=measure, max_failed=max_failed)
        failures = contest.speech.failures
        check_failures(failures, utterances, max_failed)
        verdicts = contest.verdicts(settings)
        if rare := [f"{one.phone} ({one.occurrences})" for one in verdicts if one.occurrences < MIN_OCCURRENCES]:
            logger.warning("Kept as isolated, as the speech has too few of them to judge: %s", some(rare, 20))
        stages = {"base": first, "other": second, "mixed": accents.mixed, "fused": accents.fused(verdicts, settings)}
        model = stages["mixed" if mixed else "fused"]
        entries = joint_lexicon(ours, theirs, accents.names, () if mixed else verdicts, variants)

        write_model(model, folder, format, lexicon=entries)
        write_table(folder / "fusion.tsv", COLUMNS, _rows(verdicts))
        list_problems(folder, utterances, failures, contest.missing)
        sizes = {name: Size.of(stage) for name, stage in stages.items()}
        write_fusion_report(
            folder / "report.html", verdicts, contest.distances, settings, contest.speech, theirs,
            sizes=sizes, mixed=mixed, missing_words=contest.missing,
        )  # fmt: skip
    return Fusion(Path(out), format, model, entries, mixed, settings, verdicts, contest.distances, sizes, failures)


def _fitted(model: AcousticModel, path: str | Path, phone_table: str | Path | None) -> Lexicon:
    """With two lexicons, an error must say which."""
    lexicon = read_lexicon(path)
    try:
        return lexicon_for(model, lexicon, phone_table)
    except InputError:
        raise
    except AsrmapError as error:
        raise InputError(path, str(error)) from None


def _rows(verdicts: Sequence[Verdict]) -> Iterator[tuple[object, ...]]:
    for one in verdicts:
        for base, probability in one.probabilities.items():
            figures = one.distances[base], probability, one.becomes.get(base, 0.0)
            yield one.phone, one.kind, one.occurrences, base, *(round(figure, 4) for figure in figures)
