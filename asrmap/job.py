"""One job of an array: `python -m asrmap.job JOB_FILE` writes each shard's result beside the file."""

import sys
from pathlib import Path

from asrmap.cli import exit_status_of, prepare_process


def run_job(path: Path) -> None:
    from asrmap.errors import InputError
    from asrmap.formats.records import read_record, write_record

    function, shards = read_record(path, "job")
    for done, (name, shard) in enumerate(shards, 1):
        if not name.isalnum():
            raise InputError(path, f"names a result {name!r}, which asrmap would not; delete it")
        write_record(path.with_name(name), "result", function(shard))
        print(f"{done} of {len(shards)} shards", flush=True)


if __name__ == "__main__":
    prepare_process()
    sys.exit(exit_status_of(lambda: run_job(Path(sys.argv[1]))))
