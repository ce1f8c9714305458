import numpy as np
import pytest
import soundfile

from asrmap.errors import InputError
from asrmap.formats import audio
from asrmap.formats.audio import read_audio, write_audio


def tone(rate, seconds=0.5):
    return 0.25 * np.sin(2 * np.pi * 440 * np.arange(int(rate * seconds)) / rate)


@pytest.mark.parametrize(
    ("name", "kind", "subtype", "rate", "error"),
    [
        ("a.wav", "WAV", "PCM_16", 16000, 1),
        ("á b.wav", "WAVEX", "PCM_24", 44100, 1),
        ("a.wav", "WAV", "FLOAT", 48000, 1),
        ("a.wav", "WAV", "ULAW", 8000, 150),
        ("a.flac", "FLAC", "PCM_24", 22050, 1),
        ("a.sph", "NIST", "PCM_16", 8000, 1),
        ("timit.WAV", "NIST", "PCM_16", 16000, 1),
        ("a.ogg", "OGG", "VORBIS", 32000, 300),
        ("a.opus", "OGG", "OPUS", 48000, 300),
        ("a.mp3", "MP3", "MPEG_LAYER_III", 44100, 300),
    ],
)
@pytest.mark.parametrize("channels", [1, 2])
def test_any_format_gives_the_same_samples(name, kind, subtype, rate, error, channels, tmp_path):
    soundfile.write(
        tmp_path / name, np.outer(tone(rate), [1] if channels == 1 else [0.5, 1.5]), rate, subtype, format=kind
    )
    samples, found = read_audio(tmp_path / name, 16000)
    assert (found, samples.dtype, len(samples)) == (16000, np.float32, 8000)
    assert np.std((samples - 32768 * tone(16000))[500:-500]) < error
    assert read_audio(tmp_path / name)[1] == rate


def test_blocks_leave_no_seams(tmp_path, monkeypatch):
    soundfile.write(tmp_path / "a.wav", tone(44100), 44100)
    whole, _ = read_audio(tmp_path / "a.wav", 16000)
    monkeypatch.setattr(audio, "_BLOCK", 1000)
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav", 16000)[0], whole, atol=0.02)


def test_writing_rounds_and_clips(tmp_path):
    write_audio(tmp_path / "a.wav", np.array([0.6, -3, 40000, -40000]), 8000)
    assert read_audio(tmp_path / "a.wav")[0].tolist() == [1, -3, 32767, -32768]


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF, 0x7FFFF000])
def test_a_wav_that_was_streamed_has_no_true_size(size, tmp_path):
    soundfile.write(path := tmp_path / "a.wav", tone(16000), 16000)
    data, field = path.read_bytes(), size.to_bytes(4, "little")
    path.write_bytes(data[:4] + field + data[8:40] + field + data[44:])
    assert len(read_audio(path)[0]) == 8000


def test_unusable_files_are_named(tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.wav").write_text("not audio at all")
    soundfile.write(tmp_path / "none.wav", [], 16000)
    soundfile.write(tmp_path / "nan.wav", [0, np.nan], 16000, "FLOAT")
    soundfile.write(tmp_path / "slow.wav", [0.0, 0.0], 1)
    header = "NIST_1A\n   1024\nsample_rate -i 8000\nsample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n"
    (tmp_path / "shorten.wav").write_text(header.ljust(2000))
    messages = {"empty": "is empty", "text": "as audio", "none": "no samples", "nan": "NaN", "slow": "1 Hz"}
    for name, message in (messages | {"gone": "check the path", "shorten": "sph2pipe"}).items():
        with pytest.raises(InputError, match=f"{name}.wav: .*{message}"):
            read_audio(tmp_path / f"{name}.wav", 8000)


@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
def test_a_file_that_is_cut_off_is_an_error(name, tmp_path):
    soundfile.write(path := tmp_path / name, tone(16000, 2), 16000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=name):
        read_audio(path)
