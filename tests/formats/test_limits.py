"""Small files that declare or unpack to too much, and the causes of what fuzzing found (tests/fuzz)."""

import gzip
import io
import pickle
import struct
import time
import tracemalloc
import zipfile
import zlib
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat, savemat

from asrmap.errors import AsrmapError, InputError
from asrmap.formats.archive import read_archive
from asrmap.formats.ema import matlab
from asrmap.formats.kaldi.settings import write_settings
from asrmap.formats.kaldi.tree import MAX_DEPTH, TABLE_LEVELS
from asrmap.formats.lexicons import read_lexicon
from asrmap.formats.models import read_model, write_model
from asrmap.formats.records import fingerprint
from asrmap.formats.spreadsheet import write_table
from tests.formats.kaldi.random_models import random_model
from tests.fuzz.targets import MDL, MMF, NEXT_FILE, READERS, STREAMS, TREE, ema_seeds

pytestmark = pytest.mark.filterwarnings("error")

HMM = b'~h "%d" <BeginHMM> <NumStates> 3 <State> 2 %b <TransP> 3 0 1 0 0 .5 .5 0 0 0 <EndHMM>\n'
GAUSSIAN = b"<Mean> 1 0 <Variance> 1 1"


@contextmanager
def refused(message, error=InputError):
    start = time.process_time()
    with pytest.raises(error, match=message):
        yield
    assert time.process_time() - start < 1


def many(pattern, count, start=0):
    return b"".join(pattern % number for number in range(start, start + count))


def tied_mixtures():
    codebook = many(b'~m "m%d" ' + GAUSSIAN + b"\n", 10_000, 1)
    return codebook + many(b'~s "%d" <NumMixes> 10000 <TMix> m 1 0*9999\n', 1100)


