"""An MFA model: Kaldi's files, with `meta.json` or, in old ones, `meta.yaml`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from asrmap.errors import AsrmapError, InputError, some
from asrmap.formats.kaldi.model import read_mdl, write_mdl
from asrmap.formats.kaldi.notes import read_json, with_notes, write_json, write_notes
from asrmap.formats.kaldi.stream import BINARY, pack_array
from asrmap.formats.kaldi.symbols import EPSILON, named_units, read_symbols, with_roles
from asrmap.formats.mfa.features import features_of, read_features
from asrmap.formats.text import read_bytes, read_text
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.topology import Topology
from asrmap.hmm.tree import Node
from asrmap.hmm.units import SILENCE, SPOKEN_NOISE, WORD_POSITIONS, Units

_VERSION = "3.0.0"  # the layout that is written; MFA chooses some defaults by it
_EXTRAS = ("*.fst", "graphemes.txt", "rules.yaml", "phone_pdf.counts")
_DEFAULTS = {
    "architecture": "gmm-hmm",
    "phone_set_type": "UNKNOWN",
    "silence_probability": 0.5,
    "initial_silence_probability": 0.5,
    "final_silence_correction": None,
    "final_non_silence_correction": None,
}
_DICTIONARIES = {
    "names": ["lexicon"],
    "default": "lexicon",
    "silence_word": EPSILON,
    "oov_word": "<unk>",
    "bracketed_word": "[bracketed]",
    "laughter_word": "[laughter]",
    "clitic_marker": "'",
}


@dataclass(frozen=True, eq=False)
class MfaSource:
    """`model.native["mfa"]`: the metadata and the files that only MFA uses, which hold for this very tree."""

    tree: Node
    meta: Mapping[str, Any]
    extras: Mapping[str, bytes]


def read_mfa_model(file: Path) -> AcousticModel:
    """The model in a `final.mdl` that has MFA's metadata beside it."""
    folder = file.parent
    meta_file = folder / "meta.json" if (folder / "meta.json").exists() else folder / "meta.yaml"
    meta = read_json(meta_file) if meta_file.suffix == ".json" else _read_yaml(meta_file)
    features = {} if meta.get("features") == "mfcc+deltas" else meta.get("features")
    if not isinstance(features, dict):
        raise InputError(meta_file, "does not list its `features`; it is cut off, or not of an acoustic model")
    model, tying = read_mdl(file)
    extras = {each.name: read_bytes(each) for pattern in _EXTRAS for each in sorted(folder.glob(pattern))}
    model = replace(
        model,
        units=_units(meta, meta_file, tying.topologies),
        front_end=read_features(features, meta_file, model.dimension),
        native={**model.native, "mfa": MfaSource(tying.tree, meta if meta_file.suffix == ".json" else {}, extras)},
    )
    return with_notes(model, folder)


def write_mfa_model(model: AcousticModel, folder: Path) -> None:
    features, matrix = features_of(model.front_end)
    earlier = model.native.get("mfa")
    if not isinstance(earlier, MfaSource) or earlier.tree is not getattr(model.tying, "tree", None):
        earlier = MfaSource(None, {}, {})
    _refuse_unfit_units(model.units)
    model, source = write_mdl(model, folder)
    units = model.units
    stated = earlier.meta.get("dictionaries")
    # MFA 3.3 fails on a model that asks for its own G2P in place of the dictionary.
    dictionaries = _DICTIONARIES | (stated if isinstance(stated, dict) else {}) | {"use_g2p": False}
    positions = {"position_dependent_phones": units.positional}
    meta = {
        **_DEFAULTS,
        **earlier.meta,
        "version": _VERSION,
        "phones": sorted(set(units.phones) - {units.silence, units.unknown}),
        # MFA numbers its own symbols on from the length of this table, so it can have no gaps.
        "phone_mapping": {EPSILON: 0} | {name or f"<unused{n}>": n for n, name in enumerate(units.symbols) if n},
        **positions,
        "optional_silence_phone": units.silence,
        "oov_phone": units.unknown or units.silence,
        "dictionaries": dictionaries | positions,
        "features": features | {"uses_speaker_adaptation": bool(model.unadapted), "silence_weight": 0.0},
    }
    write_json(meta, folder / "meta.json")
    if matrix is not None:
        (folder / "lda.mat").write_bytes(BINARY + pack_array(matrix))
    for name, content in earlier.extras.items():
        (folder / name).write_bytes(content)
    write_notes(model, source.tying, folder)


def _refuse_unfit_units(units: Units) -> None:
    if not units.silence:
        raise AsrmapError("MFA needs a silence phone, and the model has none; use --format kaldi")
    in_words = [*units.speech_phones, units.unknown or units.silence] if units.positional else []
    if lacking := [phone + at for phone in in_words for at in WORD_POSITIONS if phone + at not in units.numbers]:
        raise AsrmapError(f"MFA needs each phone at all four word positions, and the model lacks {some(lacking)}")


def _read_yaml(path: Path) -> dict[str, Any]:
    from asrmap.formats.plain_yaml import parse_yaml

    return parse_yaml(read_text(path), path)


def _units(meta: Mapping[str, Any], meta_file: Path, topologies: Sequence[Topology | None]) -> Units:
    silence, unknown = _name(meta, "optional_silence_phone", SILENCE), _name(meta, "oov_phone", SPOKEN_NOISE)
    table, mapping = meta_file.with_name("phones.txt"), meta.get("phone_mapping")
    if isinstance(mapping, dict) and mapping:
        if wrong := [name for name, number in mapping.items() if not isinstance(number, int)]:
            raise InputError(meta_file, f"phone_mapping should give each phone an integer, and does not: {some(wrong)}")
        units = named_units({number: str(name) for name, number in mapping.items()}, topologies, meta_file)
    elif table.exists():
        units = named_units(read_symbols(table), topologies, table)
    else:
        phones = meta.get("phones")
        listed = phones if isinstance(phones, list | set) else []
        speech = sorted(str(phone) for phone in listed if isinstance(phone, str | int))
        quiet = {silence, unknown, _name(meta, "other_noise_phone", "sp")}
        numberings = [
            _numbering(each, speech, at) for each in (quiet, {silence, unknown}) for at in (WORD_POSITIONS, ())
        ]
        if not (fitting := [each for each in numberings if len(each) == len(topologies)]):
            problem = f"its {len(speech)} phones do not account for the model's {len(topologies) - 1} units"
            raise InputError(meta_file, f"{problem}; put the model's phones.txt beside it")
        units = named_units(dict(enumerate(fitting[0])), topologies, meta_file)
    return with_roles(units, silence, unknown, units.non_speech)


def _name(meta: Mapping[str, Any], key: str, default: str) -> str:
    return name if isinstance(name := meta.get(key), str) else default


def _numbering(quiet: set[str], speech: list[str], positions: Sequence[str]) -> list[str]:
    """How MFA numbers the phones of a model that has no table of them."""
    symbols = [phone + at for phone in sorted(quiet) for at in ("", *positions)]
    return [EPSILON, *symbols, *(phone + at for phone in speech if phone not in quiet for at in positions or [""])]
