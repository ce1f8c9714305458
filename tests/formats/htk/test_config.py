import pytest

from asrmap.errors import InputError
from asrmap.formats.htk.config import read_analysis, write_config
from asrmap.signal.htk_features import HtkAnalysis

PLAIN = "TARGETKIND = MFCC_0_D\nTARGETRATE = 100000\nSOURCERATE = 625\n"


def read(folder, text, encoding="utf-8"):
    (folder / "config").write_bytes(text.encode(encoding))
    return read_analysis(folder / "config")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_people_type_it(tmp_path, encoding):
    (tmp_path / "base").write_text(PLAIN)
    lines = ['#include "base"', "", "# NUMCHANS = 1", "HParm: numchans=26 # more", 'TARGETKIND\t= "mfcc_d_e"']
    lines += ["UsePower = true", "HREC: NUMCEPS = 3", "TRACE = 0002"]
    assert read(tmp_path, "\r\n".join(lines), encoding) == HtkAnalysis("MFCC_E_D", num_chans=26, use_power=True)


@pytest.mark.parametrize(
    ("period", "rate", "shift"), [(907.02947845804988, 11025, 110), (227, 44100, 440), (800, 12500, 125)]
)
def test_rates_and_true_frame_times(tmp_path, period, rate, shift):
    analysis = read(tmp_path, PLAIN + f"SOURCERATE = {period}")
    assert (analysis.sample_rate, analysis.frame_period) == (rate, shift / rate)
    write_config(analysis, tmp_path / "again")
    assert read_analysis(tmp_path / "again") == analysis


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("PREEMCOEF = 0,97", "config:4: PREEMCOEF must be a number"),
        ("NUMCHANS = 2.5", "config:4: NUMCHANS must be a whole number"),
        ("USEPOWER = yes", "config:4: USEPOWER must be T or F"),
        ("NUMCHANS 26", "config:4: expected NAME = value"),
        ("V1COMPAT = T", "config:4: .*V1COMPAT"),
        ("TARGETKIND = LPC", "not LPC"),
        ("TARGETKIND = MFCC_Q", "not one of HTK's"),
        ("TARGETKIND = MFCC_N", "_N needs"),
        ("WINDOWSIZE = 25", "100 ns"),
        ("SOURCERATE = 16000", "625 for 16000 Hz"),
        ("NUMCHANS = 1000000000", "from 2 to 1000"),
        ('#include "config"', "over 15"),
    ],
)
def test_faults_are_named(tmp_path, line, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, PLAIN + line)
