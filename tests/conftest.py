"""Fixtures for what lives outside the repository: the shared data and Kaldi's programs."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from asrmap.cli import run

SHARED = Path(__file__).resolve().parents[2] / "shared"


def missing(reason):
    """Skip for a user; in CI, where everything is installed, fail."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    """The folder ../shared/data."""
    if not SHARED.is_dir():
        missing("needs the project's test data in ../shared")
    return SHARED / "data"


@pytest.fixture(scope="session")
def kaldi():
    """Run a shell line that uses Kaldi's programs, and return what it printed."""
    if not shutil.which("gmm-copy"):
        missing("needs Kaldi's programs on PATH")

    def run_line(line, cwd=None):
        environment = os.environ | {"LC_ALL": "C", "OPENBLAS_NUM_THREADS": "1"}
        command = ["bash", "-o", "pipefail", "-c", line]
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stderr[-2000:]
        return done.stdout

    return run_line


@pytest.fixture
def cli(capsys):
    """Call the command line in this process. Returns what it printed, as `.out` and `.err`."""

    def call(*arguments, status=0):
        found = run([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed

    return call
