"""Every writing command, on tiny inputs with awkward names: killed, out of room, and run again in another process.

A few commands are in the quick suite, and `pytest -m slow tests/test_faults.py` runs the others.
"""

import contextlib
import csv
import inspect
import io
import itertools
import json
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
import traceback
from pathlib import Path

import pytest

import asrmap
from asrmap.cli import run
from asrmap.commands import COMMANDS
from asrmap.formats.atomic import files_under
from tests.commands.test_invert import record

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")

DEMO = Path(asrmap.__file__).parent / "demo_data"
PHONES = {"a": "@", "i": "=i", "u": "u<u>", "e": "$(e)|"}
WORD, SPEAKER = "<blink>", "=<blink>"
OUT = "o/ark,scp:a, b|"
SMALL = "--source builtin:english --max-gaussians 200 --phone-table ipa"
CALLS = {
    "demo": "OUT --nj 1",
    "bootstrap": f"speech lexicon OUT {SMALL} --iterations 1 --graphml --nj 1",
    "seed": f"lexicon OUT {SMALL} --format htk",
    "confusion": "speech lexicon OUT --source model --phone-table ipa --iterations 1 --nj 1",
    "map": "confusion OUT",
    "assemble": "mapping.tsv lexicon OUT --source model --phone-table ipa",
    "align": "model speech lexicon OUT --mlf --ali --nj 1",
    "recognize": "model speech lexicon OUT --nj 1",
    "adapt": "model speech lexicon OUT --method fmllr --iterations 1 --nj 1",
    "train": "speech lexicon OUT --iterations 2 --phone-table ipa --nj 1",
    "fuse": "model model speech lexicon OUT --base-lexicon lexicon --phone-table ipa --base-phone-table ipa --nj 1",
    "score": "model speech lexicon OUT --nj 1",
    "calibrate": "model rated lexicon ratings OUT --folds 0 --nj 1",
    "features": "model speech ark,scp:o/ark,o/scp --nj 1",
    "model convert": "model o/model.zip --format mfa --lexicon lexicon",
    "model distance": "model model --out OUT --nj 1",
    "lexicon convert": "lexicon OUT --format htk",
    "lexicon merge": "lexicon plain OUT",
    "lexicon diff": "lexicon plain OUT",
    "lexicon remap": "plain changes OUT",
    "lexicon spell": "speech letters OUT",
    "voice train": "voice1 voice2 OUT --mixtures 1 --nj 1",
    "voice convert": "voice voice1/0.opus OUT --nj 1",
    "invert train": "ema1 OUT",
    "invert normalize": "inversion ema1 ema2 OUT",
    "invert run": "inversion ema2/ema2_000.wav OUT",
    "invert evaluate": "ema1 OUT --folds 2 --nj 1",
}
QUICK = ("model convert", "lexicon convert", "features", "align")
NEEDED = {"confusion": "confusion", "mapping.tsv": "map", "voice": "voice train", "inversion": "invert train"}
CHANGES = ("os.rename", "os.link", "os.remove", "os.mkdir", "os.rmdir")
PROGRAMS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn")
ROUNDS = 3


def call_of(name, out=OUT):
    return [*name.split(), *(out if word == "OUT" else word for word in CALLS[name].split()), "--force"]


def write_lines(name, lines):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("".join(f"{line}\n" for line in lines))


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    with contextlib.chdir(root := tmp_path_factory.mktemp("faults")):
        plain = (DEMO / "lexicon.txt").read_text().replace("wote", WORD).splitlines()
        write_lines("plain", plain)
        write_lines("lexicon", (" ".join(PHONES.get(each, each) for each in line.split()) for line in plain))
        phones = sorted({phone for line in plain for phone in line.split()[1:]})
        write_lines("ipa", (f"{PHONES.get(phone, phone)} {phone}" for phone in phones))
        write_lines("changes", (f"{phone} {PHONES.get(phone, phone)}" for phone in phones))
        write_lines("letters", (f"{letter} {letter}" for letter in "abcdefghijklmnopqrstuvwxyz<>'"))
        texts = (DEMO / "train/text").read_text().replace("wote", WORD).splitlines()
        names = [line.split()[0] for line in texts]
        for corpus, count in ("speech", 5), ("rated", len(texts)):
            write_lines(f"{corpus}/text", texts[:count])
            write_lines(f"{corpus}/utt2spk", (f"{name} {SPEAKER}" for name in names[:count]))
            write_lines(f"{corpus}/wav.scp", (f"{name} {DEMO}/train/audio/{name}.opus" for name in names[:count]))
        write_lines("ratings", ["id\tscore", *(f"{name}\t{number % 10}" for number, name in enumerate(names))])
        for number, name in enumerate(names[:6]):
            (folder := root / f"voice{1 + number % 2}").mkdir(exist_ok=True)
            shutil.copy(DEMO / f"train/audio/{name}.opus", folder / f"{number // 2}.opus")
        for sentence in range(12):
            record(root / "ema1", sentence)
            record(root / "ema2", sentence, 1.3, 1.15)
        assert run(["seed", "lexicon", "model", *SMALL.split()]) == 0
    return root


def make_needed(name):
    for needed in set(CALLS[name].split()) & set(NEEDED):
        if not Path(needed).exists():
            make_needed(NEEDED[needed])
            assert run(call_of(NEEDED[needed], needed)) == 0


