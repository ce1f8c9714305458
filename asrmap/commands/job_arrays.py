"""`--cmd`: a pass as a job array of Kaldi's run.pl, queue.pl or slurm.pl."""

import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asrmap.errors import AsrmapError, UsageError
from asrmap.formats.records import write_record
from asrmap.formats.stages import Stage

POLL_SECONDS = 0.05
FILE_DELAY = 30.0  # seconds that a network file system may take to show what a job wrote


@dataclass(frozen=True)
class JobArrays:
    """`command JOB=1:count LOG PROGRAM...` must run the program for each job, and return when all have ended."""

    command: list[str]
    count: int

    @staticmethod
    def of(cmd: str, count: int) -> "JobArrays":
        try:
            command = shlex.split(cmd)
        except ValueError as error:
            raise UsageError(f"--cmd {cmd}: {error}") from None
        if not command or not shutil.which(command[0]):
            raise UsageError(f"--cmd {cmd!r}: no such program; give its path, as in utils/run.pl, or source path.sh")
        check_plain(sys.executable)
        return JobArrays(command, count)

    def submit(self, stage: Stage, shards: Sequence[int], log: Path) -> Iterator[Any]:
        """Write the job files for some shards. The jobs run while the results are taken, in order."""
        count = min(self.count, len(shards))
        stage.folder.mkdir(parents=True, exist_ok=True)
        for job in range(count):
            work = [(stage.file(shard).name, stage.shards[shard]) for shard in shards[job::count]]
            write_record(stage.folder / f"{job + 1}.job", "job", (stage.function, work))
        return self._results(stage, shards, count, log)

    def _results(self, stage: Stage, shards: Sequence[int], count: int, log: Path) -> Iterator[Any]:
        log.parent.mkdir(exist_ok=True)
        for old in log.parent.glob(f"{log.name}.*.log"):
            old.unlink()
        program = [sys.executable, "-P", "-m", "asrmap.job", f"{stage.folder}/JOB.job"]
        call = [*self.command, f"JOB=1:{count}", f"{log}.JOB.log", *program]
        process = subprocess.Popen(call, stdin=subprocess.DEVNULL, stdout=2)  # our stdout is for results
        present: set[Path] = set()
        status: int | None = None
        try:
            for shard in shards:
                deadline = time.monotonic() + FILE_DELAY
                while stage.file(shard) not in present and stage.file(shard) not in (present := stage.files()):
                    if status is None:
                        deadline = time.monotonic() + FILE_DELAY
                    elif status or time.monotonic() > deadline:
                        raise AsrmapError(self._failure(status, stage, log))
                    time.sleep(POLL_SECONDS)
                    status = process.poll()  # before the next look, so that a job's last file is seen
                if shard == shards[-1]:
                    process.wait()
                    for job_file in stage.folder.glob("*.job"):
                        job_file.unlink()
                yield stage.read(shard)
        finally:
            process.terminate()
            process.wait()

    def _failure(self, status: int, stage: Stage, log: Path) -> str:
        if not status:
            return (
                f"{self.command[0]} ended with no results in {stage.folder}; it must wait for jobs that see that path"
            )
        for file in sorted(log.parent.glob(f"{log.name}.*.log")):
            if said := re.search("^asrmap: error: (.*)", file.read_text("utf-8", "replace"), re.MULTILINE):
                return f"{said[1]} (from {file})"
        return f"{self.command[0]} failed with status {status}; see {log}.*.log"


def check_plain(path: str | Path) -> None:
    """Kaldi's scripts give their arguments to a shell unquoted, and put the job's number for every JOB in them."""
    if not re.fullmatch(r"[\w./][\w./+,:@%-]*", str(path)) or "JOB" in str(path):
        raise UsageError(f"--cmd cannot take the path {str(path)!r}; use one with no spaces, shell characters or JOB")
