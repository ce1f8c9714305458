"""The manual's examples run, and every other call that the project shows is one that the parser takes.

A page's `sh` and `python` blocks run in turn, in one folder that has data/train, data/test and lexicon.txt. On a page
whose further inputs tests/docs/inputs.py lays out, the indented calls run too.
"""

import logging
import os
import re
import subprocess
import sys
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
from cyclopts import CycloptsError

import asrmap
from asrmap.cli import build_app
from asrmap.commands import COMMANDS, GROUPS
from tests.docs.examples import calls, runnable_blocks, shell_lines, simple_command
from tests.docs.inputs import FURTHER, demo_corpus

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SHOWING_CALLS = [*PAGES, *ROOT.glob("egs/*/*.md"), *ROOT.glob("egs/*/*.sh"), *ROOT.glob("asrmap/**/*.py")]


def blocks_of(page):
    return [block for block in runnable_blocks(page.read_text("utf-8")) if block.fenced or page.name in FURTHER]


@pytest.mark.parametrize("page", [*filter(blocks_of, PAGES)], ids=lambda page: page.name)
def test_a_pages_examples_run(page, tmp_path, monkeypatch, request, cli):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setattr(logging, "basicConfig", lambda **_: None)  # it would outlast the test
    demo_corpus()
    if page.name in FURTHER:
        FURTHER[page.name](request.getfixturevalue)
    names = {}
    for language, text, _ in blocks_of(page):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
            continue
        commands = [simple_command(line) for line in shell_lines(text)]
        if all(whole and words[0] == "asrmap" for words, whole in commands) and not re.search(r"[$*~]", text):
            for words, _ in commands:  # in this process, which is quicker
                cli(*words[1:])
        else:
            subprocess.run(["bash", "-euo", "pipefail", "-c", text], check=True)


def fault_in(words, whole):
    """Why the parser would refuse a call. Of one that is not whole, only the names are checked."""
    name = " ".join(words[: 2 if words[0] in GROUPS else 1])
    if name in GROUPS or name in ("--help", "--version") or re.match("[A-Z<.]", name):
        return None
    if name not in (command.name for command in COMMANDS):
        return f"no command is called {name}"
    app = build_app(words)
    parts = app.meta, reduce(getitem, name.split(), app)
    known = {option for part in parts for argument in part.assemble_argument_collection() for option in argument.names}
    if unknown := {found[1] for word in words if (found := re.match(r"\[?(--[a-z-]+)", word))} - known - {"--help"}:
        return f"no option is called {min(unknown)}"
    if whole and "--help" not in words:
        # A script's variables have no value here: its arrays, and the options that are set from one, are left out.
        line = re.sub(r"\0--[a-z-]+\0\$\w+(?=\0)|\0\$\{[^\0]*@[^\0]*\}(?=\0)", "", "\0".join([*words, ""]))
        try:
            _, bound, _ = app.meta.parse_args(line.split("\0")[:-1], exit_on_error=False, print_error=False)
            app.parse_args(bound.args, exit_on_error=False, print_error=False)
        except CycloptsError as error:
            return str(error)
    return None


def test_every_call_that_is_shown_parses():
    shown = [(file, *call) for file in SHOWING_CALLS for call in calls(file.read_text("utf-8"), file.suffix)]
    examples = [" ".join(words) for file, words, whole in shown if whole and file.suffix == ".py"]
    assert not [command.name for command in COMMANDS if not any(line.startswith(command.name) for line in examples)]
    assert not [(file.name, words, fault) for file, words, whole in shown if (fault := fault_in(words, whole))]


@pytest.mark.parametrize(
    ("text", "suffix"),
    [
        ("See `asrmap aling`.", ".md"),
        ("See `asrmap seed LEXICON OUT [--no-such-option]`.", ".md"),
        ("So:\n\n    asrmap align model corpus lexicon.txt\n", ".md"),
        ("```python\npass\n```\n\n```sh\nasrmap seed a b \\\n  --format sphinx\n```\n", ".md"),
        ('  asrmap seed "$a" b c --n-best "$n" | tee log\n', ".sh"),
        ('"""Example: asrmap model info"""', ".py"),
    ],
)
def test_a_wrong_call_is_noticed(text, suffix):
    [call] = calls(text, suffix)
    assert fault_in(*call)


def test_the_api_page_has_every_public_name():
    page = (ROOT / "docs/python-api.md").read_text("utf-8")
    assert not [name for name in asrmap.__all__ if not re.search(rf"[`.]{name}[`(]", page)]
