"""HTK models: read from a folder, a model file or a zip, and written as a folder that HTK's tools load."""

import logging
from dataclasses import replace
from pathlib import Path

from asrmap.errors import AsrmapError, InputError, some
from asrmap.formats.htk import settings
from asrmap.formats.htk.assembly import assemble
from asrmap.formats.htk.config import config_text
from asrmap.formats.htk.contexts import HmmList, check_context_names, list_of, list_of_tree, tying_from_names
from asrmap.formats.htk.definitions import Native
from asrmap.formats.htk.files import UNADAPTED, ModelFiles
from asrmap.formats.htk.lists import logical_names
from asrmap.formats.htk.mmf import MmfWriter
from asrmap.formats.htk.parser import MAX_STREAMS, parse_definitions
from asrmap.formats.htk.pauses import SILENCE_WORD, units_with_pauses
from asrmap.formats.kaldi import notes
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.tying import ListTying
from asrmap.phonetics.lexicon import Lexicon, Pronunciation
from asrmap.signal.front_end import FrontEnd

log = logging.getLogger(__name__)

_FRONT_END = "features"  # a folder with Kaldi's option files, for features that HTK cannot compute
_UNKNOWN_WORD = "<unk>"


def is_htk_model(path: Path) -> bool:
    try:
        files = ModelFiles.at(path)
    except InputError:
        return False
    if files.main:
        return files.main.name == "hmmdefs" or files.main.is_definitions()
    return any(part.is_definitions() for part in files.parts)


def read_htk_model(path: Path) -> AcousticModel:
    """Read a folder, a model file (perhaps gzipped) or a zip. docs/htk.md says which other files are looked for."""
    files = ModelFiles.at(path)
    hmms, streams, stream_weights, native = assemble(parse_definitions(files.definitions()), path)
    configs = settings.read_configs(files)
    units, tying = tying_from_names(hmms, logical_names(files, native.hmm_names), settings.network_settings(configs))
    front_end = settings.front_end_from(configs, native.kind, tuple(bank.dimension for bank in streams))
    folder = path if path.is_dir() else path.parent
    own_folder = files.whole and not (files.main and files.main.archive)
    if own_folder and native.kind == "USER" and (folder / _FRONT_END).is_dir():
        from asrmap.formats.kaldi.options import read_front_end

        front_end = read_front_end(folder / _FRONT_END, sum(bank.dimension for bank in streams))
    unadapted = None
    for part in files.named(UNADAPTED)[: files.whole]:
        unadapted = assemble(parse_definitions([(part.path, part.definitions())]), part.path).streams[0]
        if (len(unadapted), unadapted.dimension) != (len(streams[0]), streams[0].dimension):
            raise InputError(part.path, "does not have the states of `hmmdefs`; it is cut off, or of another model")
    model = AcousticModel(
        units,
        tying,
        streams,
        front_end,
        stream_weights=stream_weights,
        unadapted=unadapted,
        grammar_scale=1.0,
        ipa=settings.sppas_ipa(files, units),
        native={"htk": native},
    )
    return notes.with_notes(model, folder) if own_folder else model


