"""asrmap model info"""

import json as json_text
from dataclasses import asdict, dataclass, field
from pathlib import Path

from asrmap.commands.options import checked
from asrmap.formats.models import format_of, read_model
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.tree import LEFT, RIGHT, Split, Table, walk
from asrmap.hmm.tying import ListTying
from asrmap.signal.front_end import FrontEnd


@dataclass(frozen=True)
class ModelInfo:
    """`phones` counts the lexicon's symbols, and `units` counts each at each word position that the model has."""

    format: str
    phones: int
    units: int
    states: int
    gaussians: int
    dimension: int
    context: str
    covariances: str
    streams: int
    speaker_adapted: bool
    features: str
    sample_rate: int | None
    silence: str | None
    unknown: str | None
    non_speech: list[str]
    phone_names: list[str]
    as_json: bool = field(default=False, repr=False, compare=False)

    def __str__(self) -> str:
        facts = {name: value for name, value in asdict(self).items() if name != "as_json"}
        if self.as_json:
            return json_text.dumps(facts, ensure_ascii=False)
        return "\n".join(f"{name.replace('_', ' '):17}{_shown(value)}" for name, value in facts.items())


@checked
def model_info(model: str | Path, *, json: bool = False) -> ModelInfo:
    """Describe a model: its size, its phones and the features that it needs.

    Example:
        asrmap model info exp/tri3 --json

    Args:
        model: A Kaldi exp directory, an HTK directory or MMF, an MFA zip or directory, or builtin:NAME.
        json: Print one JSON object.
    """
    loaded = read_model(model)
    units, analysis = loaded.units, loaded.front_end.analysis
    return ModelInfo(
        format=format_of(loaded),
        phones=len(units.phones),
        units=len(units.numbers),
        states=loaded.state_count,
        gaussians=loaded.gaussian_count,
        dimension=loaded.dimension,
        context=_context(loaded),
        covariances="full" if any(bank.components.is_full for bank in loaded.streams) else "diagonal",
        streams=len(loaded.streams),
        speaker_adapted=loaded.unadapted is not None,
        features=_features(loaded.front_end),
        sample_rate=analysis.sample_rate if analysis else None,
        silence=units.silence,
        unknown=units.unknown,
        non_speech=sorted(units.non_speech),
        phone_names=units.phones,
        as_json=json,
    )


def _context(model: AcousticModel) -> str:
    tying = model.tying
    if isinstance(tying, ListTying):
        sides = sum(any(key[side] for key in tying.listed) for side in (LEFT, RIGHT))
    else:
        sides = len({node.key for node in walk(tying.tree) if isinstance(node, Split | Table)} & {LEFT, RIGHT})
    return ("word-internal " if sides and tying.word_internal else "") + ("monophone", "biphone", "triphone")[sides]


def _features(front_end: FrontEnd) -> str:
    if not (analysis := front_end.analysis):
        return "unknown"
    kind = f"{getattr(analysis, 'kind', 'analysis')}{' and pitch' if getattr(analysis, 'pitch', None) else ''}"
    stages = {
        f"{kind} ({analysis.dimension} values every {1000 * analysis.frame_period:.4g} ms)": True,
        f"{front_end.normalisation} normalised by speaker": front_end.normalisation != "none",
        f"deltas to order {front_end.delta_order}": front_end.delta_order,
        "spliced -{} +{}".format(*front_end.splice): any(front_end.splice),
        "transformed": front_end.transform is not None,
    }
    return ", ".join(stage for stage, applies in stages.items() if applies)


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (" ".join(value) if isinstance(value, list) else str(value or "")) or "-"
