"""Fuzz one parser with atheris (`pip install atheris`): python -m tests.fuzz.run mmf|kaldi|lexicon|ema OUT [SECONDS]

A finding is a crash, a warning from Python, an exception that is not an AsrmapError, a second of CPU or a
gigabyte of memory. One input for each distinct finding is kept in OUT/findings, and the run goes on.
"""

import logging
import re
import resource
import signal
import subprocess
import sys
import time
import traceback
import warnings
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import atheris

ROOT = Path(__file__).parents[2]
EXTREMES = b"0 1 2 -1 255 256 32767 99999 268435455 2147483647 99999999999999999999 1e38 1e308 1e-320 nan inf".split()


class TooSlow(BaseException):
    pass


def supervise(name, out, seconds):
    """Start the fuzzer again if an input kills it."""
    for part in "corpus", "findings":
        (out / part).mkdir(parents=True, exist_ok=True)
    start, executions = time.monotonic(), 0
    while (left := round(seconds - (time.monotonic() - start))) > 0:
        options = [f"-max_total_time={left}", "-max_len=8192", "-timeout=120", "-print_final_stats=1"]
        command = [sys.executable, "-m", __spec__.name, "--worker", name, out, *options]
        log = subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace").stderr
        with (out / "log").open("a") as file:
            file.write(log)
        if not (counts := re.findall(r"(?m)^(?:#|stat::number_of_executed_units: )(\d+)", log)):
            sys.exit(log)
        executions += int(counts[-1])
    used, findings = resource.getrusage(resource.RUSAGE_CHILDREN), len(list((out / "findings").iterdir()))
    spent = f"{time.monotonic() - start:.0f} s ({used.ru_utime + used.ru_stime:.0f} s of CPU)"
    print(f"{name}: {executions} executions in {spent}, {findings} findings")
    return bool(findings)


def mutate(data, most, seed):
    """libFuzzer's changes to bytes, and now and then a change to a whole word."""
    random, words = Random(seed), re.split(rb"(?<=\s)", data)
    place, choice = random.randrange(len(words)), random.random()
    if choice > 0.4:
        return atheris.Mutate(data, most)
    repeated = words[place][:-1][-random.randint(1, 3) :] * 2000 + b" "
    words[place] = (
        random.choice(EXTREMES) + b" " if choice > 0.15 else random.choice(words) if choice > 0.01 else repeated
    )
    return b"".join(words)[:most]


def work(name, out, options, folder):
    files = (ROOT / "asrmap/formats").rglob("*.py")
    modules = [".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__") for file in files]
    with atheris.instrument_imports(include=modules):
        from asrmap.errors import AsrmapError
        from tests.fuzz.targets import READERS, SEEDS

    logging.disable()
    (folder / "seeds").mkdir()
    for number, seed in enumerate(SEEDS[name](folder / "seeds")):
        (out / "corpus" / f"seed{number}").write_bytes(seed)
        READERS[name](seed, folder)

    def record(data, kind, frames):
        ours = [frame for frame in frames if "asrmap" in Path(frame.filename).parts]
        place = f"{Path(ours[-1].filename).stem}-{ours[-1].lineno}" if ours else "elsewhere"
        if not (file := out / "findings" / f"{kind.__name__}-{place}").exists():
            file.write_bytes(data)

    def too_slow(*_):
        raise TooSlow

    def try_one(data):
        warnings.showwarning = lambda _, kind, *rest: record(data, kind, traceback.extract_stack())
        signal.setitimer(signal.ITIMER_PROF, 1)
        try:
            READERS[name](data, folder)
        except AsrmapError:
            pass
        except (Exception, TooSlow) as error:
            record(data, type(error), traceback.extract_tb(error.__traceback__))
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)

    warnings.simplefilter("default")
    signal.signal(signal.SIGPROF, too_slow)
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**30,) * 2)
    atheris.Setup(
        ["fuzz", f"{out}/corpus", f"-artifact_prefix={out}/findings/", *options], try_one, custom_mutator=mutate
    )
    atheris.Fuzz()


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--worker", name, out, *options]:
            with TemporaryDirectory(dir=out) as folder:
                work(name, Path(out), options, Path(folder))
        case [name, out, *seconds]:
            sys.exit(supervise(name, Path(out), int(seconds[0]) if seconds else 600))
        case _:
            sys.exit(__doc__)
