"""`asrmap.json`: what asrmap knows of a model and Kaldi's or MFA's files have no place for."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from asrmap.errors import InputError
from asrmap.formats.kaldi.symbols import guess_roles, with_roles
from asrmap.formats.text import read_text
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.tying import TreeTying

NAME = "asrmap.json"
VERSION = 1


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        problem = f"is cut off or is not JSON ({getattr(error, 'msg', 'too large')}); copy it again"
        raise InputError(path, problem, getattr(error, "lineno", None)) from None
    if not isinstance(content, dict):
        raise InputError(path, "should hold one JSON object, in braces")
    return content


def write_json(content: dict[str, Any], path: Path) -> None:
    path.write_bytes((json.dumps(content, ensure_ascii=False, indent=1) + "\n").encode())


def with_notes(model: AcousticModel, folder: Path) -> AcousticModel:
    if not (path := folder / NAME).exists():
        return model
    notes = read_json(path)
    if notes.get("version") != VERSION:
        raise InputError(path, f"has version {notes.get('version')}, and this asrmap reads {VERSION}; upgrade asrmap")
    try:
        return replace(
            model,
            units=with_roles(model.units, **notes["roles"]) if "roles" in notes else model.units,
            ipa={phone: str(ipa) for phone, ipa in notes.get("ipa", {}).items()},
            grammar_scale=float(notes.get("grammar_scale", model.grammar_scale)),
        )
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(path, f"has a value of the wrong kind ({error}); correct or remove the file") from None


def write_notes(model: AcousticModel, tying: TreeTying, folder: Path) -> None:
    """Write the file if reading the model back would otherwise lose something."""
    units = model.units
    notes: dict[str, Any] = {"ipa": dict(model.ipa)} if model.ipa else {}
    if guess_roles(units, tying.topologies) != units:
        notes["roles"] = {"silence": units.silence, "unknown": units.unknown, "non_speech": sorted(units.non_speech)}
    if model.grammar_scale != AcousticModel.grammar_scale:
        notes["grammar_scale"] = model.grammar_scale
    if notes:
        write_json({"version": VERSION} | notes, folder / NAME)
