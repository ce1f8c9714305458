"""The commands that have no peer, each timed once on ordinary input, to find the slowest."""

from collections.abc import Iterator

from speed_data import Bench, rows, write_rows
from speed_timing import Line

# A name, the call, and a file that must be left or words that must be printed. Later calls use what earlier ones wrote.
CALLS = [
    ("demo", "demo c/demo", "c/demo/final.mdl"),
    ("bootstrap, 3 minutes", "bootstrap {cs} c/boot", "c/boot/final.mdl"),
    ("bootstrap --format htk", "bootstrap {cs} c/htk --format htk", "c/htk/hmmdefs"),
    ("bootstrap --dev", "bootstrap {cs} c/dev --dev {targets}/cs/test", "word error rate"),
    ("bootstrap, {minutes} minutes", "bootstrap {long} lexicon.txt c/ample", "c/ample/final.mdl"),
    ("seed", "seed {targets}/cs/lexicon.txt c/seed", "c/seed/final.mdl"),
    ("confusion", "confusion {cs} c/confusion", "c/confusion/confusion.npz"),
    ("map", "map c/confusion c/mapping.tsv", "c/mapping.tsv"),
    ("assemble", "assemble c/mapping.tsv {targets}/cs/lexicon.txt c/assembled", "c/assembled/final.mdl"),
    ("adapt, {minutes} minutes", "adapt model {long} lexicon.txt c/adapted", "c/adapted/final.mdl"),
    ("train --lda, {minutes} minutes", "train {long} lexicon.txt c/lda --lda", "c/lda/final.mat"),
    ("align --fmllr, {minutes} minutes", "align model {long} lexicon.txt c/fmllr --fmllr", "c/fmllr/words.ctm"),
    ("align with P2FA and CMUdict", "align {p2fa} {data}/accents/us/train {cmudict} c/p2fa", "c/p2fa/words.ctm"),
    ("recognize in all of CMUdict", "recognize builtin:english {data}/accents/us/test {cmudict} c/cmu", "c/cmu/text"),
    ("features, {minutes} minutes", "features model {long} ark:c/feats.ark", "c/feats.ark"),
    ("fuse", "fuse builtin:english {models}/english-tri {english} c/fused --base-lexicon {cmudict}", "c/fused/tree"),
    ("score", "score builtin:english {learners}/test {learners}/lexicon.txt c/scores", "c/scores/scores.jsonl"),
    (
        "calibrate",
        "calibrate builtin:english {learners}/train {learners}/lexicon.txt {learners}/scores.jsonl c/calibration",
        "c/calibration",
    ),
    ("model info, 20,000 Gaussians", "model info c/boot", "states"),
    ("model info, HTK triphones", "model info c/htk", "states"),
    ("model convert to HTK", "model convert model c/to-htk --format htk --lexicon lexicon.txt", "c/to-htk/hmmdefs"),
    ("model convert to MFA", "model convert c/boot c/boot.zip --format mfa", "c/boot.zip"),
    ("model convert from HTK", "model convert c/htk c/from-htk --format kaldi", "c/from-htk/final.mdl"),
    ("model distance", "model distance c/boot c/seed --out c/distances", "c/distances/distances.png"),
    ("lexicon convert, CMUdict", "lexicon convert {cmudict} c/ipa.txt --phone-set ipa", "c/ipa.txt"),
    ("lexicon check, CMUdict", "lexicon check {cmudict} --model builtin:english", "words"),
    ("lexicon merge, MFA's US and UK English", "lexicon merge {mfa} c/both.txt", "c/both.txt"),
    ("lexicon diff, the same", "lexicon diff {mfa} c/diff", "c/diff"),
    ("lexicon remap, CMUdict", "lexicon remap {cmudict} c/phones.txt c/remapped.txt", "c/remapped.txt"),
    ("lexicon spell", "lexicon spell {long} c/letters.txt c/spelt.txt", "c/spelt.txt"),
    ("voice train, 40 sentences", "voice train c/bdl c/slt c/voice", "c/voice"),
    ("voice convert, 10 sentences", "voice convert c/voice c/bdl-test c/converted", "c/converted/arctic_a0050.wav"),
    ("voice evaluate, the same", "voice evaluate c/converted c/slt-test", "dB"),
]
EMA_CALLS = [
    ("invert train", "invert train {ema}/male c/inversion", "c/inversion"),
    ("invert normalize", "invert normalize c/inversion {ema}/male {ema}/female c/female", "c/female"),
    ("invert run", "invert run c/female {ema}/female c/tracks", "c/tracks"),
    ("invert evaluate", "invert evaluate {ema}/male c/judged", "mm"),
]


def commands(bench: Bench) -> Iterator[Line]:
    data, long = bench.shared(".."), bench.speech(bench.long)
    places = {
        "data": data, "long": long, "minutes": f"{bench.long:g}", "ema": bench.ema, "learners": f"{data}/learners",
        "models": bench.shared("models"), "targets": bench.shared("targets"), "p2fa": f"{data}/htk/p2fa-en-16k",
        "cs": f"{bench.shared('targets/cs/train')} {bench.shared('targets/cs/lexicon.txt')}",
        "english": f"{bench.shared('donors/en')} {bench.shared('donors/en/lexicon.txt')}",
        "cmudict": f"{data}/lexicons/cmudict-dict/cmudict.dict.gz",
        "mfa": f"{data}/lexicons/mfa/english_{{us,uk}}_mfa.dict.gz",
    }  # fmt: skip
    bench.shell("rm -rf c; mkdir -p c/{bdl,slt}{,-test}; echo 'ER0 AH0 R' > c/phones.txt")
    for name in "bdl", "slt":
        files = f"{data}/voices/{name}/arctic_a00"
        bench.shell(f"cp {files}{{01..40}}.flac c/{name}; cp {files}{{41..50}}.flac c/{name}-test")
    letters = {letter for _, *words in rows(bench.work / long / "text") for word in words for letter in word}
    write_rows(bench.work / "c/letters.txt", ((letter, "a") for letter in sorted(letters)))
    for name, call, expected in CALLS + (EMA_CALLS if bench.ema else []):
        ours = bench.shell(f"XDG_CACHE_HOME=$PWD/c/cache asrmap {call.format(**places)}", cores=2)
        done = (bench.work / expected).exists() if expected.startswith("c/") else expected in ours.answer
        yield Line(name.format(**places), None, ours, done, expected)


ROWS = {"commands": commands}
