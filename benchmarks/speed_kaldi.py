"""The rows whose peer is a pipeline of Kaldi's programs."""

import math
import re
from collections.abc import Iterator
from functools import partial

from speed_data import Bench, clips_of, rows, write_rows
from speed_timing import Line, Timing

import asrmap
from asrmap.training.recognition import MAX_ACTIVE, PHONE_SCALE, WORD_SCALE, ErrorCounts

SCALES = "--transition-scale=1 --acoustic-scale=0.1 --self-loop-scale=0.1"
BEAMS = (50, 70, 90, 110, 150)  # in log likelihood: Kaldi is timed with the first that reaches our error rate
EQUAL_RATE, EQUAL_TRAINED_RATE = 1.0, 3.0  # points; a held-out set of 400 words is good to about 2.5
# The schedule of steps/train_mono.sh.
ITERATIONS, GROWING = 40, 30
REALIGNED = {*range(1, 11), *range(12, 21, 2), *range(23, 39, 3)}


def mfcc(corpus: str) -> str:
    return f"compute-mfcc-feats --config=model/mfcc.conf scp:{corpus}/wav.scp ark,scp:$PWD/raw.ark,raw.scp"


def cmvn(corpus: str) -> str:
    return f"compute-cmvn-stats --spk2utt=ark:{corpus}/spk2utt scp:raw.scp ark:cmvn.ark"


def deltas(corpus: str) -> str:
    return f"apply-cmvn --utt2spk=ark:{corpus}/utt2spk ark:cmvn.ark scp:raw.scp ark:- | add-deltas ark:- ark:-"


def features(corpus: str) -> str:
    """A pipeline that prints the model's features."""
    return f"{mfcc(corpus)}; {cmvn(corpus)}; {deltas(corpus)}"


def alignment(bench: Bench, *, from_audio: bool) -> Iterator[Line]:
    for minutes in sorted({bench.short, bench.long}):
        corpus = bench.speech(minutes)
        text = bench.numbered_text(corpus, "model/lang")
        graphs = f"compile-train-graphs model/tree model/final.mdl model/lang/L.fst {text} ark:graphs.ark"
        align = f"gmm-align-compiled {SCALES} --beam=10 --retry-beam=40 model/final.mdl ark:graphs.ark"
        if from_audio:
            theirs = bench.shell(f"{graphs}; {features(corpus)} | {align} ark:- 'ark:|gzip > ali.gz'")
        else:  # Kaldi is given finished features, and asrmap the raw ones of a feats.scp
            bench.shell(f"{features(corpus)} > feats.ark; mkdir -p stored; cp {corpus}/{{text,utt2spk}} stored")
            bench.shell("cp raw.scp stored/feats.scp")
            theirs, corpus = bench.shell(f"{graphs}; {align} ark:feats.ark 'ark:|gzip > ali.gz'"), "stored"
        ours = bench.asrmap("align", f"--ali model {corpus} lexicon.txt", "aligned")
        found, expected = _frame_phones(bench, "aligned/ali.1.gz"), _frame_phones(bench, "ali.gz")
        same = sum(a == b for key, phones in expected.items() for a, b in zip(phones, found.get(key, ()), strict=False))
        share = same / sum(map(len, expected.values()))
        job = f"{'audio' if from_audio else 'features'} to alignments"
        yield Line(job, minutes, ours, share > 0.97, f"{share:.1%} of frames", "gmm-align-compiled", theirs)


def _frame_phones(bench: Bench, file: str) -> dict[str, list[str]]:
    bench.shell(f"ali-to-phones --per-frame model/final.mdl 'ark:gunzip -c {file}|' ark,t:phones.txt")
    return {key: phones for key, *phones in rows(bench.work / "phones.txt")}


def recognition(bench: Bench, loop: str) -> Iterator[Line]:
    scale = WORD_SCALE if loop == "word" else PHONE_SCALE
    names, beams = _loop_graph(bench, loop, scale), BEAMS
    first = {word: phones for word, *phones in reversed(rows(bench.work / "lexicon.txt"))}

    def error_rate(corpus: str, heard: dict[str, list[str]]) -> float:
        texts = {key: words for key, *words in rows(bench.work / corpus / "text")}
        if loop == "phone":
            texts = {key: [phone for word in words for phone in first[word]] for key, words in texts.items()}
        return ErrorCounts.of((said, heard.get(key, [])) for key, said in texts.items()).rate

    for minutes in sorted({bench.short, bench.slow}):
        corpus = bench.speech(minutes)
        ours = bench.asrmap(
            "recognize", f"--loop {loop} --grammar-scale {scale} model {corpus} lexicon.txt", "recognised"
        )
        our_rate = error_rate(corpus, {key: heard for key, *heard in rows(bench.work / "recognised/text")})
        for beam in beams:
            options = f"--acoustic-scale={1 / scale} --beam={beam / scale} --max-active={MAX_ACTIVE}"
            decode = f"gmm-decode-faster {options} model/final.mdl {loop}.fst ark:- ark,t:heard.txt"
            theirs = bench.shell(f"{features(corpus)} | {decode}")
            numbers = rows(bench.work / "heard.txt")
            their_rate = error_rate(corpus, {key: [names[n] for n in heard if n in names] for key, *heard in numbers})
            if their_rate <= our_rate + EQUAL_RATE:
                break
        beams = beams[beams.index(beam) :]
        answers = f"error rate {our_rate:.1f} against {their_rate:.1f} at beam {beam / scale:g}"
        yield Line(
            f"{loop} loop", minutes, ours, our_rate <= their_rate + EQUAL_RATE, answers, "gmm-decode-faster", theirs
        )


