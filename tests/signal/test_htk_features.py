import numpy as np
import pytest
import soundfile

from asrmap.formats.htk.config import read_analysis
from asrmap.formats.htk.parameters import read_parameters
from asrmap.signal.htk_features import HtkAnalysis

SETTINGS = "fbank mfcc_0_d_a mfcc_0_d_a_c mfcc_0_d_n_z mfcc_0_d_z mfcc_e_d_a_z plp_0_d_a_z_c_k plp_0_d_a_z_11025"


@pytest.mark.parametrize("utterance", ["bdl_a0005", "slt_a0008"])
@pytest.mark.parametrize("name", SETTINGS.split())
def test_features_are_those_of_hcopy(shared, name, utterance):
    folder = shared / "htk/expected"
    analysis = read_analysis(folder / f"features/{name}.cfg")
    samples, rate = soundfile.read(folder / f"wav/{utterance}{'_11025' * ('11025' in name)}.wav", dtype="int16")
    stored = folder / f"features/{utterance}.{name}.htk"
    expected = read_parameters(stored).frames if stored.exists() else np.loadtxt(stored.with_suffix(".txt"))
    assert (analysis.sample_rate, analysis.dimension) == (rate, expected.shape[1])
    np.testing.assert_allclose(analysis.compute(samples.astype(np.float32)), expected, atol=5e-4, rtol=0)


@pytest.mark.parametrize("kind", ["MFCC_E_D_A_T_Z", "PLP_0_D_N", "FBANK_E", "MELSPEC"])
@pytest.mark.parametrize(("length", "count"), [(0, 0), (408, 0), (409, 1), (569, 2)])
def test_short_digital_silence(kind, length, count):
    analysis = HtkAnalysis(kind)
    frames = analysis.compute(np.zeros(length, np.float32))
    assert (frames.shape, frames.dtype) == ((count, analysis.dimension), np.float32)
    assert np.isfinite(frames).all()


def test_options_without_effect_do_not_make_a_difference():
    assert {HtkAnalysis("MFCC_D_0_K", e_normalise=False, lpc_order=8, sample_period=625)} == {HtkAnalysis("MFCC_0_D")}
    assert HtkAnalysis("MFCC_E", e_normalise=False) != HtkAnalysis("MFCC_E")
