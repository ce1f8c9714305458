"""The command line: parse the call, run the command's function, and turn errors into messages."""

import logging
import os
import sys
from collections.abc import Sequence
from typing import Annotated

from cyclopts import App, CycloptsError, Parameter

from asrmap import __version__
from asrmap.commands import COMMANDS, GROUPS
from asrmap.errors import AsrmapError, UsageError
from asrmap.formats.text import text_encoding


def build_app() -> App:
    app = App(
        name="asrmap",
        help="New acoustic models out of existing ones, for Kaldi, HTK and the Montreal Forced Aligner.",
        version=__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
    )
    parents = {"": app}
    for order, command in enumerate(COMMANDS):
        group, _, name = command.name.rpartition(" ")
        if group not in parents:
            parents[group] = App(name=group, help=GROUPS[group], sort_key=order)
            app.command(parents[group])
        parents[group].command(f"{command.module}:{command.function}", name=name, help=command.summary, sort_key=order)

    @app.meta.default
    def launch(
        *tokens: Annotated[str, Parameter(show=False, allow_leading_hyphen=True)],
        encoding: Annotated[str | None, Parameter(help="Of text files that are not UTF-8 or UTF-16.")] = None,
    ) -> None:
        function, bound, _ = app.parse_args(tokens, exit_on_error=False, print_error=False)
        with text_encoding(encoding):
            result = function(*bound.args, **bound.kwargs)
        if result is not None:
            print(result)

    return app


def run(arguments: Sequence[str]) -> int:
    """Run one call, and return its exit status."""
    logger, handler = logging.getLogger("asrmap"), logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        build_app().meta(list(arguments), exit_on_error=False, print_error=False, result_action="return_value")
    except CycloptsError as error:
        return _fail(f"{error} See --help.", UsageError.exit_status)
    except AsrmapError as error:
        return _fail(str(error), error.exit_status)
    except BrokenPipeError:
        return 1
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    finally:
        logger.removeHandler(handler)
    return 0


def _fail(message: str, status: int) -> int:
    print(f"asrmap: error: {message}", file=sys.stderr)
    return status


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # parallel work is shared out by --nj
    sys.exit(run(sys.argv[1:]))