def full_covariances():
    full = b'~m "m" <Mean> 300' + b" 0" * 300 + b" <InvCovar> 300" + b" 1" * (300 * 301 // 2)
    return full + b"".join(HMM % (number, b'~m "m"') for number in range(2500))


def one_long_hmm():
    rows = " ".join(map(str, np.eye(256, k=1, dtype=int).ravel())).encode()
    states = many(b'<State> %d ~s "s" ', 254, 2)
    long = b'~s "s" %b ~h "a" <BeginHMM> <NumStates> 256 %b <TransP> 256 %b <EndHMM>' % (GAUSSIAN, states, rows)
    return long + b"".join(HMM % (number, b'~s "s"') for number in range(3100))


def many_phones(steps):
    states = b"".join(b"<State> %d <PdfClass> 0 <Transition> %d 1 </State>" % (n, n + 1) for n in range(steps))
    entry = b"<TopologyEntry> <ForPhones> %b</ForPhones> %b" % (many(b"%d ", 20_000, 3), states.replace(b"><", b"> <"))
    return MDL.replace(b"</Topology>", entry + b" <State> %d </State> </TopologyEntry> </Topology>" % steps)


def wide_tree():
    tree = b"ContextDependency 3 1 ToPdf TE 0 2000 ( %b) EndContextDependency " % many(b"CE %d ", 2000)
    return many_phones(1) + NEXT_FILE + tree


def deep_tree(opening, closing, levels):
    tree = TREE.replace(b"ToPdf", b"ToPdf" + opening * levels).replace(b" End", closing * levels + b" End")
    return MDL + NEXT_FILE + tree


def mat(value, **options):
    savemat(file := io.BytesIO(), {"take": value}, **options)
    return file.getvalue()


def nested(levels):
    return {"inner": nested(levels - 1)} if levels else 1


def compressed_mat(content):
    return mat(1)[:128] + struct.pack("<II", 15, len(packed := zlib.compress(content, 1))) + packed


def empty_cells(count):
    head = struct.pack("<10I", 6, 8, 1, 0, 5, 8, 1, count, 1, 0)
    return compressed_mat(struct.pack("<II", 14, 40 + 8 * count) + head + struct.pack("<II", 14, 0) * count)


SPLIT, TABLE = (b" SE 0 [ 1 ] { NULL", b" }"), (b" TE 0 1 (", b" )")
CASES = {
    "a name that is only a byte-order mark": ("mmf", lambda: b"~v\xfe\xff 1 <Variance> 2\n", "expected a <TAG>"),
    "an empty name": ("mmf", lambda: MMF.replace(b'~h "a"', b'~h ""'), "empty name"),
    "an empty name in a list": ("mmf", lambda: MMF + NEXT_FILE + b'a\na-b+a\n"" a\n', "hmmlist:3"),
    "a factor that overflows": ("mmf", lambda: MMF.replace(b"2 1 0 1\n", b"2 1e308 0 1\n"), "not finite"),
    "a stream weight": ("mmf", lambda: STREAMS.replace(b"<SWeights> 2 1", b"<SWeights> 2 nan"), "stream weight"),
    "a long vector": ("mmf", lambda: MMF.replace(b"<Mean> 2", b"<Mean> 999999999"), "from 1 to 32767"),
    "tied mixtures": ("mmf", tied_mixtures, "limit of 10,000,000 Gaussians"),
    "full covariances": ("mmf", full_covariances, "full covariances .* limit"),
    "one long HMM": ("mmf", one_long_hmm, "limit for their product"),
    "too large for a float": ("kaldi", lambda: MDL.replace(b"[ 1 ]", b"[ 1e308 ]"), "expected a number"),
    "many states": ("kaldi", lambda: MDL.replace(b"<NUMPDFS> 2", b"<NUMPDFS> 2000000000"), "cut off"),
    "many long phones": ("kaldi", lambda: many_phones(99), "limit of 20,000,000 transition values"),
    "a wide tree": ("kaldi", wide_tree, "tree: .* limit of 20,000,000 places"),
    "deep splits": ("kaldi", lambda: deep_tree(*SPLIT, 100_000), "deeper than the limit"),
    "deep tables": ("kaldi", lambda: deep_tree(*TABLE, MAX_DEPTH // TABLE_LEVELS + 1), "deeper than the limit"),
    "many columns": ("ema", lambda: b"time," + many(b"s%d_x,s_y,", 5000) + b"\n0" * 100_000, "limit of 2,000 columns"),
    "many frames": ("ema", lambda: b"EST_File\nNumFrames 9999999999\nNumChannels 2\nEST_Header_End\n", "declares"),
    "many MATLAB arrays": ("ema", lambda: empty_cells(1_000_000), "limit of 50,000 arrays"),
    "nested MATLAB structs": ("ema", lambda: mat(nested(21)), "20 levels"),
    "gzip that hides its size": ("lexicon", lambda: gzip.compress(bytes(1 << 20)) * 200, "limit of 64 MiB"),
    "gzip that states its size": ("mmf", lambda: gzip.compress(MMF)[:-4] + b"\xff" * 4, "limit"),
}


@pytest.mark.parametrize("case", CASES)
def test_refused_within_a_second(case, tmp_path):
    parser, make, message = CASES[case]
    data = make()
    with refused(message):
        READERS[parser](data, tmp_path)


@pytest.mark.parametrize(
    ("shape", "levels"), [(SPLIT, MAX_DEPTH - TABLE_LEVELS), (TABLE, MAX_DEPTH // TABLE_LEVELS - 1)]
)
def test_the_deepest_tree_can_be_used(shape, levels, tmp_path):
    with refused("deeper than the limit"):
        READERS["kaldi"](deep_tree(*shape, levels + 1), tmp_path)
    model, tying = READERS["kaldi"](deep_tree(*shape, levels), tmp_path)
    assert tying.step_states(2) == [[1]]
    assert fingerprint(tying) and pickle.dumps(tying)  # as for --cmd and Dask
    for format in "kaldi", "htk":
        write_model(model, tmp_path / format, format)
        assert read_model(tmp_path / format).state_count == 2


@pytest.mark.parametrize(("parser", "text"), [("mmf", MMF), ("lexicon", b"at a t\n")])
def test_a_small_gzip_file_takes_little_memory(parser, text, tmp_path):
    READERS[parser](text, tmp_path)
    tracemalloc.start()
    READERS[parser](gzip.compress(text), tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 << 20


def test_names_that_each_need_the_one_before(tmp_path):
    chain = b"".join(b"p%d-p%d a\n" % (number, number + 1) for number in range(5000))
    with refused("neighbours that the model lacks", AsrmapError):
        READERS["mmf"](MMF + NEXT_FILE + b"a\na-b+a\n" + chain, tmp_path)


def test_a_huge_lexicon_is_not_read(tmp_path):
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(1 << 34)
    for path in tmp_path / "sparse", Path("/dev/zero"):
        with refused("limit of 200 MiB"):
            read_lexicon(path)


@pytest.mark.parametrize("name", ["final.mdl", "hmmdefs", "header.json"])
@pytest.mark.parametrize(("fault", "message"), [("size", "limit"), ("count", "limit"), ("bzip2", "Deflate")])
def test_zips(name, fault, message, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "model.zip", "w") as archive:
        archive.writestr(name, MMF, zipfile.ZIP_BZIP2 if fault == "bzip2" else zipfile.ZIP_DEFLATED)
        if fault == "size":
            archive.getinfo(name).file_size = 1 << 40
        for number in range(10_000 * (fault == "count")):
            archive.writestr(str(number), "")
    with refused(message):
        read_archive(path, "model", 1) if name == "header.json" else read_model(path)


@pytest.mark.parametrize("link", ["[{0}, {0}]", "{{<<: [{0}, {0}]}}"])
def test_yaml_that_multiplies_itself(link, tmp_path):
    write_model(random_model(0), tmp_path, "mfa")
    (tmp_path / "meta.json").unlink()
    lines = ["a0: &a0 {x: 1}", *(f"a{n + 1}: &a{n + 1} {link.format(f'*a{n}')}" for n in range(50))]
    (tmp_path / "meta.yaml").write_text("\n".join([*lines, "features: {type: *a50}"]))
    with refused(r"meta\.yaml"):
        read_model(tmp_path)


def test_a_matlab_file_that_unpacks_to_too_much(tmp_path, monkeypatch):
    monkeypatch.setattr(matlab, "MAX_BYTES", 1 << 20)
    with refused("limit of 1 MiB"):
        READERS["ema"](mat(np.zeros(200_000), do_compression=True), tmp_path)


def test_a_matlab_file_with_any_word_damaged_is_read_or_refused(tmp_path):
    whole, read = list(ema_seeds(tmp_path))[-2], 0
    for place in range(128, len(whole), 4):
        for word in 0, 14, 99, 0x7FFFFFFF:
            with suppress(InputError):
                READERS["ema"](whole[:place] + struct.pack("<I", word) + whole[place + 4 :], tmp_path)
                read += 1
    assert 0 < read < len(whole) - 128


def test_matlab_files_are_read_as_scipy_reads_them(shared):
    files = sorted(shared.glob("articulatory/hprc/*.mat"))
    assert files
    for file in files:
        theirs = loadmat(file, simplify_cells=True)[file.stem]
        (ours,) = matlab.read_variables(file.read_bytes(), file)
        for mine, other in zip(ours, theirs, strict=True):
            for field in "NAME", "SRATE", "SIGNAL", "PHONES":
                np.testing.assert_equal(mine[field], other[field])


def test_options_that_a_shell_would_expand_are_not_written(tmp_path):
    with pytest.raises(AsrmapError, match="plain word"):
        write_settings(tmp_path / "cmvn_opts", {"skip_dims": "$(date)"})
    assert not (tmp_path / "cmvn_opts").exists()


def test_labels_in_a_header_stay_text(tmp_path):
    write_table(tmp_path / "table", ["phone", "@", "=n"], [["+a", -1, 2]])
    assert (tmp_path / "table").read_text() == "phone\t'@\t'=n\n'+a\t-1\t2\n"
