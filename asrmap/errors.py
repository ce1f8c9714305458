"""The errors that asrmap raises on purpose. The command line shows them without a traceback."""

from collections.abc import Iterable
from os import PathLike


class AsrmapError(Exception):
    """Something that the user can put right. The message says what was found and what to do."""

    exit_status = 1


class UsageError(AsrmapError):
    """A wrong call: options that are out of range or do not go together."""

    exit_status = 2


class InputError(AsrmapError):
    """A fault in a file, shown as `path:line: problem`."""

    def __init__(self, path: str | PathLike[str], problem: str, line: int | None = None) -> None:
        super().__init__(path, problem, line)
        self.path, self.problem, self.line = path, problem, line

    def __str__(self) -> str:
        return f"{self.path}{'' if self.line is None else f':{self.line}'}: {self.problem}"


class UtteranceError(AsrmapError):
    """One utterance cannot be used. A pass over a corpus lists it and goes on."""


def some(items: Iterable[object], most: int = 8) -> str:
    """The first few items, for a message: `a, b, c and 12 more`."""
    names = [str(item) for item in items]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
