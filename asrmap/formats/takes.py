"""Folders of recordings, in which the audio, EMA and labels of one take share a name."""

import logging
import os
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import soundfile

from asrmap.arrays import Floats
from asrmap.corpus.labels import Interval
from asrmap.errors import AsrmapError, InputError, some
from asrmap.formats.audio import AUDIO_SUFFIXES, read_audio
from asrmap.formats.ema import EMA_SUFFIXES, mview, read_track
from asrmap.formats.ema.channels import EmaOptions
from asrmap.formats.ema.labels import LABEL_SUFFIXES, read_phones
from asrmap.signal.articulation import Track

logger = logging.getLogger(__name__)

_SOUND_SUFFIXES = (*AUDIO_SUFFIXES, ".mat")
LENGTH_TOLERANCE = (0.5, 0.2)  # EMA and audio may differ by this many seconds, or by this share


@dataclass(frozen=True)
class Take:
    audio: Path
    ema: Path | None = None
    labels: Path | None = None

    def rate(self) -> int:
        if self.audio.suffix.lower() == ".mat":
            return mview.read_sound(self.audio)[1]
        try:
            return int(soundfile.info(bytes(self.audio)).samplerate)
        except soundfile.LibsndfileError:
            return read_audio(self.audio)[1]  # which says what is wrong

    def samples(self, rate: int) -> Floats:
        """Audio at a higher rate is resampled. That at a lower rate lacks part of the spectrum, and is refused."""
        if (own := self.rate()) < rate:
            raise InputError(self.audio, f"has a sample rate of {own} Hz, and the model needs {rate} Hz or more")
        if self.audio.suffix.lower() != ".mat":
            return read_audio(self.audio, rate)[0]
        import soxr

        return soxr.resample(*mview.read_sound(self.audio), rate)

    def track(self, options: EmaOptions, duration: float) -> Track:
        """The EMA, which must last about as long as the audio."""
        if self.ema is None:
            raise InputError(self.audio, f"has no EMA file of the same name ({' '.join(EMA_SUFFIXES)})")
        track = read_track(self.ema, options)
        if abs(track.times[-1] - duration) > max(LENGTH_TOLERANCE[0], LENGTH_TOLERANCE[1] * duration):
            problem = f"ends at {track.times[-1]:.2f} s and its audio at {duration:.2f} s"
            raise InputError(self.ema, f"{problem}; check that they belong together, and --ema-rate")
        return track

    def phones(self) -> list[Interval]:
        return read_phones(self.labels) if self.labels else []


def find_takes(path: str | Path, *, without: str | Path | None = None) -> dict[str, Take]:
    """The takes by name, of a folder at any depth (`wav/`, `ema/` and `lab/` may lie side by side) or of one file.

    `without` is a result folder, which is passed over if it lies inside.
    """
    path = Path(path)
    if not path.exists():
        raise InputError(path, "does not exist; give a folder of recordings")
    path = path.absolute()  # a cluster's workers have other working folders
    files = path.rglob("*") if path.is_dir() else (file for file in path.parent.iterdir() if file.stem == path.stem)
    if without is not None and path.resolve() in (inner := Path(without).resolve()).parents:
        files = (file for file in files if inner not in file.resolve().parents)
    groups: dict[str, dict[str, Path]] = {}
    for file in sorted(files):
        suffix, parts = file.suffix.lower(), file.relative_to(path).parts if path.is_dir() else ()
        if suffix in (*_SOUND_SUFFIXES, *EMA_SUFFIXES, *LABEL_SUFFIXES) and not any(p[0] == "." for p in parts):
            kinds = groups.setdefault(unicodedata.normalize("NFC", file.stem), {})
            if suffix in kinds and suffix != ".txt":
                raise InputError(file, f"has the same name as {kinds[suffix]}; give one speaker's folder")
            kinds[suffix] = file

    def first(kinds: dict[str, Path], suffixes: tuple[str, ...]) -> Path | None:
        return next((kinds[suffix] for suffix in suffixes if suffix in kinds), None)

    takes = {
        name: Take(audio if path.is_dir() else path, first(kinds, EMA_SUFFIXES), first(kinds, LABEL_SUFFIXES))
        for name, kinds in sorted(groups.items())
        if (audio := first(kinds, _SOUND_SUFFIXES))
    }
    if not takes:
        raise InputError(path, "holds no audio (WAV, FLAC, Ogg, MP3, SPHERE or MVIEW)")
    if mute := [name for name, kinds in groups.items() if name not in takes and kinds.keys() & {".ema", ".pos"}]:
        logger.warning("Passed over EMA that has no audio of the same name: %s", some(mute))
    return takes


def partners(first: Mapping[str, Take], second: Mapping[str, Take]) -> dict[str, str]:
    """The name in `second` of each take of `first` that has one.

    If no names agree, the speakers' own prefixes are passed over, so that `fsew0_001` goes with `msak0_001`.
    """
    if same := {name: name for name in first if name in second}:
        return same

    def by_sentence(takes: Mapping[str, Take]) -> dict[str, str]:
        shared = os.path.commonprefix(list(takes)).replace("-", "_")  # noqa: RUF071
        return {name[shared.find("_") + 1 :].casefold(): name for name in takes}

    ours, theirs = by_sentence(first), by_sentence(second)
    if pairs := {name: theirs[sentence] for sentence, name in ours.items() if sentence in theirs}:
        logger.info("Taking %s and %s to be the same sentence, and so on.", *min(pairs.items()))
    return pairs


def paired(first: Mapping[str, Take], second: Mapping[str, Take], *, both_ways: bool = True) -> dict[str, str]:
    """As `partners`, but a take without one is an error: in `second` too if `both_ways`."""
    pairs = partners(first, second)
    alone = [take.audio for name, take in first.items() if name not in pairs]
    alone += [second[name].audio for name in sorted(second.keys() - pairs.values()) if both_ways]
    if alone:
        raise AsrmapError(
            f"unpaired files, with no recording of the same name by the other speaker: {some(alone, 5)}; "
            "add their partners or remove them"
        )
    return pairs
