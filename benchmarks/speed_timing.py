"""Timing a shell line or a call, and a line of the table."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# A process inherits its parent's peak memory, so a small one starts the work and measures it.
_METER = """
import os, resource, subprocess, sys, time
from pathlib import Path

def shares(process):
    try:
        children = " ".join(file.read_text() for file in Path(f"/proc/{process}/task").glob("*/children"))
        own = Path(f"/proc/{process}/smaps_rollup").read_text().split("Pss:")[1].split()[0]
    except (OSError, IndexError):  # it has just ended
        return 0
    return int(own) + sum(map(shares, children.split()))

os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-int(sys.argv[1]):])
started, together = time.perf_counter(), 0
shell = subprocess.Popen(["bash", "-e", "-o", "pipefail", "-c", sys.argv[3]])
while sys.argv[2] == "True" and shell.poll() is None:
    together = max(together, shares(shell.pid))
    time.sleep(0.1)
status, seconds = shell.wait(), time.perf_counter() - started
print(seconds, max(together, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) / 1024, file=sys.stderr)
sys.exit(status)
"""


class Failed(Exception):
    pass


@dataclass(frozen=True)
class Timing:
    """Wall time, the peak memory of the largest process or of all together, and what was printed or returned."""

    seconds: float
    megabytes: float | None
    answer: Any


def shell(line: str, folder: Path, *, cores: int = 1, together: bool = False) -> Timing:
    """`together` also adds up the memory of all processes ten times a second, counting shared pages once."""
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "LC_ALL": "C", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    call = [sys.executable, "-S", "-c", _METER, str(cores), str(together), line]
    done = subprocess.run(call, cwd=folder, env=environment, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise Failed(f"{line}\n{done.stderr[-1500:]}")
    seconds, megabytes = map(float, done.stderr.split()[-2:])
    return Timing(seconds, megabytes, done.stdout)


def timed(call: Callable[[], Any]) -> Timing:
    started = time.perf_counter()
    answer = call()
    return Timing(time.perf_counter() - started, None, answer)


def best_of(count: int, measure: Callable[[], Timing]) -> Timing:
    return min((measure() for _ in range(count)), key=lambda timing: timing.seconds)


@dataclass(frozen=True)
class Line:
    job: str
    minutes: float | None
    ours: Timing
    agree: bool
    answers: str
    peer: str = ""
    theirs: Timing | None = None

    def __str__(self) -> str:
        ours, theirs = self.ours, self.theirs
        times = ours.seconds, theirs and theirs.seconds, theirs and theirs.seconds / ours.seconds
        cells = [self.job, f"{self.minutes:g}" if self.minutes else "", self.peer]
        cells += [f"{value:.{2 if value >= 0.1 else 4}f}" if value else "" for value in times]
        cells += [f"{value:.0f}" if value else "" for value in (ours.megabytes, theirs and theirs.megabytes)]
        return "| " + " | ".join([*cells, self.answers + ("" if self.agree else " **DISAGREE**")]) + " |"