@pytest.fixture(params=[pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in CALLS])
def call(request, inputs, monkeypatch):
    """A call that has just been made, in the folder of the inputs. Its result is in o/."""
    monkeypatch.chdir(inputs)
    monkeypatch.setenv("XDG_CACHE_HOME", str(inputs / "cache"))
    make_needed(request.param)
    shutil.rmtree("o", ignore_errors=True)
    Path("o").mkdir()
    assert run(call_of(request.param)) == 0
    return call_of(request.param)


def is_result(name):
    return not re.search(r"(^|/)(log|stages|\..*\.asrmap-partial)/", name)


def result():
    return {name: Path("o", name).read_bytes() for name in files_under(Path("o")) if is_result(name)}


def put_old(new):
    """An earlier result, every file of which differs from the new one."""
    shutil.rmtree("o")
    for name, content in new.items():
        Path("o", name).parent.mkdir(parents=True, exist_ok=True)
        Path("o", name).write_bytes(content + b" ")
    return result()


def in_child(call, *, seconds=0, step=-1, room=None):
    """Run until so many seconds of CPU or changes to the disk, or with files limited to `room` bytes.

    Returns None if the child died. Otherwise its status, its stderr and the events that it caused.
    """
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            events, steps = [], itertools.count()

            def watch(event, arguments):
                if event in CHANGES + PROGRAMS or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
                    events.append((event, str(arguments[0])))
                    if next(steps) == step:
                        os.kill(os.getpid(), signal.SIGKILL)

            sys.addaudithook(watch)
            signal.setitimer(signal.ITIMER_PROF, seconds)  # its signal has no handler, so it kills
            if room is not None:
                resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
            sys.stdout, sys.stderr, start = io.StringIO(), io.StringIO(), time.process_time()
            try:
                status = run(call)
            except BaseException:
                status = traceback.format_exc()
            signal.setitimer(signal.ITIMER_PROF, 0)
            said = {"status": status, "err": sys.stderr.getvalue(), "cpu": time.process_time() - start}
            with os.fdopen(writing, "w") as pipe:
                json.dump(said | {"events": events[:]}, pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        said = pipe.read()
    return None if os.waitpid(child, 0)[1] else json.loads(said)


def test_every_writing_command_is_here():
    parameters = {each.name: set(inspect.signature(getattr(asrmap, each.function)).parameters) for each in COMMANDS}
    assert {name for name, found in parameters.items() if found & {"out", "force"}} == set(CALLS)


def test_a_result_is_old_or_new_and_labels_stay_text(call):
    new, chance = result(), random.Random(0)
    old = put_old(new)
    whole = in_child(call)
    assert whole["status"] == 0 and new and result() == new
    assert not [event for event in whole["events"] if event[0] in PROGRAMS]
    written = [Path(path).absolute() for event, path in whole["events"] if event == "open"]
    written = [str(path) for path in written if path.is_relative_to(Path("o").absolute())]
    assert written and not list(filter(is_result, written))

    for _ in range(ROUNDS):
        put_old(new)
        full = in_child(call, room=int(max(map(len, new.values())) ** chance.uniform(0.3, 1)))
        assert full["status"] == 1, full["status"]
        assert "File too large" in full["err"] and result() == old

    moments = [{"seconds": chance.uniform(0.001, whole["cpu"])} for _ in range(ROUNDS)]
    moments += [{"step": step} for step in chance.sample(range(len(whole["events"])), ROUNDS)]
    deaths = 0
    for moment in moments:
        put_old(new)
        deaths += in_child(call, **moment) is None
        assert result() in (old, new, *({"ark": each["ark"]} for each in (old, new) if "ark" in each)), moment
    assert deaths and run(call) == 0 and result() == new

    for name, content in new.items():
        if name.endswith((".html", ".graphml")):
            assert b"<u>" not in content and WORD.encode() not in content
            assert b"u&lt;u&gt;" in content or call[0] == "demo"
        elif name.endswith(".tsv"):
            cells = itertools.chain(*csv.reader(io.StringIO(content.decode()), delimiter="\t"))
            assert not [cell for cell in cells if re.match(r"[=+@]|-(?![\d.]|inf)", cell)], name


@pytest.mark.slow
def test_other_processes_write_the_same_bytes(inputs, monkeypatch):
    monkeypatch.chdir(inputs)
    for name in CALLS:
        make_needed(name)
    script = """
import json, os, sys
from asrmap.cli import run
for name, call in json.loads(sys.argv[1]).items():
    os.mkdir("o")
    assert run(call) == 0
    os.renames("o", f"seed{os.environ['PYTHONHASHSEED']}/{name}")
"""
    shutil.rmtree("o", ignore_errors=True)
    found = []
    for seed in "12":
        settings = os.environ | {"PYTHONHASHSEED": seed, "XDG_CACHE_HOME": str(inputs / f"cache{seed}")}
        calls = json.dumps({name: call_of(name) for name in CALLS})
        subprocess.run([sys.executable, "-c", script, calls], env=settings, check=True)
        folder = Path(f"seed{seed}")
        found.append({name: (folder / name).read_bytes() for name in files_under(folder) if is_result(name)})
    assert {name.partition("/")[0] for name in found[0]} == set(CALLS)
    assert not sorted({name for name, _ in found[0].items() ^ found[1].items()})
