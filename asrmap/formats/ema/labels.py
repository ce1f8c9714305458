"""The phone labels that come with articulatory corpora."""

from pathlib import Path

from asrmap.corpus.labels import Interval
from asrmap.errors import InputError
from asrmap.formats.ema import mview
from asrmap.formats.text import numbered_lines

LABEL_SUFFIXES = (".textgrid", ".lab", ".mat")  # in order of preference
_HTK_UNIT, _LONGEST_SECONDS = 1e-7, 1e5


def read_phones(path: Path) -> list[Interval]:
    """From a TextGrid's tier of phones, an MVIEW file, or a `.lab` file. Empty if the file is only a transcript.

    A line of a `.lab` file is `start end phone` in seconds (MOCHA) or in 100 ns (HTK), or, after a header that ends
    with `#`, `end colour phone` (mngu0).
    """
    if path.suffix.lower() == ".mat":
        return mview.read_phones(path)
    if path.suffix.lower() == ".textgrid":
        from asrmap.formats.textgrids import read_tiers

        return next((list(tier.intervals) for tier in read_tiers(path) if tier.level == "phones"), [])
    lines = list(numbered_lines(path))
    header = next((place + 1 for place, (_, line) in enumerate(lines) if line == "#"), 0)
    phones: list[Interval] = []
    for number, line in lines[header:]:
        if line.startswith("#"):
            continue
        try:
            first, second, label = line.split()[:3]
            start, end = float(first.replace(",", ".")), float(second.replace(",", "."))
        except ValueError:
            if phones:
                raise InputError(path, "a label is a start, an end and a phone", number) from None
            continue
        if header:
            start, end = phones[-1].end if phones else 0.0, start
        if not 0 <= start <= end:
            raise InputError(path, "the phone ends before it starts", number)
        phones.append(Interval(label, start, end))
    scale = _HTK_UNIT if phones and phones[-1].end >= _LONGEST_SECONDS else 1.0
    return [Interval(label, start * scale, end * scale) for label, start, end in phones]
