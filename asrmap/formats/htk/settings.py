"""What the files beside an MMF say about a model: its front end, its contexts, its pauses and its phones' IPA."""

import logging

import numpy as np

from asrmap.errors import InputError
from asrmap.formats.htk.config import Config, analysis_settings
from asrmap.formats.htk.files import ModelFiles
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.units import Units
from asrmap.signal.front_end import FrontEnd
from asrmap.signal.htk_features import HtkAnalysis
from asrmap.signal.htk_kinds import ParameterKind

log = logging.getLogger(__name__)

_NETWORK = ("ALLOWCXTEXP", "FORCECXTEXP", "ALLOWXWRDEXP", "CFWORDBOUNDARY")
_SPPAS_SIBILANTS = {"ss": "ɕ", "tss": "tɕ", "ts_hs": "tɕʰ"}  # its Chinese tables leave these as they are
_OWN_CONFIGS = ("config", "config.yaml")


def read_configs(files: ModelFiles) -> list[Config]:
    """The configurations near a model, its own first. Files of other toolkits with such names are passed over."""
    configs = []
    for part in sorted(files.named(r".*(conf|cfg).*"), key=lambda part: part.name not in _OWN_CONFIGS):
        try:
            configs.append(Config.parse(part.text(), part.path))
        except InputError:
            if files.whole and part.name in _OWN_CONFIGS:
                raise
    return configs


def network_settings(configs: list[Config]) -> dict[str, bool]:
    return {name: config.get(name, False) for config in reversed(configs) for name in _NETWORK if name in config}


def front_end_from(configs: list[Config], kind: str, widths: tuple[int, ...]) -> FrontEnd:
    """The front end of a model with this parameter kind. If no configuration gives it, it is unknown."""
    base = ParameterKind.parse(kind).base
    coding = [config for config in configs if "TARGETRATE" in config]
    coding = [config for config in coding if config.get("TARGETKIND", kind).upper().partition("_")[0] == base]
    if not coding or base == "USER":
        return FrontEnd()
    try:
        first, *others = (c.analysis(kind) for c in coding[: 1 if coding[0].path.name in _OWN_CONFIGS else None])
        if any(other != first for other in others):
            raise InputError(coding[0].path, "differs from other configurations here; call the right one `config`")
        if first.dimension != sum(widths):
            raise InputError(coding[0].path, f"gives {first.dimension} values a frame, and the model has {sum(widths)}")
    except InputError as error:
        log.warning("%s (so the model cannot be run on audio)", error)
        return FrontEnd()
    return _front_end(first, widths)


def coding_settings(model: AcousticModel) -> dict[str, object] | None:
    """The settings with which HTK computes the model's features itself, if it can."""
    analysis, widths = model.front_end.analysis, tuple(bank.dimension for bank in model.streams)
    if isinstance(analysis, HtkAnalysis) and not model.front_end.differences(_front_end(analysis, widths)):
        return analysis_settings(analysis)
    return None


def sppas_ipa(files: ModelFiles, units: Units) -> dict[str, str]:
    """SPPAS's `monophones.repl` gives the X-SAMPA of the model's names."""
    for part in files.named(r"monophones\.repl")[:1]:
        from asrmap.phonetics.phone_sets import to_ipa

        listed = {words[0]: words[1] for line in part.text().split("\n") if len(words := line.split()) > 1}
        sampa = {phone: listed.get(phone, phone) for phone in units.speech_phones}
        ipa = to_ipa(sampa.values(), _SPPAS_SIBILANTS, strict=False)
        return {phone: ipa[symbol] for phone, symbol in sampa.items() if symbol in ipa}
    return {}


def _front_end(analysis: HtkAnalysis, widths: tuple[int, ...]) -> FrontEnd:
    columns = analysis.kind.stream_columns(widths)
    return FrontEnd(analysis, transform=np.eye(len(columns))[columns] if columns else None)
