import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from asrmap.errors import AsrmapError, InputError
from asrmap.formats.mfa import archive
from asrmap.formats.models import format_of, read_model, write_model
from asrmap.signal.front_end import FrontEnd
from asrmap.signal.kaldi_features import KaldiAnalysis
from asrmap.signal.kaldi_pitch import KaldiPitch
from tests.formats.kaldi.random_models import assert_same_model, random_model

ZIPS = ["mfa-mono-en/mono_model.zip", *(f"mfa-{n}-en/acoustic_g2p_output_model.zip" for n in ("2022", "g2pout"))]


@pytest.mark.parametrize("name", ZIPS)
@pytest.mark.parametrize("format", ["mfa", "kaldi"])
def test_real_models_round_trip(shared, tmp_path, name, format):
    model = read_model(shared / "kaldi" / name)
    assert format_of(model) == "mfa"
    has_lda = "mono" not in name  # their metadata claims deltas
    assert (model.front_end.splice, bool(model.unadapted)) == ((3, 3) if has_lda else (0, 0), has_lda)
    write_model(model, tmp_path, format)
    assert_same_model(model, read_model(tmp_path))
    assert (tmp_path / "graphemes.txt").exists() == (has_lda and format == "mfa")


def test_phones_without_a_table_are_numbered_as_mfa_does(shared, tmp_path):
    assert read_model(shared / "kaldi" / ZIPS[0]).units.symbols[1:17:5] == ("sil", "sp", "spn", "aa_B")
    for number, name in enumerate(ZIPS[1:]):
        zipfile.ZipFile(shared / "kaldi" / name).extractall(tmp_path / str(number))
        (table := next((tmp_path / str(number)).glob("*/phones.txt"))).unlink()
        assert read_model(table.parent).units == read_model(shared / "kaldi" / name).units


def test_the_oldest_metadata_and_python_tags(shared, tmp_path):
    zipfile.ZipFile(shared / "kaldi" / ZIPS[0]).extractall(tmp_path)
    model = read_model(tmp_path / "mono_model")
    meta = f"features: mfcc+deltas\nphones: {model.units.speech_phones}\nversion: 1.0.0\n"
    (tmp_path / "mono_model/meta.yaml").write_text(f"{meta}date: !!python/object/apply:os.mkdir [{tmp_path}/run]\n")
    assert_same_model(model, read_model(tmp_path / "mono_model"))
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("seed", range(6))
def test_random_models_round_trip_in_a_zip(tmp_path, seed):
    model = random_model(seed)
    write_model(model, tmp_path / "model", "mfa")
    archive.write_zip(tmp_path / "model", tmp_path / "model.zip")
    assert_same_model(model, read_model(tmp_path / "model.zip"))
    meta = json.loads((tmp_path / "model/meta.json").read_bytes())
    assert meta["phone_mapping"] == {"<eps>": 0, **model.units.numbers}
    assert meta["position_dependent_phones"] is model.units.positional


def test_pitch_and_a_narrow_splice(tmp_path):
    rng = np.random.default_rng(0)
    analysis = KaldiAnalysis(num_ceps=3, pitch=KaldiPitch(normalised=False))
    front_end = FrontEnd(analysis, "mean", splice=(2, 1), transform=rng.normal(size=(9, 25)))
    write_model(replace(random_model(1), front_end=front_end), tmp_path, "mfa")
    read, frames = read_model(tmp_path).front_end, rng.normal(size=(8, 6)).astype(np.float32)
    assert (read.analysis, read.splice) == (analysis, (3, 3))
    np.testing.assert_allclose(read.expand(frames), front_end.expand(frames), atol=1e-4)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"analysis": KaldiAnalysis(window_type="hamming")}, "window-type is hamming"),
        ({"analysis": KaldiAnalysis("plp")}, "kind is plp"),
        ({"analysis": KaldiAnalysis(sample_rate=8000)}, "sample rate is 8000"),
        ({"analysis": KaldiAnalysis(pitch=KaldiPitch())}, "normalised is True"),
        ({"analysis": None}, "does not say how"),
        ({"normalisation": "mean and variance"}, "variances"),
        ({"delta_order": 1}, "two orders of deltas"),
        ({"delta_order": 0, "splice": (4, 4), "transform": np.ones((9, 27))}, "splicing reaches 4"),
    ],
)
def test_features_that_mfa_cannot_compute_are_refused(tmp_path, changes, message):
    model = random_model(1)
    with pytest.raises(AsrmapError, match=message):
        write_model(replace(model, front_end=replace(model.front_end, **changes)), tmp_path, "mfa")


def test_faulty_zips(shared, tmp_path, monkeypatch):
    whole = (shared / "kaldi" / ZIPS[0]).read_bytes()
    for size in range(2, len(whole), 1500):
        (tmp_path / "cut.zip").write_bytes(whole[:size])
        with pytest.raises(InputError, match=r"cut\.zip: cannot be unpacked"):
            read_model(tmp_path / "cut.zip")
    with zipfile.ZipFile(tmp_path / "bad.zip", "w") as bad:
        bad.writestr("m/final.mdl", b"\0B<TransitionModel> ")
    with pytest.raises(InputError, match=r"bad\.zip/m/final\.mdl: the file is cut off"):
        read_model(tmp_path / "bad.zip")
    monkeypatch.setattr(archive, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="over the limit"):
        read_model(shared / "kaldi" / ZIPS[0])


def test_metadata_cut_off_anywhere_is_an_error(tmp_path):
    write_model(random_model(0), tmp_path, "mfa")
    whole = (tmp_path / "meta.json").read_bytes()
    for size in range(0, len(whole) - 2, 37):
        (tmp_path / "meta.json").write_bytes(whole[:size])
        with pytest.raises(InputError, match=r"meta\.json"):
            read_model(tmp_path)
