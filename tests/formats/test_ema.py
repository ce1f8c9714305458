import numpy as np
import pytest

from asrmap.errors import AsrmapError, InputError
from asrmap.formats.ema import read_track
from asrmap.formats.ema.channels import EmaOptions
from asrmap.formats.ema.est import write_est
from asrmap.formats.ema.labels import read_phones
from asrmap.formats.ema.tables import write_tsv
from asrmap.formats.takes import Take, find_takes, paired
from asrmap.signal.articulation import Layout, Track, choose_layout

COUNTING = np.arange(1.0, 1121)


def saved(folder, content, name="take.ema"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def est(names, frames, order="01"):
    header = f"EST_File Track\nDataType binary\nNumFrames {len(frames)}\nByteOrder {order}\nNumChannels {len(names)}\n"
    header += "BreaksPresent true\n\n" + "".join(f"Channel_{n} {name} \n" for n, name in enumerate(names))
    return f"{header}EST_Header_End\n".encode() + np.array(frames, "<f4" if order == "01" else ">f4").tobytes()


@pytest.mark.parametrize("name", ["ag500.pos", "ag500.txt", "ag501.pos", "ag501.txt", "esttrack.bin", "esttrack.txt"])
def test_files_whose_values_count_up(shared, name):
    track = read_track(shared / "articulatory/synthetic" / name, EmaOptions(rate=200))
    sensors = 16 if "501" in name else 12
    np.testing.assert_array_equal(track.positions, COUNTING[: 70 * sensors].reshape(10, sensors, 7)[:, :, :3])
    np.testing.assert_allclose(np.diff(track.times), 0.004 if name == "ag501.pos" else 0.005, rtol=1e-4)
    assert (track.sensors[2], track.axes) == ("ch3", "xyz")


def test_one_carstens_sensor_as_a_matrix(shared):
    path = shared / "articulatory/synthetic/ag500ch03.csv"
    assert read_track(path, EmaOptions(rate=200)).positions[0].tolist() == [[15, 16, 17]]
    with pytest.raises(InputError, match="--ema-rate"):
        read_track(path)


def test_mocha_is_in_mm_and_its_ema_ends_before_its_audio(shared):
    take = find_takes(shared / "articulatory/mocha")["fsew0_001"]
    track = take.track(EmaOptions(), len(take.samples(16000)) / 16000)
    np.testing.assert_allclose(track.positions[0, track.sensors.index("tt")], [11.18862305, -12.82553711])
    layout = choose_layout([track])
    assert layout == Layout(("li", "ul", "ll", "tt", "tb", "td", "v"), "xy")
    sampled = layout.sample(track, np.arange(220) / 100, take.phones())
    assert sampled.measured.sum() == 194 and sampled.phones[[40, 55, 200]].tolist() == ["dh", "s", "sil"]
    with pytest.raises(InputError, match=r"ends at 1\.93 s and its audio at 4\.00 s"):
        take.track(EmaOptions(), 4.0)
    with pytest.raises(AsrmapError, match="--ema-unit"):
        choose_layout([read_track(take.ema, EmaOptions(unit="mm"))])


def test_mview_holds_audio_sensors_and_phones(shared):
    takes = list(find_takes(shared / "articulatory/hprc").values())
    samples = takes[0].samples(16000)
    assert len(samples) == pytest.approx(114881 * 16000 / 44100, abs=1) and samples.std() == pytest.approx(
        1600, rel=0.05
    )
    tracks = [read_track(take.ema) for take in takes]
    assert choose_layout(tracks, ["TT", "JAW"]) == Layout(("tt", "jaw"), "xz")
    np.testing.assert_allclose(tracks[0].positions[:, 0].mean(axis=0), [-48.7, -1.7, -5.3], atol=0.06)
    assert [phone.label for phone in takes[0].phones()[:3]] == ["sp", "DH", "AH0"]


def test_ndi_wave_with_its_empty_sensors(shared):
    track = read_track(shared / "articulatory/ndi/Example3.tsv")
    assert track.positions.shape == (100, 15, 3) and track.sensors[:2] == ("sensor1", "sensor3")
    np.testing.assert_allclose([track.times[0], *track.positions[0, 0]], [0.0193, 45.170494, 68.635109, -169.45357])
    assert np.isnan(track.positions[0, 1]).all()


@pytest.mark.parametrize("order", ["01", "10"])
def test_est_units_follow_the_corpus_and_breaks_are_dropouts(tmp_path, order):
    frames = [[0, 1, 1, 2, 3, 4, 5], [0.005, 0, 1, 2, 3, 4, 5]]
    mocha = read_track(saved(tmp_path, est(["ui_x", "bn_x", "****", "ui_y", "bn_y"], frames, order)))
    np.testing.assert_allclose(mocha.positions[0], [[0.01, 0.04], [0.02, 0.05]])
    names = ["T1_py", "T1_pz", "T1_oy", "upperlip_py", "upperlip_pz"]
    mngu0 = read_track(saved(tmp_path, est(names, frames, order)))
    assert (mngu0.sensors, mngu0.axes, mngu0.positions[0].tolist()) == (("t1", "upperlip"), "yz", [[10, 20], [40, 50]])
    assert np.isnan(mngu0.positions[1]).all()


@pytest.mark.parametrize(
    "text",
    [
        "time\ttt_x\ttt_y\n0\t1.5\t2\n0.01\t\t3\n",
        "\ufeffSession 4\r\n\r\nTime (s);TT X;TT Y;note\r\n0;1,5;2;hello\r\n;;;\r\n0,01;NA;3\r\n",
        '"TTy [cm]","TTx [cm]","time[ms]"\n"0.2","0.15",0\n0.3,,10\n',
        "time,tt_x,tt_y\nms,cm,mm\n0,0.15,2\n10,,3\n",
        "# t  tt_x  tt_y\n0  1.5  2\n0.01  nan  3\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    track = read_track(saved(tmp_path, text))
    assert (track.sensors, track.times.tolist()) == (("tt",), [0, 0.01])
    np.testing.assert_allclose(track.positions, [[[1.5, 2]], [[np.nan, 3]]])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", "time tt_x tt_y\n0 1 2\n0.01 1 two\n", r"a\.tsv:3: 'two' is not a number"),
        ("a.tsv", "time tt_x tt_y\n0 1 2\n0.01 1\n", r"a\.tsv:3: has 2 cells"),
        ("a.tsv", "time tt_x tt_y\n0 1 2\n0 1 2\n", "time of frame 2"),
        ("a.tsv", "time tt_x tt_y\n0 1 2\n10 1 2\n", "times are in seconds"),
        ("a.tsv", "time tt_x tt_y\nnan 1 2\n1 1 2\n", "frame 1 has no time"),
        ("a.tsv", "1 2\n3 4\n", "needs a header"),
        ("a.pos", bytes(500), "whole frames"),
        ("a.mat", b"MATLAB 5.0" + bytes(50), "MATLAB file that is cut off"),
        ("a.ema", est(["a_x", "a_y"], [[0, 1, 2, 3]] * 3)[:-4], "declares 3 frames"),
    ],
)
def test_bad_files(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read_track(saved(tmp_path, content, name))


@pytest.mark.parametrize("write", [write_est, write_tsv])
def test_written_tracks_are_read_back(tmp_path, write):
    track = Track(np.arange(5) / 100, ("ui", "bn"), "xz", np.random.default_rng(0).normal(0, 9, (5, 2, 2)))
    write(tmp_path / "track", track)
    again = read_track(tmp_path / "track")
    assert (again.sensors, again.axes) == (track.sensors, track.axes)
    np.testing.assert_allclose(again.positions, track.positions, atol=1e-4)


def test_short_dropouts_are_bridged_and_long_ones_marked():
    times = np.arange(200) / 200
    positions = np.column_stack([times, 2 * times])[:, None] * 10
    positions[20:24] = positions[100:140] = np.nan
    sampled = Layout(("tt",), "xy").sample(Track(times, ("tt",), "xy", positions), np.arange(100) / 100)
    assert np.flatnonzero(~sampled.measured).tolist() == list(range(50, 71))
    np.testing.assert_allclose(sampled.positions[11], [1.1, 2.2])


@pytest.mark.parametrize(
    "text",
    ["0 0.25 sil\r\n0.25 0.5 k\r\n", "0 2500000 sil\n2500000 5000000 k -3\n", "nfields 1\n#\n0.25 26 sil\n0.5 26 k\n"],
)
def test_label_files(tmp_path, text):
    assert read_phones(saved(tmp_path, text, "a.lab")) == [("sil", 0, 0.25), ("k", 0.25, 0.5)]


def test_takes_are_found_in_subfolders_and_paired_without_the_speakers_names(tmp_path):
    for name in ("f/wav/fsew0_001.WAV", "f/ema/fsew0_001.ema", "f/._x.wav", "m/msak0_001.wav", "m/msak0_002.wav"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    first, second = find_takes(tmp_path / "f"), find_takes(tmp_path / "m")
    assert first == {"fsew0_001": Take(tmp_path / "f/wav/fsew0_001.WAV", tmp_path / "f/ema/fsew0_001.ema")}
    assert paired(first, second, both_ways=False) == {"fsew0_001": "msak0_001"}
    with pytest.raises(AsrmapError, match=r"unpaired files.*msak0_002\.wav"):
        paired(first, second)
