"""Small stand-ins for the user's files that the manual's examples name."""

import json
import shutil
from pathlib import Path

import asrmap
from asrmap.commands.demo import DATA
from tests.commands.test_invert import record
from tests.conftest import missing


def link(target, *names):
    for name in map(Path, names):
        name.parent.mkdir(parents=True, exist_ok=True)
        name.symlink_to(Path(target).resolve())


def demo_corpus():
    """What every page starts with."""
    shutil.copytree(DATA, "data")
    shutil.move("data/lexicon.txt", "lexicon.txt")


def small_model(*names):
    asrmap.seed("lexicon.txt", "small", max_states=0, max_gaussians=300)
    link("small", *names)


def learners(shared, folder, count):
    """Some of the learners' recordings, with their lexicon in place of the demo's. Returns their ids."""
    lines = (shared / "learners/train/text").read_text().splitlines(keepends=True)[::9][:count]
    names = [line.split()[0] for line in lines]
    for name in names:
        link(shared / f"learners/train/audio/{name}.opus", f"{folder}/audio/{name}.opus")
    Path(folder, "text").write_text("".join(lines))
    shutil.copy(shared / "learners/lexicon.txt", "lexicon.txt")
    return names


def _corpora(fixture):
    fixture("kaldi")
    small_model("exp/mono")


def _fusion(_):
    small_model("exp/american", "exp/british")
    link("data/test", "data/british")
    link("lexicon.txt", "beep.txt", "cmudict.dict")


def _hmm_libraries(_):
    try:
        import pomegranate  # noqa: F401
    except ImportError:
        missing("needs pomegranate")
    small_model("exp/tri1")


def _htk(fixture):
    htk = fixture("shared") / "htk"
    small_model("exp/tri1")
    learners(htk.parent, "corpus", 3)
    link("lexicon.txt", "dict")
    link(htk / "p2fa-en-16k", "p2fa/model")
    link(htk / "p2fa-en-16k/config", "config")
    asrmap.features("p2fa/model", "corpus", "htk:features")
    link(min(Path("features").glob("*.htk")), "a.mfc")
    Path("aligned.mlf").write_text('#!MLF!#\n"*/a.rec"\n0 1000000 sil\n.\n')


def _inversion_and_conversion(fixture):
    for speaker in "bdl", "slt":
        for number, file in enumerate(sorted((fixture("shared") / "voices" / speaker).iterdir())[:5]):
            link(file, f"{speaker}{'_test' if number > 2 else ''}/{file.name}")
    for sentence in range(30):
        record(Path("fsew0"), sentence)
        stem = record(Path("msak0"), sentence, 1.3, 1.15)
    link(stem.with_suffix(".wav"), "speech.wav")


def _kaldi_and_mfa(fixture):
    small_model("exp/tri3")
    asrmap.convert_model("small", "english.zip", format="mfa")
    link("lexicon.txt", "english.dict")
    link(fixture("shared") / "htk/p2fa-en-16k", "htk-model")
    link(fixture("shared") / "htk/expected/align/p2fa-en-16k.dict", "dict")


def _scoring(fixture):
    shared = fixture("shared")
    learners(shared, "recordings", 3)
    rated = map(json.loads, (shared / "learners/scores.jsonl").read_text().splitlines())
    ratings = {line["id"]: line["total"] for line in rated}
    rows = "".join(f"{name}\t{ratings[name]}\n" for name in learners(shared, "data/learners", 35))
    Path("ratings.tsv").write_text(f"id\tscore\n{rows}")


# What a page needs besides. Each is given the function that gets a fixture by its name.
FURTHER = {
    "corpora.md": _corpora,
    "fusion.md": _fusion,
    "hmm-libraries.md": _hmm_libraries,
    "htk.md": _htk,
    "inversion-and-conversion.md": _inversion_and_conversion,
    "kaldi-and-mfa.md": _kaldi_and_mfa,
    "scoring.md": _scoring,
}