def write_htk_model(
    model: AcousticModel, folder: Path, lexicon: Lexicon | None = None, *, binary: bool = False
) -> None:
    """Write `hmmdefs`, `macros`, `hmmlist` and `config`; with a lexicon `dict`, and with contexts `tiedlist`."""
    if len(model.streams) > MAX_STREAMS:
        raise AsrmapError(f"HTK holds at most {MAX_STREAMS} streams, and the model has {len(model.streams)}")
    native: Native = model.native.get("htk") or Native()
    dictionary = _dictionary(model, lexicon) if lexicon is not None else None
    listing = _listing(model, native, dictionary)
    coding = settings.coding_settings(model)
    as_read = not model.front_end.differences(FrontEnd())  # the front end is unknown, and the kind is all there is
    config = coding or {"TARGETKIND": native.kind if as_read else "USER"}
    config |= _network_settings(model)

    kind = str(config["TARGETKIND"])
    groups = [
        name.rpartition("-")[2].partition("+")[0] if model.tying.context_dependent else name for name in listing.names
    ]
    writer = MmfWriter(model, kind, binary=binary)
    files = {"macros": writer.macros(), "hmmdefs": writer.hmmdefs(listing, groups)}
    if model.unadapted:
        files[UNADAPTED] = MmfWriter(model.speaker_independent, kind, binary=binary).hmmdefs(listing, groups)
    files["hmmlist"] = listing.text.encode()
    files["config"] = config_text({"SOURCEFORMAT": "WAV", **config} if coding else config).encode()

    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    (folder / "tiedlist").unlink(missing_ok=True)
    if " " in listing.text or model.tying.context_dependent:
        try:
            (folder / "tiedlist").hardlink_to(folder / "hmmlist")  # it can be large
        except OSError:
            (folder / "tiedlist").write_bytes(files["hmmlist"])
    _write_notes(model, folder)
    if dictionary is not None:
        from asrmap.formats.lexicons import write_lexicon

        write_lexicon(dictionary, folder / "dict", "htk")
    if not coding and not as_read:
        from asrmap.formats.kaldi.options import write_front_end

        (folder / _FRONT_END).mkdir(exist_ok=True)
        write_front_end(model.front_end, folder / _FRONT_END)
        log.warning("HTK cannot compute this model's features: give it the USER files that `asrmap features` writes")


def _write_notes(model: AcousticModel, folder: Path) -> None:
    """Keep what HTK's files have no place for."""
    units, guess = model.units, units_with_pauses(list(model.units.numbers))
    kept: dict[str, object] = {"ipa": dict(model.ipa)} if model.ipa else {}
    if replace(guess, symbols=units.symbols) != units:
        kept["roles"] = {"silence": units.silence, "unknown": units.unknown, "non_speech": sorted(units.non_speech)}
    if model.grammar_scale != 1:
        kept["grammar_scale"] = model.grammar_scale
    if kept:
        notes.write_json({"version": notes.VERSION} | kept, folder / notes.NAME)


def _listing(model: AcousticModel, native: Native, dictionary: Lexicon | None) -> HmmList:
    if model.tying.context_dependent:
        check_context_names(model.units)
    if isinstance(model.tying, ListTying):
        return list_of(model.units, model.tying, native.hmm_names)
    words = None
    if dictionary is not None:
        numbers = model.units.numbers
        words = [[numbers[name] for name in way.phones] for ways in dictionary.entries.values() for way in ways]
    return list_of_tree(model.units, model.tying, words)


def _network_settings(model: AcousticModel) -> dict[str, object]:
    tying = model.tying
    if not tying.context_dependent:
        return {"ALLOWCXTEXP": False} if any({"-", "+"} & set(symbol) for symbol in model.units.symbols) else {}
    return {"FORCECXTEXP": True, "ALLOWXWRDEXP": not tying.word_internal}


def _dictionary(model: AcousticModel, lexicon: Lexicon) -> Lexicon:
    """The lexicon in the model's units. HTK has no optional silence, so each word is given a way to end in a pause."""
    units = model.units
    if unknown := sorted(set(lexicon.phones).difference(units.phones)):
        raise AsrmapError(f"the lexicon has phones that the model lacks: {some(unknown)}; see `asrmap lexicon check`")
    pauses = [units.find(phone) for phone in sorted(units.non_speech)]
    tees = [units.symbols[unit] for unit in pauses if model.hmm(unit).topology.is_tee]
    silence = (units.symbols[units.find(units.silence)],) if units.silence else ()
    endings = [(tees[0],)] if tees else [(), silence]

    def spellings(way: Pronunciation) -> list[Pronunciation]:
        spelled = tuple([units.symbols[unit] for unit in units.of_word(way.phones)]) if way.phones else ()
        paused = not way.phones or way.phones[-1] in (units.silence, *tees)
        return [
            Pronunciation(spelled + end, way.probability, None, way.output) for end in ([()] if paused else endings)
        ]

    pairs = list(lexicon.pairs())
    if units.unknown and not lexicon.unknown_word and _UNKNOWN_WORD not in lexicon.entries:
        pairs.append((_UNKNOWN_WORD, Pronunciation((units.unknown,))))
    pairs = [(word, one) for word, way in pairs if word != SILENCE_WORD for one in spellings(way)]
    return Lexicon.of(pairs + [(SILENCE_WORD, Pronunciation(silence))] * len(silence))
