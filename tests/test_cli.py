import inspect
import os
import subprocess
import sys

import pytest

import asrmap
from asrmap.commands import COMMANDS


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)
def test_help_shows_the_whole_description(cli, command):
    function = getattr(asrmap, command.function)
    shown = cli(*command.name.split(), "--help").out
    assert "".join(function.__doc__.partition("Args:")[0].split()) in "".join(shown.split())
    assert ("--scheduler" in shown) == ("nj" in inspect.signature(function).parameters)


@pytest.mark.parametrize("call", [["--help"], ["alignn"], ["model", "inof"]])
def test_help_and_typing_mistakes_import_no_command(call):
    code = f"import sys, asrmap.cli; asrmap.cli.run({call}); sys.exit('numpy' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0
    assert "Usage" in done.stdout or "Did you mean" in done.stderr


def test_job_options_are_refused_where_there_are_no_jobs(cli):
    assert "take --nj" in cli("model", "info", "x", "--stage", "1", status=2).err


def test_running_out_of_memory_is_a_message(cli, monkeypatch, tmp_path):
    monkeypatch.setattr("asrmap.commands.align.read_model", lambda _: bytearray(1 << 60))
    assert "out of memory" in cli("align", "a", "b", "c", tmp_path, status=1).err


@pytest.mark.parametrize(("encoding", "expected"), [("ascii", "ʃ".encode()), ("latin-1", rb"\u0283")])
def test_ipa_is_printed_in_any_locale(encoding, expected):
    code = r"import sys, asrmap.cli as c; c.prepare_process(); print('\u0283'); print('\u0283', file=sys.stderr)"
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, env=environment)
    assert done.stdout == done.stderr == expected + b"\n"
