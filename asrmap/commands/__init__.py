"""One function for each command: read the inputs, call a method, write the result."""

from typing import NamedTuple


class Command(NamedTuple):
    """`asrmap <name>` calls `asrmap.<function>`, whose docstring is its help, and prints what it returns."""

    name: str
    file: str
    function: str
    summary: str

    @property
    def module(self) -> str:
        return f"asrmap.commands.{self.file}"


GROUPS = {
    "model": "Inspect, convert and compare models.",
    "lexicon": "Convert, check, merge, compare, remap and spell lexicons.",
    "voice": "Convert voices and accents.",
    "invert": "Estimate articulation from speech.",
}

COMMANDS = (
    Command("demo", "demo", "demo", "Run the main job on a small synthetic corpus."),
    Command("bootstrap", "bootstrap", "bootstrap", "Build a model for a new language from a few minutes of speech."),
    Command("seed", "seed", "seed", "Build a model from a lexicon alone."),
    Command("confusion", "confusion", "confusion", "Stage 1 of bootstrap: count which sources match which phones."),
    Command("map", "map", "map_phones", "Stage 2 of bootstrap: choose sources for each phone."),
    Command("assemble", "assemble", "assemble", "Stage 3 of bootstrap: build the model that a mapping describes."),
    Command("align", "align", "align", "Find the times of words and phones."),
    Command("recognize", "recognize", "recognize", "Recognise words or phones, and count the errors."),
    Command("adapt", "adapt", "adapt", "Adapt a model to a corpus."),
    Command("train", "train", "train", "Train a model, from a seed model or from nothing."),
    Command("fuse", "fuse", "fuse", "Fuse the models of two accents into one."),
    Command("score", "score", "score", "Score pronunciation, phone by phone."),
    Command("calibrate", "calibrate", "calibrate", "Fit pronunciation scores to human ratings."),
    Command("features", "features", "features", "Write the features that a model sees."),
    Command("check-features", "check_features", "check_features", "Check feats.scp against a configuration."),
    Command("model info", "model_info", "model_info", "Describe a model."),
    Command("model convert", "model_convert", "convert_model", "Write a model in another toolkit's format."),
    Command("model distance", "model_distance", "model_distance", "Measure how far two models' phones lie apart."),
    Command("lexicon convert", "lexicon_convert", "convert_lexicon", "Change a lexicon's format or phone set."),
    Command("lexicon check", "lexicon_check", "check_lexicon", "Find missing words and unknown phones."),
    Command("lexicon merge", "lexicon_merge", "merge_lexicons", "Join lexicons into one."),
    Command("lexicon diff", "lexicon_diff", "diff_lexicons", "List the systematic differences of two lexicons."),
    Command("lexicon remap", "lexicon_remap", "remap_lexicon", "Rewrite a lexicon's phones through a mapping."),
    Command("lexicon spell", "lexicon_spell", "spell_lexicon", "Make a lexicon from a table of letters to phones."),
    Command("voice train", "voice_train", "train_voice", "Learn to turn one speaker's voice into another's."),
    Command("voice convert", "voice_convert", "convert_voice", "Convert recordings with a voice model."),
    Command("voice evaluate", "voice_evaluate", "evaluate_voice", "Measure converted speech."),
    Command("invert train", "invert_train", "train_inversion", "Learn one speaker's articulation from their speech."),
    Command("invert normalize", "invert_normalize", "normalize_inversion", "Fit a model to another speaker's voice."),
    Command("invert run", "invert_run", "run_inversion", "Estimate the articulation of recordings."),
    Command("invert evaluate", "invert_evaluate", "evaluate_inversion", "Cross-validate inversion on a corpus."),
)
