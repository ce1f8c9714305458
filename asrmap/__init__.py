"""New acoustic models out of existing ones, for Kaldi, HTK and the Montreal Forced Aligner."""

from importlib import import_module
from typing import Any

from asrmap.commands import COMMANDS

__version__ = "0.2.0"

# Public names and their modules, imported on first use so that the command line starts quickly.
_MODULES = {command.function: command.module for command in COMMANDS} | {
    "AcousticModel": "asrmap.hmm.model",
    "AsrmapError": "asrmap.errors",
    "Corpus": "asrmap.corpus.corpus",
    "FrontEnd": "asrmap.signal.front_end",
    "Lexicon": "asrmap.phonetics.lexicon",
    "Mixture": "asrmap.gmm.mixture",
    "jobs": "asrmap.commands.jobs",
    "parallel": "asrmap.corpus.workers",
    "read_corpus": "asrmap.formats.corpora",
    "read_lexicon": "asrmap.formats.lexicons",
    "read_model": "asrmap.formats.models",
    "text_encoding": "asrmap.formats.text",
    "write_model": "asrmap.formats.models",
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'asrmap' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
