import numpy as np
import pytest

from asrmap.errors import AsrmapError, InputError
from asrmap.formats.kaldi.options import read_front_end, write_front_end
from asrmap.signal.front_end import FrontEnd
from asrmap.signal.htk_features import HtkAnalysis
from asrmap.signal.kaldi_features import KaldiAnalysis
from asrmap.signal.kaldi_pitch import KaldiPitch


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def test_real_models(shared):
    punjabi = read_front_end(shared / "kaldi/punjabi/tri3")
    assert punjabi.analysis == KaldiAnalysis(sample_rate=44100, num_mel_bins=13, use_energy=False)
    assert (punjabi.normalisation, punjabi.splice, punjabi.transform.shape) == ("mean", (4, 4), (40, 117))
    assert read_front_end(shared / "bootstrap/models/pooled-lda").splice == (3, 3)
    unknown = read_front_end(shared / "kaldi/yesno-he")
    assert (unknown.analysis, unknown.delta_order) == (None, 2)


@pytest.mark.parametrize(
    "front_end",
    [
        FrontEnd(KaldiAnalysis(), "mean", 2),
        FrontEnd(KaldiAnalysis("plp", 8000, frame_shift=12.5, dither=1e-05), "mean and variance", 1, 3),
        FrontEnd(KaldiAnalysis("fbank", use_energy=False), "none", transform=np.eye(23)[:5]),
        FrontEnd(KaldiAnalysis(pitch=KaldiPitch(max_f0=800.0, add_pov_feature=False, normalised=False)), "mean", 2),
        FrontEnd(KaldiAnalysis(pitch=KaldiPitch()), "mean", splice=(3, 3), transform=np.ones((40, 112))),
        FrontEnd(HtkAnalysis("MFCC_0_D_A_Z")),
        FrontEnd(None, "mean", 2),
    ],
)
def test_round_trip(front_end, tmp_path):
    write_front_end(front_end, tmp_path)
    assert read_front_end(tmp_path).differences(front_end) == []


def test_what_kaldis_scripts_cannot_do_is_refused(tmp_path):
    with pytest.raises(AsrmapError, match="both"):
        write_front_end(FrontEnd(KaldiAnalysis(), delta_order=2, transform=np.eye(39)), tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("place", ["exp/a/mono", "exp/a/mono/conf", "exp/a", "conf"])
def test_usual_places(place, tmp_path):
    (folder := tmp_path / "exp/a/mono").mkdir(parents=True)
    put(tmp_path / "conf/mfcc.conf", "--num-ceps=5")
    put(tmp_path / place / "mfcc.conf", "--num-ceps=12")
    assert read_front_end(folder).analysis.num_ceps == 12


def test_a_recipes_pitch_is_used_only_by_a_model_with_room_for_it(tmp_path):
    (folder := tmp_path / "exp/mono").mkdir(parents=True)
    put(tmp_path / "conf/mfcc.conf", "")
    put(tmp_path / "conf/pitch.conf", "--sample-frequency=16000\n")
    assert read_front_end(folder, 39).analysis.pitch is None
    assert read_front_end(folder, 48).analysis.pitch == KaldiPitch()


def test_as_people_type_it(tmp_path):
    put(
        tmp_path / "mfcc.conf",
        "\ufeff# mine\r\n\r\n\t--use_energy = False # why\r\n--sample-frequency=8000.0 --htk-compat\r\n",
    )
    assert read_front_end(tmp_path).analysis == KaldiAnalysis(sample_rate=8000, use_energy=False, htk_compat=True)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("mfcc.conf", "\n--num-cep=13", r"mfcc.conf:2: .*--num-cep .*--num-ceps\?"),
        ("mfcc.conf", "--lpc-order=12", "--lpc-order"),
        ("mfcc.conf", "--num-ceps=1.5", "whole number"),
        ("mfcc.conf", "--dither=nan", "a number"),
        ("mfcc.conf", "--frame-length=1e9", "frame-length"),
        ("mfcc.conf", "use-energy=false", "--name=value"),
        ("cmvn_opts", "--norm-vars=$(reboot)", "true or false"),
        ("cmvn_opts", "--skip-dims=0", "skip-dims"),
        ("delta_opts", "--delta-order=1000000", "from 0 to 50"),
    ],
)
def test_faults_are_named(name, text, message, tmp_path):
    put(tmp_path / name, text)
    with pytest.raises(InputError, match=message):
        read_front_end(tmp_path)
