"""`asrmap lexicon diff`."""

from dataclasses import dataclass
from pathlib import Path

from asrmap.commands.options import checked
from asrmap.errors import some
from asrmap.formats.lexicons import read_lexicon
from asrmap.formats.output import result_file
from asrmap.formats.spreadsheet import write_table
from asrmap.phonetics.differences import Comparison, compare

_COLUMNS = ("first", "second", "count", "share", "examples")


@dataclass(frozen=True)
class LexiconDiff:
    comparison: Comparison
    top: int

    def __str__(self) -> str:
        found = self.comparison
        lines = [f"In both: {found.shared} words, of which {found.alike} have a pronunciation in common"]
        for name, words in (("first", found.only_first), ("second", found.only_second)):
            lines.append(f"Only in the {name}: {len(words)}" + (f" ({some(words, 5)})" if words else ""))
        rows = [
            (one.first or "-", one.second or "-", one.count, f"{one.share:.0%}", ", ".join(one.examples))
            for one in found.differences[: self.top or None]
        ]
        return "\n".join(lines + ["{:8}{:8}{:>7}{:>7}  {}".format(*row) for row in ([_COLUMNS, *rows] if rows else [])])


@checked
def diff_lexicons(
    first: str | Path, second: str | Path, out: str | Path | None = None, *, top: int = 20, force: bool = False
) -> LexiconDiff:
    """List the phones that two lexicons give differently in the same words, the commonest first.

    Example:
        asrmap lexicon diff cmudict.dict beep-1.0

    Args:
        first: A lexicon in any format and phone set.
        second: Another of the same language.
        out: A file for all of the differences, as a table.
        top: How many differences to show; 0 for all.
        force: Replace OUT if it exists.
    """
    found = compare(read_lexicon(first), read_lexicon(second))
    if out:
        rows = (
            (one.first, one.second, one.count, round(one.share, 4), " ".join(one.examples)) for one in found.differences
        )
        with result_file(out, force=force) as path:
            write_table(path, _COLUMNS, rows)
    return LexiconDiff(found, max(top, 0))
