import numpy as np
import pytest

from asrmap.errors import InputError
from asrmap.formats.htk.parameters import read_parameters, write_parameters

FRAMES = np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32) * [1, 100, 0]


def test_bytes_are_those_of_hcopy(htk, tmp_path):
    stored = htk / "expected/features"
    frames, period, kind = read_parameters(stored / "bdl_a0005.mfcc_0_d_a.htk")
    assert (frames.shape, period, kind) == ((128, 39), 0.01, "MFCC_0_D_A")
    write_parameters(tmp_path / "k", frames, period, f"{kind}_K")
    assert (tmp_path / "k").read_bytes() == (stored / "bdl_a0005.mfcc_0_d_a_k.htk").read_bytes()
    np.testing.assert_allclose(read_parameters(stored / "bdl_a0005.mfcc_0_d_a_c.htk").frames, frames, atol=5e-4)


@pytest.mark.parametrize("kind", ["USER", "USER_K", "USER_C", "USER_C_K"])
def test_round_trip_and_every_cut(tmp_path, kind):
    path = tmp_path / "frames"
    write_parameters(path, FRAMES[:0], 0.005, kind)
    assert read_parameters(path).frames.shape == (0, 3)
    write_parameters(path, FRAMES, 0.005, kind)
    np.testing.assert_allclose(read_parameters(path).frames, FRAMES, atol=0.003 if "_C" in kind else 0, rtol=1e-7)
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="cut off"):
            read_parameters(path)


def test_a_changed_byte_fails_the_checksum(tmp_path):
    write_parameters(path := tmp_path / "frames", FRAMES, 0.01, "USER_K")
    path.write_bytes(path.read_bytes()[:13] + b"!" + path.read_bytes()[14:])
    with pytest.raises(InputError, match="checksum"):
        read_parameters(path)


def test_little_endian(tmp_path):
    header = np.array([5, 100000], "<i4").tobytes() + np.array([12, 9], "<i2").tobytes()
    (tmp_path / "frames").write_bytes(header + FRAMES.astype("<f4").tobytes())
    np.testing.assert_allclose(read_parameters(tmp_path / "frames").frames, FRAMES)
