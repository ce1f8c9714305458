"""`--cmd`, `--scheduler` and `--stage`: where a command's passes run, and what is kept of them."""

import logging
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from logging.handlers import MemoryHandler
from pathlib import Path

from asrmap.commands.job_arrays import JobArrays, check_plain
from asrmap.commands.job_dask import dask_workers
from asrmap.commands.job_stages import PASSES, StagedRunner
from asrmap.corpus.passes import running_on
from asrmap.corpus.workers import Workers, job_count, parallel
from asrmap.errors import UsageError
from asrmap.formats.output import MANIFEST, STAGED


@contextmanager
def jobs(
    out: str | Path | None = None,
    *,
    nj: int | None = None,
    cmd: str | None = None,
    scheduler: str | None = None,
    stage: int | None = None,
) -> Iterator[None]:
    """Run the command inside this block as the command line does: with a log, resumable, and on a cluster if asked.

    Example:
        with asrmap.jobs("exp/tri", nj=20, cmd="queue.pl --mem 2G"):
            asrmap.train("data/train", "data/lang", "exp/tri", context="tri")

    Args:
        out: The folder that the command writes. `log/` and `stages/` go there.
        nj: How many jobs to run at once. By default, one for each core or for each of Dask's threads.
        cmd: Kaldi's run.pl, queue.pl or slurm.pl, with its options.
        scheduler: The address of a Dask scheduler.
        stage: Redo the passes from this number on, even if an unfinished run has left their results.
    """
    if cmd is not None and scheduler is not None:
        raise UsageError("--cmd and --scheduler each say where to run; give one of them")
    folder, count = None if out is None else Path(out), job_count(nj)
    cluster: JobArrays | Workers | None = None
    if cmd is not None:
        cluster = JobArrays.of(cmd, count)
        check_plain(folder or ".")
    spare: list[Path] = []

    @cache
    def home() -> Path | None:
        """Asked for at the first pass, so that a refused call touches nothing."""
        if folder and (folder / STAGED).is_dir():
            log.setTarget(stack.enter_context(_log_file(folder / "log" / "asrmap.log")))
            log.flush()
            if cmd:
                _add_num_jobs(folder, count)
            return folder
        if cmd:  # the result is a file or a stream, and the jobs need a folder that they all see
            spare.append(Path(Path(tempfile.mkdtemp(prefix="asrmap-jobs-", dir=".")).name))
            return spare[0]
        return None

    with ExitStack() as stack:
        log = MemoryHandler(capacity=1)  # holds messages until there is a file for them
        logging.getLogger("asrmap").addHandler(log)
        stack.callback(logging.getLogger("asrmap").removeHandler, log)
        if scheduler is not None:
            cluster = stack.enter_context(dask_workers(scheduler, nj))
        try:
            with parallel(None if cluster else nj), running_on(StagedRunner(home, cluster, stage)):
                yield
        except BaseException as error:
            log.handle(
                logging.makeLogRecord(
                    {"msg": f"Stopped: {str(error) or type(error).__name__}", "levelno": logging.ERROR}
                )
            )
            for made in spare:
                shutil.rmtree(made / "stages", ignore_errors=True)
            raise
    for made in [*spare, *([folder / PASSES] if folder else [])]:
        shutil.rmtree(made, ignore_errors=True)
    if folder:
        with suppress(OSError):
            (folder / "stages").rmdir()


def _add_num_jobs(folder: Path, count: int) -> None:
    """As a part of the result, unless the folder has such a file that is not asrmap's."""
    ours = (folder / MANIFEST).exists() and b'"num_jobs"' in (folder / MANIFEST).read_bytes()
    if ours or not (folder / "num_jobs").exists():
        (folder / STAGED / "num_jobs").write_text(f"{count}\n")


@contextmanager
def _log_file(path: Path) -> Iterator[logging.Handler]:
    path.parent.mkdir(exist_ok=True)
    handler = _LogFile(path, encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    try:
        handler.handle(logging.makeLogRecord({"msg": "# " + " ".join(sys.argv)}))
        yield handler
    finally:
        with suppress(OSError):
            handler.close()


class _LogFile(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk is reported once, by the command, and the messages are on stderr too."""
