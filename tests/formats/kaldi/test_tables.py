import gzip
import os
import struct

import numpy as np
import pytest

from asrmap.errors import InputError, UsageError
from asrmap.formats.kaldi.tables import matrix_writer, read_matrices

RANDOM = np.random.default_rng(0)
MATRICES = {name: RANDOM.normal(0, 9, (rows, 5)).astype(np.float32) for name, rows in {"a": 30, "b": 1, "č": 9}.items()}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(wspecifier, matrices=MATRICES, **options):
    with matrix_writer(wspecifier, **options) as put:
        for item in matrices.items():
            put(*item)


def check(found, expected=MATRICES, tolerance=0.0):
    found = dict(found)
    assert list(found) == list(expected)
    for key, matrix in found.items():
        assert matrix.shape == expected[key].shape
        np.testing.assert_allclose(matrix, expected[key], atol=tolerance, rtol=0)


@pytest.mark.parametrize(
    ("wspecifier", "rspecifier"),
    [
        ("ark:x", "ark:x"),
        ("ark,t,f:x", "ark,s,cs:x"),
        ("ark,scp:x,x.scp", "scp:x.scp"),
        ("t,ark,scp:x,| sort > x.scp", "scp,p:cat x.scp |"),
        ("ark:| gzip > x.gz", "ark,bg:gunzip -c x.gz |"),
    ],
)
def test_kaldi_and_asrmap_read_what_asrmap_writes(wspecifier, rspecifier, kaldi):
    write(wspecifier)
    check(read_matrices(rspecifier))
    kaldi(f"copy-feats '{rspecifier}' ark:copy")
    check(read_matrices("ark:copy"))


@pytest.mark.parametrize("method", range(1, 8))
def test_every_compressed_type(method, kaldi):
    write("ark:x", MATRICES | {"empty": np.empty((0, 5))})
    kaldi(
        f"copy-feats --compress --compression-method={method} ark:x ark,scp:c,c.scp && copy-feats scp:c.scp ark:plain"
    )
    for rspecifier in ("ark:c", "scp:c.scp"):
        check(read_matrices(rspecifier), dict(read_matrices("ark:plain")), 1e-4)


def test_text_and_double_precision_from_kaldi(kaldi):
    write("ark:x")
    kaldi("copy-feats ark:x ark,t:text && compute-cmvn-stats ark:x ark:sums")
    check(read_matrices("ark:text"), tolerance=1e-4)
    np.testing.assert_allclose(dict(read_matrices("ark:sums"))["a"][0, :5], MATRICES["a"].sum(0), rtol=1e-5)


def test_ranges_equal_kaldis(kaldi, tmp_path):
    write("ark,scp:x,x.scp")
    place = (tmp_path / "x.scp").read_text().split()[1]
    ranges = ["0:9", "3:3", "20:31", ":,1:2", "2:5,4:4", "2:5,:"]
    (tmp_path / "r.scp").write_text("".join(f"r{n} {place}[{part}]\n" for n, part in enumerate(ranges)))
    kaldi("copy-feats scp:r.scp ark:theirs")
    check(read_matrices("scp:r.scp"), dict(read_matrices("ark:theirs")))
    assert len(dict(read_matrices("scp:r.scp"))["r0"]) == 10
    for part in ("0:40", "5:4", "0:1,0:5", "x", "30:31"):
        (tmp_path / "r.scp").write_text(f"r {place}[{part}]")
        with pytest.raises(InputError, match="no range"):
            list(read_matrices("scp:r.scp"))


@pytest.mark.filterwarnings("ignore")
def test_exchange_with_kaldi_io(monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"])  # importing it edits PATH
    kaldi_io = pytest.importorskip("kaldi_io")
    plain = {key: matrix for key, matrix in MATRICES.items() if key.isascii()}
    write("ark,scp:ours,ours.scp", plain)
    write("ark,t:text", plain)
    for found in (kaldi_io.read_mat_ark("ours"), kaldi_io.read_mat_scp("ours.scp"), kaldi_io.read_mat_ark("text")):
        check(found, plain)
    with open("theirs", "wb") as file:  # noqa: PTH123
        kaldi_io.write_mat(file, plain["a"], key="a")
        kaldi_io.write_mat(file, plain["b"].astype(np.float64), key="b")
    check(read_matrices("ark:theirs"), plain)


@pytest.mark.parametrize("kind", ["ark", "ark,t"])
def test_an_archive_cut_off_anywhere_is_an_error(kind, tmp_path):
    write(f"{kind}:x", {"key": MATRICES["a"][:3]})
    whole = (tmp_path / "x").read_bytes()
    for size in range(1, len(whole) - (kind == "ark,t")):
        (tmp_path / "x").write_bytes(whole[:size])
        with pytest.raises(InputError):
            list(read_matrices("ark:x"))


@pytest.mark.parametrize("rows", [-1, 10**8, 2**31 - 1])
def test_a_false_size_is_refused(rows, tmp_path):
    (tmp_path / "x").write_bytes(b"a \0BFM " + struct.pack("<bibi", 4, rows, 4, 13))
    with pytest.raises(InputError, match=r"damaged|cut off"):
        list(read_matrices("ark:x"))


def test_a_failed_pipe_is_an_error(tmp_path):
    write("ark:x")
    (tmp_path / "x.gz").write_bytes(gzip.compress((tmp_path / "x").read_bytes())[:-4])
    for command in ("cat x; exit 3", "cat nothing | cat", "gunzip -c x.gz", "no-such-program"):
        with pytest.raises(InputError, match="failed with status"):
            list(read_matrices(f"ark:{command} |"))
    with pytest.raises(InputError, match="status 3"):
        write("ark:| cat > /dev/null; exit 3")
    with pytest.raises(InputError, match="before it had read"):
        write("ark:| true", {"big": np.zeros((100_000, 13))})


def test_only_the_permissive_option_passes_over_an_entry(tmp_path, caplog):
    write("ark,scp:x,x.scp")
    (tmp_path / "x.scp").write_text("gone nothing:3\n" + (tmp_path / "x.scp").read_text())
    with pytest.raises(InputError, match="nothing"):
        list(read_matrices("scp:x.scp"))
    check(read_matrices("scp,p:x.scp"))
    assert "gone" in caplog.text


def test_a_script_says_where_to_write(tmp_path):
    (tmp_path / "x.scp").write_text("".join(f"{key} {key}.mat\n" for key in MATRICES))
    write("scp:x.scp")
    check(read_matrices("scp:x.scp"))


def test_files_appear_whole_and_only_with_force(tmp_path):
    with pytest.raises(KeyboardInterrupt), matrix_writer("ark,scp:x,x.scp") as put:
        put("a", MATRICES["a"])
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
    write("ark:x")
    with pytest.raises(InputError, match="--force"):
        write("ark:x", {})
    check(read_matrices("ark:x"))


@pytest.mark.parametrize("wspecifier", ["x.ark", "ark,z:x", "scp,ark:a,b", "ark,scp:x", "ark,scp:-,x", "ark:cat |"])
def test_wrong_specifiers(wspecifier):
    with pytest.raises(UsageError):
        write(wspecifier)
