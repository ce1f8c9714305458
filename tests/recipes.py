"""A stand-in for Kaldi's job scripts, and a small corpus for the tests of jobs."""

import shutil
from pathlib import Path

from asrmap.commands.demo import DATA

LEXICON = DATA / "lexicon.txt"

# QUEUE [--option value]... JOB=1:N LOG COMMAND... The job that $LOST_JOB names fails without running.
_QUEUE = """#!/usr/bin/env bash
while [[ $1 = --* ]]; do shift 2; done
count=${1#JOB=1:} log=$2 status=0
shift 2
for job in $(seq "$count"); do
  [ "$job" != "$LOST_JOB" ] && bash -c "${*//JOB/$job}" > "${log//JOB/$job}" 2>&1 || status=1
done
exit $status
"""


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def write_queue(folder):
    return write_script(folder / "queue.sh", _QUEUE)


def small_corpus(folder, count=12):
    """Six utterances for each speaker, of the demo's synthetic speech."""
    (folder / "audio").mkdir(parents=True)
    for name in "text", "utt2spk":
        lines = (DATA / "train" / name).read_text("utf-8").splitlines(keepends=True)[:count]
        (folder / name).write_text("".join(lines), "utf-8")
    for line in lines:
        shutil.copy(DATA / "train/audio" / f"{line.split()[0]}.opus", folder / "audio")
    return folder


def result_of(folder):
    """The files of a result, without what depends on how it was run."""
    names = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    kept = (name for name in names if name.parts[0] not in ("log", "num_jobs", ".asrmap.json"))
    return {str(name): (folder / name).read_bytes() for name in kept}
