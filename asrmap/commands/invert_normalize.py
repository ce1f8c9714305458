"""`asrmap invert normalize`"""

from pathlib import Path

from asrmap.commands.invert_inputs import read_cepstra, read_spoken
from asrmap.commands.invert_train import TrainedInversion
from asrmap.commands.options import checked
from asrmap.commands.voice_inputs import Batch
from asrmap.conversion.mapping import check_options
from asrmap.errors import InputError
from asrmap.formats.ema.channels import EmaOptions, Unit
from asrmap.formats.mapping_models import read_inversion_model, write_inversion_model
from asrmap.formats.output import result_file
from asrmap.formats.takes import find_takes, paired
from asrmap.inversion.model import Normalisation, concatenated, unified
from asrmap.training.transcripts import MAX_FAILED


@checked
def normalize_inversion(
    model: str | Path,
    corpus: str | Path,
    speaker: str | Path,
    out: str | Path,
    *,
    method: Normalisation = "unification",
    ema_rate: float | None = None,
    ema_unit: Unit | None = None,
    seed: int = 0,
    max_failed: float = MAX_FAILED,
    force: bool = False,
) -> TrainedInversion:
    """Make a model take another speaker's speech. It then gives the movements of its own speaker imitating them.

    Example: asrmap invert normalize fsew0.inversion mocha/fsew0 mocha/msak0 msak0.inversion

    Args:
        model: A file from `invert train`.
        corpus: The model speaker's folder: audio of the other speaker's sentences and, for unification, the audio
            and EMA that the model was trained on.
        speaker: A folder of the other speaker's audio, paired with the corpus by file name. It needs no EMA.
        out: The model file to write.
        method: 'unification' is one mapping from the new voice to articulation. 'concatenation' converts the voice,
            and then inverts.
        ema_rate: The frames a second of EMA files that have no times.
        ema_unit: The unit of the EMA, in place of that of its format.
        seed: Of the first clustering.
        max_failed: The share of recordings that may be unusable.
        force: Replace an earlier model.
    """
    check_options(None, seed)
    batch, ema = Batch(max_failed), EmaOptions(ema_rate, ema_unit)
    with result_file(out, force=force) as file:
        reference, ours, theirs = read_inversion_model(Path(model)), find_takes(corpus), find_takes(speaker)
        if reference.normalisation:
            raise InputError(model, "is normalised already; give the model that `invert train` wrote")
        pairs, measured = paired(theirs, ours, both_ways=False), {name: take for name, take in ours.items() if take.ema}
        if method == "unification" and not measured:
            raise InputError(corpus, "holds no EMA, which unification needs; add it, or give --method concatenation")
        others = read_cepstra(theirs, reference.analysis, batch)
        own = read_cepstra({pairs[name]: ours[pairs[name]] for name in others}, reference.analysis, batch)
        kept = [name for name in others if pairs[name] in own]
        voices = [others[name] for name in kept], [own[pairs[name]] for name in kept]
        result = concatenated(reference, *voices, seed=seed)
        if method == "unification":
            spoken, _ = read_spoken(measured, reference.analysis, ema, batch, layout=reference.layout)
            result = unified(result, *voices, list(spoken.values()))
        write_inversion_model(file, result)
    return TrainedInversion(result, len(kept), batch)
