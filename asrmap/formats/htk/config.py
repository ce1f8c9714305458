"""HTK's configuration files, `[MODULE:] NAME = value`, and the YAML in which Prosodylab-Aligner keeps the same."""

import logging
import math
import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

from asrmap.errors import AsrmapError, InputError
from asrmap.formats.htk.names import split_names
from asrmap.formats.text import read_text
from asrmap.signal.htk_features import HtkAnalysis
from asrmap.signal.htk_kinds import TICKS

log = logging.getLogger(__name__)

_T = TypeVar("_T", bool, int, float, str)
_SETTING = re.compile(r"(?:(\w+)\s*:\s*)?(\w+)\s*=\s*(\"(?:[^\"\\]|\\.)*\"|'[^']*'|[^\s#]+)[^#=]*(?:#.*)?")
_INCLUDE = re.compile(r"#\s*include\s+[\"<'](.+)[\">']")
_MAX_INCLUDES = 15  # as in HTK
_OUR_MODULES = ("HPARM", "HWAVE", "HNET", "HCOPY", "HVITE")
_BOOLEANS = {"T": True, "TRUE": True, "F": False, "FALSE": False}
_USUAL_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000, 96000)
_ASSUMED_RATE = 16000
_UNSUPPORTED = ("V1COMPAT", "HIGHDIFF", "USESILDET", "MATTRANFN", "CMEANDIR", "VARSCALEFN", "SIDEXFORMMASK")
# HTK's name for an option is that of its field without the underscores.
_OPTIONS = {f.name.replace("_", "").upper(): f for f in fields(HtkAnalysis) if not f.name.startswith("sample_")}


@dataclass(frozen=True)
class Config:
    """The value and the line of each setting, by its name in capitals."""

    path: Path
    settings: dict[str, tuple[str, int | None]]

    @staticmethod
    def parse(text: str, path: Path) -> "Config":
        return Config(path, _yaml_settings(text, path) if path.suffix == ".yaml" else _settings(text, path, []))

    def __contains__(self, name: str) -> bool:
        return name in self.settings

    def get(self, name: str, default: _T) -> _T:
        """A setting, as the type of its default."""
        if name not in self.settings:
            return default
        text, line = self.settings[name]
        try:
            value: Any = (
                text
                if isinstance(default, str)
                else _BOOLEANS[text.upper()]
                if isinstance(default, bool)
                else float(text)
            )
            if isinstance(value, str | bool) or (math.isfinite(value) and value == type(default)(value)):
                return type(default)(value)
        except (KeyError, ValueError):
            pass
        wanted = {bool: "T or F", int: "a whole number", float: "a number such as 0.97"}[type(default)]
        raise InputError(self.path, f"{name} must be {wanted}, not {text}", line)

    def analysis(self, kind: str | None = None) -> HtkAnalysis:
        """`kind` replaces TARGETKIND: a model's own is often not the one that its features were stored in."""
        for name in _UNSUPPORTED:
            if self.get(name, "F").upper() not in ("F", "FALSE"):
                raise InputError(self.path, f"asrmap cannot compute features with {name}", self.settings[name][1])
        options = {option.name: self.get(name, option.default) for name, option in _OPTIONS.items()}  # type: ignore[type-var]
        options |= {"target_kind": kind} if kind else {}
        if absent := [name for name in ("TARGETRATE", "TARGETKIND")[: 1 if kind else 2] if name not in self]:
            raise InputError(self.path, f"does not set {absent[0]}; give the configuration that HCopy was run with")
        period = self.get("SOURCERATE", 0.0)
        if period <= 0:
            log.warning(
                "%s states no sample rate, so %d Hz is used; for another, set SOURCERATE", self.path, _ASSUMED_RATE
            )
        exact = TICKS / max(period, 1) if period > 0 else _ASSUMED_RATE
        # People round the period: 227 stands for 44100 Hz.
        rate = next((usual for usual in _USUAL_RATES if abs(TICKS / usual - period) < 1), round(exact))
        try:
            return HtkAnalysis(sample_rate=rate, sample_period=max(period, 0.0), **options)  # type: ignore[arg-type]
        except AsrmapError as error:
            raise InputError(self.path, str(error)) from None


def read_analysis(path: Path) -> HtkAnalysis:
    return Config.parse(read_text(path), path).analysis()


def write_config(analysis: HtkAnalysis, path: Path) -> None:
    """Write a configuration with which HTK's tools compute these features from WAV files."""
    path.write_text(config_text({"SOURCEFORMAT": "WAV", **analysis_settings(analysis)}), "ascii")


def analysis_settings(analysis: HtkAnalysis) -> dict[str, object]:
    return {"SOURCERATE": analysis.period} | {name: getattr(analysis, f.name) for name, f in _OPTIONS.items()}


def config_text(settings: dict[str, object]) -> str:
    return "".join(
        f"{name} = {'FT'[value] if isinstance(value, bool) else value}\n" for name, value in settings.items()
    )


def _settings(text: str, path: Path, included: list[Path]) -> dict[str, tuple[str, int | None]]:
    settings: dict[str, tuple[str, int | None]] = {}
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if include := _INCLUDE.match(line):
            included.append(other := path.parent / include[1])
            if len(included) > _MAX_INCLUDES or not other.is_file():
                raise InputError(path, f"#include {include[1]}: no such file, or over {_MAX_INCLUDES} of them", number)
            settings |= _settings(read_text(other), other, included)
        elif match := _SETTING.fullmatch(line):
            if not match[1] or match[1].upper() in _OUR_MODULES:
                settings[match[2].upper()] = " ".join(split_names(match[3], path)), number
        elif line and not line.startswith("#"):
            raise InputError(path, f"expected NAME = value, or a comment after #, and found {line[:40]!r}", number)
    return settings


def _yaml_settings(text: str, path: Path) -> dict[str, tuple[str, int | None]]:
    from asrmap.formats.plain_yaml import parse_yaml

    try:
        document = parse_yaml(text, path)
        settings = {"SOURCERATE": TICKS / float(document["samplerate"]), **document["HCopy"]}
        return {
            name.upper(): (str(value), None) for name, value in settings.items() if isinstance(value, str | int | float)
        }
    except (InputError, KeyError, TypeError, ValueError, AttributeError, ArithmeticError):
        raise InputError(path, "expected Prosodylab-Aligner's settings: YAML with `HCopy` and `samplerate`") from None
