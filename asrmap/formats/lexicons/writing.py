"""Write a lexicon for each toolkit."""

import csv
import gzip
import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

import numpy as np

from asrmap.errors import UsageError
from asrmap.phonetics.lexicon import Lexicon, Pronunciation

LexiconFormat = Literal["kaldi", "lexiconp", "htk", "mfa", "cmudict", "beep", "britfone"]

_NUMERIC = re.compile(r"(?i)[-+]?(\.?\d|inf|nan)")  # what C's strtod starts to read
_LEAST_HTK_PROBABILITY = 1e-9  # HTK refuses 0


def write_lexicon(lexicon: Lexicon, path: str | Path, format: LexiconFormat = "kaldi") -> None:
    """Write UTF-8 text, gzipped if the name ends in `.gz`. `losses` says what a format leaves out."""
    if format not in _WRITERS:
        raise UsageError(f"{format} is not a lexicon format; choose from {', '.join(_WRITERS)}")
    data = "".join(f"{line}\n" for line in _WRITERS[format](lexicon)).encode()
    Path(path).write_bytes(gzip.compress(data, 6, mtime=0) if Path(path).suffix == ".gz" else data)


def losses(lexicon: Lexicon, format: LexiconFormat) -> list[str]:
    """The columns that this lexicon has and this format has not."""
    variants = [variant for _, variant in lexicon.pairs()]
    lost = {
        "probabilities": format not in ("lexiconp", "htk", "mfa") and any(one.probability != 1 for one in variants),
        "silence probabilities": format != "mfa" and any(one.silence for one in variants),
        "output symbols": format != "htk" and any(one.output not in (None, word) for word, one in lexicon.pairs()),
    }
    return [name for name, is_lost in lost.items() if is_lost]


def _phones(variant: Pronunciation) -> str:
    return " ".join(variant.phones)


def _number(value: float) -> str:
    """With a point and no exponent, or MFA would take it for a phone."""
    return np.format_float_positional(float(value), trim="0")


def _kaldi(lexicon: Lexicon) -> Iterator[str]:
    return (f"{word} {_phones(variant)}" for word, variant in lexicon.pairs())


def _lexiconp(lexicon: Lexicon) -> Iterator[str]:
    return (f"{word} {_number(variant.probability)} {_phones(variant)}" for word, variant in lexicon.pairs())


def _beep(lexicon: Lexicon) -> Iterator[str]:
    return (f"{word}\t{_phones(variant)}" for word, variant in lexicon.pairs())


def _mfa(lexicon: Lexicon) -> Iterator[str]:
    weighted = any(variant.probability != 1 for _, variant in lexicon.pairs())
    for word, variant in lexicon.pairs():
        numbers = [variant.probability, *(variant.silence or ())] if weighted or variant.silence else []
        yield "\t".join([word, *map(_number, numbers), _phones(variant)])


def _cmudict(lexicon: Lexicon) -> Iterator[str]:
    for word, variants in lexicon.entries.items():
        for count, variant in enumerate(variants, 1):
            yield f"{word}{f'({count})' if count > 1 else ''}  {_phones(variant)}"


def _britfone(lexicon: Lexicon) -> Iterator[str]:
    for word, variants in lexicon.entries.items():
        for count, variant in enumerate(variants, 1):
            cell = io.StringIO()
            csv.writer(cell, lineterminator="").writerow([f"{word}({count})" if len(variants) > 1 else word])
            yield f"{cell.getvalue()}, {_phones(variant)}"


def _htk_name(name: str) -> str:
    return re.sub(r"""^['"]|\\""", r"\\\g<0>", name)


def _htk(lexicon: Lexicon) -> Iterator[str]:
    """Sorted by bytes, as HDMan needs. HTK takes a leading digit for a probability, so such phones follow one."""
    weighted = any(variant.probability != 1 or _NUMERIC.match(_phones(variant)) for _, variant in lexicon.pairs())
    for word, variant in sorted(lexicon.pairs(), key=lambda pair: pair[0].encode()):
        output = [] if variant.output is None else [f"[{_htk_name(variant.output)}]"]
        probability = [_number(max(variant.probability, _LEAST_HTK_PROBABILITY))] if weighted else []
        yield " ".join([_htk_name(word), *output, *probability, *map(_htk_name, variant.phones)])


_WRITERS: dict[str, Callable[[Lexicon], Iterator[str]]] = {
    "kaldi": _kaldi,
    "lexiconp": _lexiconp,
    "htk": _htk,
    "mfa": _mfa,
    "cmudict": _cmudict,
    "beep": _beep,
    "britfone": _britfone,
}
