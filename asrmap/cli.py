"""The command line: parse the call, run the command's function, and turn errors into messages."""

import difflib
import gc
import inspect
import io
import logging
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import Annotated

from cyclopts import App, CycloptsError, Group, Parameter, UnknownCommandError

from asrmap import __version__
from asrmap.commands import COMMANDS, GROUPS
from asrmap.errors import AsrmapError, UsageError
from asrmap.formats.text import text_encoding


def build_app(arguments: Sequence[str] = ()) -> App:
    """Only the command that the arguments name is imported, and shows its whole docstring as its help."""
    app = App(
        name="asrmap",
        help="New acoustic models out of existing ones, for Kaldi, HTK and the Montreal Forced Aligner.",
        version=__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
    )
    app.meta.suppress_keyboard_interrupt = False
    parents, has_jobs = {"": app}, False
    for order, command in enumerate(COMMANDS):
        group, _, name = command.name.rpartition(" ")
        if group not in parents:
            parents[group] = App(name=group, help=GROUPS[group], sort_key=order)
            app.command(parents[group])
        if list(arguments[: 2 if group else 1]) == command.name.split():
            function = getattr(import_module(command.module), command.function)
            # cyclopts leaves out a section under a heading, so the example joins the line of its heading.
            description = re.sub(r"(Examples?:)\s+", r"\1 ", inspect.cleandoc(function.__doc__))
            parents[group].command(function, name=name, help=description)
            has_jobs = "nj" in inspect.signature(function).parameters
        else:
            target = f"{command.module}:{command.function}"
            parents[group].command(target, name=name, help=command.summary, sort_key=order)
    job = Parameter(show=has_jobs, group=Group("Jobs", sort_key=1))

    @app.meta.default
    def launch(
        *tokens: Annotated[str, Parameter(show=False, allow_leading_hyphen=True)],
        encoding: Annotated[str | None, Parameter(help="Of text files that are not UTF-8 or UTF-16.")] = None,
        cmd: Annotated[str | None, job, Parameter(help="Run on Kaldi's run.pl, queue.pl or slurm.pl.")] = None,
        scheduler: Annotated[str | None, job, Parameter(help="Run on the Dask scheduler at this address.")] = None,
        stage: Annotated[int | None, job, Parameter(help="Resume an unfinished run only up to this pass.")] = None,
    ) -> None:
        function, bound, _ = app.parse_args(tokens, exit_on_error=False, print_error=False)
        with ExitStack() as stack:
            stack.enter_context(text_encoding(encoding))
            if "nj" in bound.signature.parameters:
                from asrmap.commands.jobs import jobs

                out, nj = bound.arguments.get("out"), bound.arguments.get("nj")
                stack.enter_context(jobs(out, nj=nj, cmd=cmd, scheduler=scheduler, stage=stage))
            elif (cmd, scheduler, stage) != (None, None, None):
                raise UsageError("--cmd, --scheduler and --stage are for the commands that take --nj")
            result = function(*bound.args, **bound.kwargs)
        if result is not None:
            print(result)

    return app


def run(arguments: Sequence[str]) -> int:
    """Run one call, and return its exit status."""
    return exit_status_of(
        lambda: build_app(arguments).meta(
            list(arguments), exit_on_error=False, print_error=False, result_action="return_value"
        )
    )


def exit_status_of(call: Callable[[], object]) -> int:
    """Make a call with its messages on stderr, and its errors as one line there."""
    logger, handler = logging.getLogger("asrmap"), _Messages()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        call()
    except UnknownCommandError as error:  # its own message would import every command
        return _fail(_unknown_command(error), UsageError.exit_status)
    except CycloptsError as error:
        return _fail(f"{error} See --help.", UsageError.exit_status)
    except AsrmapError as error:
        return _fail(str(error), error.exit_status)
    except BrokenPipeError:
        return 1
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except MemoryError as error:
        detail = f" ({error})" if str(error) else ""
        return _fail(f"out of memory{detail}; lower --nj, or cut long recordings into segments", 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    finally:
        logger.removeHandler(handler)
    return 0


def _unknown_command(error: UnknownCommandError) -> str:
    typed = " ".join([*(error.command_chain or ()), *(error.unused_tokens or ())[:1]])
    near = difflib.get_close_matches(typed, [*GROUPS, *(command.name for command in COMMANDS)], 1)
    return f'Unknown command "{typed}".' + (f' Did you mean "{near[0]}"?' if near else "") + " See --help."


class _Messages(logging.StreamHandler):
    def emit(self, record: logging.LogRecord) -> None:
        self.stream = sys.stderr  # a progress bar takes it over, to keep messages above itself
        super().emit(record)


def _fail(message: str, status: int) -> int:
    print(f"asrmap: error: {message}", file=sys.stderr)
    return status


def prepare_process() -> None:
    gc.set_threshold(200_000)  # collecting as often as usual costs a tenth of a short run, most of it in imports
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # parallel work is shared out by --nj
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # Kaldi's recipes set LC_ALL=C, and their text is UTF-8
            encoding = "utf-8" if stream.encoding == "ascii" else stream.encoding
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def main() -> None:
    prepare_process()
    status = run(sys.argv[1:])
    gc.freeze()  # spares a last collection
    sys.exit(status)
