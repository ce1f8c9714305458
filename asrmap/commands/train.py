"""`asrmap train`"""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from asrmap.commands.adapt import Trained
from asrmap.commands.evaluation import HeldOut
from asrmap.commands.inputs import check_failures, check_share, lexicon_for, list_problems
from asrmap.commands.mapping_inputs import read_target
from asrmap.commands.model_outputs import format_for, model_directory
from asrmap.commands.options import checked
from asrmap.corpus.workers import parallel
from asrmap.errors import UsageError
from asrmap.formats.corpora import read_corpus
from asrmap.formats.front_ends import read_wanted_front_end
from asrmap.formats.lexicons import read_lexicon
from asrmap.formats.models import ModelFormat, format_of, read_model, write_model
from asrmap.signal.front_end import FrontEnd
from asrmap.signal.htk_features import HtkAnalysis
from asrmap.signal.kaldi_features import KaldiAnalysis
from asrmap.training.flat_start import flat_model
from asrmap.training.plan import Plan, train_model
from asrmap.training.retraining import PARAMETERS, parse_parameters
from asrmap.training.speech import Speech
from asrmap.training.transcripts import MAX_FAILED, transcripts_of, words_of


@checked
def train(
    corpus: str | Path,
    lexicon: str | Path,
    out: str | Path,
    *,
    seed_model: str | Path | None = None,
    context: Literal["mono", "tri"] | None = None,
    lda: bool = False,
    states: int | None = None,
    gaussians: int | None = None,
    iterations: int | None = None,
    update: str = ",".join(PARAMETERS),
    front_end: str | Path | None = None,
    dev: str | Path | None = None,
    format: ModelFormat | None = None,
    phone_table: str | Path | None = None,
    max_failed: float = MAX_FAILED,
    nj: int | None = None,
    force: bool = False,
) -> Trained:
    """Train a model by maximum likelihood. With only minutes of speech, `asrmap bootstrap` does far better.

    Example: asrmap train data/train lexicon.txt exp/tri --context tri --lda

    Args:
        corpus: A Kaldi data directory, or a folder of audio with transcripts.
        lexicon: A lexicon or a Kaldi lang directory.
        out: The folder to write, or a zip for MFA if the name ends in .zip.
        seed_model: Start from this model, and not from nothing. Its tying is kept unless --context is given.
        context: Monophones, which a flat start gives by default, or tied-state triphones.
        lda: Train the triphones on spliced frames, with LDA and MLLT.
        states: The most tied states. By default it follows the amount of speech.
        gaussians: How many to mix up to. By default it follows the amount of speech; a seed model keeps its own.
        iterations: Of each stage.
        update: What a seed model's retraining may change, with commas between.
        front_end: A model, mfcc.conf or HTK config with the features for a flat start. By default, MFCCs at 16 kHz.
        dev: A corpus of held-out speech, on which to report the fit before and after.
        format: The toolkit to write for. By default the seed model's, or Kaldi.
        phone_table: The IPA of the lexicon's phones, if they are not in a known alphabet.
        max_failed: The share of words that may be missing, and of utterances that may fail.
        nj: How many jobs to run at once. By default, one for each core.
        force: Replace an earlier result.
    """
    check_share(max_failed)
    plan = Plan(
        context or ("tri" if lda or states else None), lda, states, gaussians, iterations, parse_parameters(update)
    )
    if seed_model and front_end:
        raise UsageError("a seed model brings its own front end; leave out --front-end")
    if plan.parameters != set(PARAMETERS) and (plan.context or not seed_model):
        raise UsageError("--update is for retraining a --seed-model as it is tied; new states need every parameter")
    format = format_for(out, format)
    with model_directory(out, force=force, names=("final.mdl", "hmmdefs")) as folder, parallel(nj):
        utterances, seed = read_corpus(corpus), read_model(seed_model).speaker_independent if seed_model else None
        format = format or (format_of(seed) if seed else "kaldi")
        if seed:
            entries, units, features = lexicon_for(seed, read_lexicon(lexicon), phone_table), seed.units, seed.front_end
        else:
            target = read_target(
                lexicon, phone_table, positional=plan.context == "tri" and format != "htk", strict=False
            )
            entries, units, features = target.lexicon, target.units, _flat_front_end(front_end, format)
        transcripts = transcripts_of(words_of(utterances, entries), entries, units, max_failed)
        speech = Speech.load(utterances, transcripts, features)
        check_failures(speech.unreadable, utterances, max_failed)
        start = seed or replace(flat_model(units, target.topologies, features, speech), ipa=target.ipa)
        held_out = HeldOut.load(dev, start, entries, speech, max_failed) if dev else None

        model, speech = train_model(start, speech, plan, flat=seed is None)
        check_failures(speech.failures, utterances, max_failed)
        write_model(model, folder, format, lexicon=entries)
        list_problems(folder, utterances, speech.failures, transcripts.missing)
        comparison = held_out.compare(seed, model, "the seed model") if held_out else None
    return Trained(Path(out), format, model, speech.log_likelihood, comparison, speech.failures)


def _flat_front_end(spec: str | Path | None, format: ModelFormat) -> FrontEnd:
    if spec:
        front_end, whole = read_wanted_front_end(spec)
        return front_end if whole else replace(front_end, delta_order=2)
    if format == "htk":
        return FrontEnd(HtkAnalysis("MFCC_0_D_A_Z"))
    return FrontEnd(KaldiAnalysis(use_energy=False), "mean", delta_order=2)
