import numpy as np

from asrmap.conversion.posteriors import posterior_keys
from asrmap.formats.audio import read_audio
from asrmap.formats.models import read_model
from asrmap.gmm.neighbours import nearest


def test_frames_of_two_speakers_are_paired_with_the_same_part_of_a_sentence(shared):
    model, found = read_model(shared / "bootstrap/models/english-tri"), []
    for speaker in ("bdl", "slt"):
        recordings = [read_audio(shared / f"voices/{speaker}/arctic_a000{n}.flac")[0] for n in (1, 2, 3, 4)]
        keys = posterior_keys(model, recordings, [len(samples) // 80 for samples in recordings])
        assert [len(part) for part in keys] == [len(samples) // 80 for samples in recordings]
        places = np.concatenate([number + np.linspace(0, 1, len(part)) for number, part in enumerate(keys)])
        found.append((np.concatenate(keys), places))
    (ours, here), (theirs, there) = found
    assert np.mean(np.abs(there[nearest(ours, theirs)] - here) < 0.1) > 0.2  # by chance, 0.05
