import errno
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from asrmap.corpus.corpus import Failure
from asrmap.errors import AsrmapError, InputError
from asrmap.formats import output
from asrmap.formats.atomic import exchange, files_under
from asrmap.formats.output import MANIFEST, result_directory, result_file, write_failures

OLD = {"final.mdl": "old", "tree": "old", "lang/old.txt": "old"}
NEW = {"final.mdl": "new", "tree": "new", "conf/new.txt": "new"}
THEIRS = {"notes.txt": "mine", "log/run.log": "said", "stages/1/done": "kept"}


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def publish(out, files, force=False):
    with result_directory(out, force=force) as folder:
        put(folder, files)


def contents(folder):
    return {name: (folder / name).read_text() for name in files_under(folder) if "/." not in f"/{name}"}


@pytest.fixture(params=["swapped", "in place"])
def out(request, tmp_path, monkeypatch):
    """A finished result among files of the user's. The current folder cannot be swapped for another."""
    publish(folder := tmp_path / "out", OLD)
    put(folder, THEIRS)
    if request.param == "in place":
        monkeypatch.chdir(folder)
    return folder


def test_force_replaces_only_our_files(out):
    with pytest.raises(InputError, match="--force"), result_directory(out, force=False):
        pytest.fail("the work began")
    put(out, mine := {"lang/mine.txt": "mine"})
    publish(out, NEW, force=True)
    assert contents(out) == NEW | THEIRS | mine
    assert list(out.parent.iterdir()) == [out] and Path.cwd().exists()


def test_the_users_file_is_never_replaced(out):
    with pytest.raises(InputError, match=r"notes\.txt"), result_directory(out, force=True, names=["notes.txt"]):
        pytest.fail("the work began")
    with pytest.raises(InputError, match=r"notes\.txt"):
        publish(out, NEW | {"notes.txt": "ours"}, force=True)
    assert contents(out) == OLD | THEIRS


def test_logs_and_stages_are_no_result(tmp_path):
    put(tmp_path / "out", THEIRS)
    publish(tmp_path / "out", NEW)
    assert contents(tmp_path / "out") == NEW | THEIRS


def test_an_error_leaves_no_trace(tmp_path):
    with pytest.raises(KeyboardInterrupt), result_directory(tmp_path / "a/b", force=False) as folder:
        put(folder, NEW)
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_full_disk_at_any_step_keeps_a_whole_result(out, monkeypatch):
    for step in itertools.count():
        calls = itertools.count()

        def failing(function, calls=calls, step=step):
            def call(*arguments, **options):
                if next(calls) == step:
                    raise OSError(errno.ENOSPC, "No space left on device")
                return function(*arguments, **options)

            return call

        with monkeypatch.context() as patch:
            for name in ("replace", "write_text"):
                patch.setattr(Path, name, failing(getattr(Path, name)))
            try:
                publish(out, NEW, force=True)
                break
            except AsrmapError as error:
                assert "No space" in str(error)
        assert contents(out) == OLD | THEIRS
        assert json.loads((out / MANIFEST).read_text())["files"] == sorted(OLD)
    assert step > 3 and contents(out) == NEW | THEIRS


def killed_at(step, out):
    """Publish in a child that dies without warning at its `step`th change to the disk. Says whether it died."""
    if not (child := os.fork()):
        calls, events = itertools.count(), ("os.rename", "os.link", "os.remove", "os.mkdir", "os.rmdir")
        me = os.getpid()
        sys.addaudithook(lambda event, _: event in events and os.getpid() == me and next(calls) == step and os._exit(9))
        try:
            publish(out, NEW, force=True)
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1] != 0


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_at_any_step_leaves_the_old_result_or_the_new(out):
    for step in itertools.count():
        if not killed_at(step, out):
            break
        found = contents(out)
        if found not in (OLD | THEIRS, NEW | THEIRS):  # only among the renames in place, and then it is no model
            assert Path.cwd() == out and "final.mdl" not in found and not {"old", "new"} <= set(found.values())
        with pytest.raises(InputError, match="--force"):
            publish(out, OLD)
        assert contents(out) in (OLD | THEIRS, NEW | THEIRS)
        publish(out, OLD, force=True)
        assert contents(out) == OLD | THEIRS and list(out.parent.iterdir()) == [out]
    assert step > 10 and contents(out) == NEW | THEIRS


def test_without_a_way_to_swap(out, monkeypatch):
    monkeypatch.setattr(output, "exchange", lambda *_: False)
    publish(out, NEW, force=True)
    assert contents(out) == NEW | THEIRS and not (out / "lang").exists()


def test_exchange(tmp_path):
    put(tmp_path, {"a/x": "1", "b/x": "2"})
    assert exchange(tmp_path / "a", tmp_path / "b") and contents(tmp_path) == {"a/x": "2", "b/x": "1"}


def test_links_are_kept_and_never_written_through(tmp_path):
    put(tmp_path, theirs := {"elsewhere/old.txt": "mine", "precious": "mine"})
    publish(real := tmp_path / "real", OLD)
    (real / "lang/old.txt").unlink()
    (real / "lang").rmdir()
    (real / "lang").symlink_to(tmp_path / "elsewhere")
    (link := tmp_path / "link").symlink_to(real)
    (real / MANIFEST).write_text(json.dumps({"version": 1, "files": [*OLD, "../precious", str(tmp_path / "precious")]}))
    with pytest.raises(InputError, match="lang"):
        publish(link, OLD, force=True)
    publish(link, NEW, force=True)
    assert link.is_symlink() and (real / "lang").is_symlink() and (link / "tree").read_text() == "new"
    assert {name: (tmp_path / name).read_text() for name in theirs} == theirs


def test_two_runs_do_not_share_a_folder(tmp_path):
    code = "import sys, asrmap.formats.output as o\nwith o.result_directory(sys.argv[1], force=True): pass"
    with result_directory(tmp_path / "out", force=False) as folder:
        put(folder, NEW)
        second = subprocess.run([sys.executable, "-c", code, tmp_path / "out"], capture_output=True, text=True)
    assert "another asrmap" in second.stderr and contents(tmp_path / "out") == NEW


def test_result_file(tmp_path):
    (real := tmp_path / "real.tsv").write_text("old")
    real.chmod(0o600)
    (link := tmp_path / "link.tsv").symlink_to(real)
    with pytest.raises(InputError, match="--force"), result_file(link, force=False):
        pytest.fail("the work began")
    with pytest.raises(AsrmapError, match="No space"), result_file(link, force=True) as path:
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert real.read_text() == "old"
    with result_file(link, force=True) as path:
        write_failures(path, [Failure("b", "too\nshort"), Failure("=a", "empty")])
    assert real.read_text() == "utterance\treason\n'=a\tempty\nb\ttoo short\n"
    assert sorted(tmp_path.iterdir()) == [link, real] and real.stat().st_mode & 0o777 == 0o600