def _loop_graph(bench: Bench, loop: str, scale: float) -> dict[str, str]:
    """Compile Kaldi's graph, which is not timed, and return the names of its outputs."""
    lang = f"{bench.model}/lang"
    if loop == "word":
        spoken = {entry[0] for entry in rows(bench.work / "lexicon.txt")}
        names = {number: word for word, number in rows(bench.work / lang / "words.txt") if word in spoken}
        labels, lexicon = list(names), f"{lang}/L_disambig.fst"
    else:
        units = asrmap.read_model(bench.work / "model").units
        names = {str(units.find(phone)): phone for phone in units.speech_phones}
        labels, lexicon = [*names, str(units.find("sil"))], "phone-L.fst"
        write_rows(bench.work / "L.txt", [*((0, 0, label, label) for label in labels), [0]])
        bench.shell(f"fstcompile L.txt | fstarcsort --sort_type=olabel > {lexicon}")
    if not (bench.work / f"{loop}.fst").exists():
        write_rows(bench.work / "G.txt", [*((0, 0, label, label, math.log(len(labels))) for label in labels), [0]])
        options = f"--read-disambig-syms={lang}/phones/disambig.int --transition-scale=1 --self-loop-scale={1 / scale}"
        bench.shell(f"fstcompile G.txt > G.fst; compile-graph {options} model/tree model/final.mdl {lexicon} G.fst new")
        bench.shell(f"mv new {loop}.fst")
    return names


def flat_start(bench: Bench, corpus: str, lang: str, gaussians: int) -> Timing:
    """Train monophones in the folder `flat`, from the audio. Features are stored once, in Kaldi's favour."""
    bench.shell(f"rm -rf flat; mkdir flat; cp {lang}/phones.txt {bench.model}/mfcc.conf flat")
    first = 5 * 2 + 3 * (len(rows(bench.work / lang / "phones/sets.int")) - 2)  # one Gaussian in each state
    model, feats, text = "flat/final.mdl", "ark:feats.ark", bench.numbered_text(corpus, lang)
    steps = [
        f"{features(corpus)} > feats.ark",
        f"gmm-init-mono --shared-phones={lang}/phones/sets.int '--train-feats=ark:subset-feats --n=10 {feats} ark:-|'"
        f" {lang}/topo 39 {model} flat/tree",
        f"compile-train-graphs flat/tree {model} {lang}/L.fst {text} ark:graphs.ark",
        f"align-equal-compiled ark:graphs.ark {feats} ark:ali.ark",
    ]
    for iteration in range(ITERATIONS):
        if iteration in REALIGNED:
            beams = f"--beam={6 if iteration == 1 else 10} --retry-beam=40"
            steps.append(f"gmm-align-compiled {SCALES} {beams} {model} ark:graphs.ark {feats} ark:ali.ark")
        size = first + max(0, gaussians - first) * min(iteration, GROWING) // GROWING
        rare = "" if iteration else "--min-gaussian-occupancy=3"
        steps.append(f"gmm-acc-stats-ali {model} {feats} ark:ali.ark flat/acc")
        steps.append(f"gmm-est {rare} --mix-up={size} --power=0.25 {model} flat/acc {model}")
    return bench.shell("\n".join(steps))


def _trained(bench: Bench, job: str, minutes: float, ours: Timing, theirs: Timing, test: str) -> Line:
    """Both models are judged by one decoder, on `test`: speakers that neither has heard, and a lexicon."""
    printed = (bench.shell(f"asrmap recognize {model} {test} judged --force", 2).answer for model in ("ours", "flat"))
    our_rate, their_rate = (float(re.findall(r"rate: ([\d.]+)", text)[0]) for text in printed)
    answers = f"held-out WER {our_rate:.1f} against {their_rate:.1f}"
    return Line(job, minutes, ours, our_rate <= their_rate + EQUAL_TRAINED_RATE, answers, "Kaldi's flat start", theirs)


def training(bench: Bench) -> Iterator[Line]:
    test = bench.held_out()
    words = {word for _, *said in rows(bench.work / test / "text") for word in said}
    write_rows(bench.work / test / "lexicon.txt", (row for row in rows(bench.work / "lexicon.txt") if row[0] in words))
    for minutes, gaussians in {bench.short: 400, bench.slow: 1000}.items():
        corpus = bench.speech(minutes)
        ours = bench.asrmap("train", f"--gaussians {gaussians} {corpus} lexicon.txt", "ours")
        theirs = flat_start(bench, corpus, "ours/lang", gaussians)
        yield _trained(bench, "monophone training", minutes, ours, theirs, f"{test} {test}/lexicon.txt")


def bootstrap(bench: Bench) -> Iterator[Line]:
    train, test = (bench.corpus(f"cs-{part}", clips_of(bench.data / "targets/cs" / part)) for part in ("train", "test"))
    sources = " ".join(f"--source {bench.shared(f'models/{name}-mono')}" for name in ("english", "romance", "northern"))
    lexicon = bench.shared("targets/cs/lexicon.txt")
    ours = bench.asrmap("bootstrap", f"{sources} {train} {lexicon}", "ours")
    theirs = flat_start(bench, train, "ours/lang", 300)
    yield _trained(bench, "bootstrap from three -mono sources", 3, ours, theirs, f"{test} {lexicon}")


ROWS = {
    "align-audio": partial(alignment, from_audio=True),
    "align-features": partial(alignment, from_audio=False),
    "phone-loop": partial(recognition, loop="phone"),
    "word-loop": partial(recognition, loop="word"),
    "train": training,
    "bootstrap": bootstrap,
}
