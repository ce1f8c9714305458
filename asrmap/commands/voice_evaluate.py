"""`asrmap voice evaluate`"""

import json as json_module
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from asrmap.commands.options import checked
from asrmap.commands.voice_inputs import Batch, common_rate
from asrmap.conversion.measures import distortion, speaker_distance, variance_ratio
from asrmap.conversion.voice import Pitch
from asrmap.errors import InputError, UsageError, some
from asrmap.formats.audio import write_audio
from asrmap.formats.kaldi.data import read_keyed
from asrmap.formats.takes import Take, find_takes, partners
from asrmap.formats.text import read_bytes
from asrmap.signal.vocoder import Speech
from asrmap.training.transcripts import MAX_FAILED


def _measure(line: str) -> Any:
    return field(default=None, metadata={"line": line})


@dataclass
class VoiceMeasures:
    """A measure is None if what it needs was not given."""

    recordings: int = _measure("Recordings: {}")
    paired: int = _measure("Of sentences that the target has too: {}")
    distortion: float | None = _measure("Mel-cepstral distortion: {:.2f} dB")
    unconverted_distortion: float | None = _measure("Mel-cepstral distortion of the source: {:.2f} dB")
    variance_ratio: float = _measure("Variance ratio: {:.2f}")
    pitch_difference: float = _measure("Mean F0 against the target's: {:+.1f} semitones")
    target_distance: float | None = _measure("Distance to the target (stand-in for identity): {:.2f} dB")
    source_distance: float | None = _measure("Distance to the source (stand-in for identity): {:.2f} dB")
    phone_accuracy: float | None = _measure("Phone recognition accuracy (stand-in for intelligibility): {:.1f} %")
    pronunciation: float | None = _measure("Pronunciation score (stand-in for accent ratings): {:.2f}")
    as_json: bool = False

    def __str__(self) -> str:
        lines, values = {item.name: item.metadata["line"] for item in fields(self) if item.metadata}, asdict(self)
        if self.as_json:
            return json_module.dumps({name: values[name] for name in lines})
        return "\n".join(line.format(values[name]) for name, line in lines.items() if values[name] is not None)


@checked
def evaluate_voice(
    converted: str | Path,
    target: str | Path,
    *,
    source: str | Path | None = None,
    text: str | Path | None = None,
    lexicon: str | Path | None = None,
    model: str | Path = "builtin:english",
    json: bool = False,
    max_failed: float = MAX_FAILED,
    nj: int | None = None,
) -> VoiceMeasures:
    """Measure converted speech against the target speaker's own. The stand-ins do not replace listening tests.

    Example: asrmap voice evaluate converted arctic/slt_test --source arctic/bdl_test

    Args:
        converted: The folder of converted recordings.
        target: Recordings of the target that the model was not trained on. The distortion is measured on those that
            have the name of a converted one.
        source: Recordings of the source, for the distance to that speaker and the distortion before conversion.
        text: Lines of a recording's name and its words, for recognition accuracy and pronunciation score.
        lexicon: The pronunciations of those words.
        model: The acoustic model that recognises and scores.
        json: Print one JSON object.
        max_failed: The share of recordings that may be unusable, and of words that may be missing.
        nj: How many jobs to run at once. By default, one for each core.
    """
    if (text is None) != (lexicon is None):
        raise UsageError("--text and --lexicon go together")
    batch, ours, theirs = Batch(max_failed), find_takes(converted), find_takes(target)
    originals = find_takes(source) if source else {}
    rate, result = common_rate(ours, theirs, originals, resample=True), VoiceMeasures(as_json=json)
    transcripts = _transcripts(Path(text), ours) if text else {}
    made = batch.analyse(ours, rate, nj)
    wanted = _named_as(ours, theirs, batch.analyse(theirs, rate, nj))
    shared = [name for name in made if name in wanted]
    result.recordings, result.paired = len(made), len(shared)
    result.distortion = _distortion(made, wanted, shared)
    spoken = ([side[name].shape[side[name].speaking] for name in shared or side] for side in (made, wanted))
    result.variance_ratio = variance_ratio(*spoken)
    pitches = [Pitch.of(list(side.values())).hertz for side in (made, wanted)]
    result.pitch_difference = float(12 * np.log2(pitches[0] / pitches[1]))
    result.target_distance = speaker_distance(made, wanted)
    if originals:
        before = _named_as(ours, originals, batch.analyse(originals, rate, nj))
        result.source_distance = speaker_distance(made, before)
        result.unconverted_distortion = _distortion(before, wanted, [name for name in shared if name in before])
    if lexicon:
        said = [(ours[name], transcripts[name]) for name in made]
        result.phone_accuracy, result.pronunciation = _listen(model, said, rate, lexicon, max_failed, nj)
    return result


def _named_as(converted: Mapping[str, Take], takes: Mapping[str, Take], speech: dict[str, Speech]) -> dict[str, Speech]:
    """A speaker's speech, each sentence that was converted under the converted recording's name."""
    names = partners(takes, converted)
    return {names.get(name, name): value for name, value in speech.items()}


def _distortion(ours: dict[str, Speech], theirs: dict[str, Speech], names: list[str]) -> float | None:
    return distortion([ours[name] for name in names], [theirs[name] for name in names]) if names else None


def _transcripts(path: Path, takes: Mapping[str, Take]) -> dict[str, str]:
    read_bytes(path)  # for the error if it is not there
    lines = read_keyed(path)
    if lacking := [name for name in takes if name not in lines]:
        raise InputError(path, f"has no line for {some(lacking)}; a line is a recording's name and its words")
    return {name: line.value for name, line in lines.items()}


def _listen(
    model: str | Path, said: list[tuple[Take, str]], rate: int, lexicon: str | Path, max_failed: float, nj: int | None
) -> tuple[float | None, float]:
    """The accuracy of a phone loop, and the mean sentence score of `asrmap score`."""
    from asrmap.commands.recognize import recognize
    from asrmap.commands.score import score

    with TemporaryDirectory() as scratch:
        corpus = Path(scratch, "corpus")
        (speaker := corpus / "speaker").mkdir(parents=True)
        for take, words in said:
            write_audio(speaker / f"{take.audio.stem}.wav", take.samples(rate), rate)
            (speaker / f"{take.audio.stem}.lab").write_text(words, "utf-8")
        heard = recognize(model, corpus, lexicon, Path(scratch, "heard"), loop="phone", max_failed=max_failed, nj=nj)
        scored = score(model, corpus, lexicon, Path(scratch, "scores"), max_failed=max_failed, nj=nj)
    accuracy = 100 - heard.errors.rate if heard.errors else None
    return accuracy, float(np.mean([sentence.score for sentence in scored.sentences]))
