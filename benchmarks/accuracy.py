"""Word error rates of bootstrapped models, as Markdown tables and a plot.

    python benchmarks/accuracy.py DATA WORK [headline] [methods] [choices] [curve]

DATA is the shared data folder. `headline` is judged by Kaldi's decoder, through DATA/../tools/kaldi_wer.py, and the
rest by `asrmap recognize`. `curve` needs the data of egs/czech.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import mean

from matplotlib.figure import Figure

import asrmap

LANGUAGES = ("cs", "tr", "id", "eu")
MINUTES = (1, 3, 10, 30, 60)
CZECH = Path(__file__).resolve().parents[1] / "egs/czech"

Build = Callable[[Path, Path, Path], object]  # from a corpus and a lexicon to a model
Rows = dict[str, Build]


def bootstrapped(**options: object) -> Build:
    return partial(asrmap.bootstrap, force=True, **options)


def seeded(**options: object) -> Build:
    return lambda _, lexicon, out: asrmap.seed(lexicon, out, force=True, **options)


def then(first: Build, second: Callable[[Path, Path, Path, Path], object]) -> Build:
    def build(corpus: Path, lexicon: Path, out: Path) -> None:
        first(corpus, lexicon, out.with_name(f"{out.name}-first"))
        second(out.with_name(f"{out.name}-first"), corpus, lexicon, out)

    return build


def retrained(**options: object) -> Callable[[Path, Path, Path, Path], object]:
    return lambda seed, *paths: asrmap.train(*paths, seed_model=seed, force=True, **options)


def sources(data: Path, kind: str) -> list[Path]:
    return [data / f"bootstrap/models/{name}-{kind}" for name in ("english", "romance", "northern")]


def headline(data: Path, _: Path) -> Rows:
    mono = sources(data, "mono")
    return {
        "defaults": bootstrapped(),
        "`seed`: no audio": seeded(),
        "three `-mono` sources": bootstrapped(source=mono),
        "the same, `--criterion 1 --n-best 3 --no-adapt`": bootstrapped(source=mono, criterion="1", no_adapt=True),
    }


def methods(data: Path, _: Path) -> Rows:
    """The table of Huerta's slides. Each row changes one thing in the row before."""
    mono = sources(data, "mono")
    plain = partial(bootstrapped, no_adapt=True, no_normalise=True)
    soft = bootstrapped(source=mono, no_adapt=True)
    return {
        "English, phonology alone, 1-best": seeded(source=mono[:1], n_best=1),
        "English, phone level, criterion 1, 1-best": plain(source=mono[:1], level="phone", criterion="1", n_best=1),
        "state level": plain(source=mono[:1], criterion="1", n_best=1),
        "three sources": plain(source=mono, criterion="1", n_best=1),
        "3-best": plain(source=mono, criterion="1"),
        "criterion 2": plain(source=mono, criterion="2"),
        "criterion 3": plain(source=mono, criterion="3"),
        "soft criterion": plain(source=mono),
        "sources normalised first": soft,
        "then adapted (the defaults)": bootstrapped(source=mono),
        "instead, means retrained": then(soft, retrained(update="means")),
        "instead, fully retrained": then(soft, retrained()),
        "flat start (`asrmap train`)": partial(asrmap.train, force=True),
    }


def choices(data: Path, work: Path) -> Rows:
    (config := work / "other.conf").write_text("--num-mel-bins=30\n--num-ceps=16\n--low-freq=40\n")
    romance, foreign = data / "bootstrap/models/romance-mono", [data / "htk/p2fa-en-16k", data / "htk/sppas-spa"]
    return {
        "defaults": bootstrapped(),
        "`--no-normalise`": bootstrapped(no_normalise=True),
        "`--max-states 0` (monophones)": bootstrapped(max_states=0),
        "`--max-gaussians 5000`": bootstrapped(max_gaussians=5000),
        "`--max-gaussians 2000`": bootstrapped(max_gaussians=2000),
        "`--front-end` another mfcc.conf": bootstrapped(front_end=config),
        "`--format htk`, on HCopy's features": bootstrapped(format="htk"),
        "`builtin:multilingual-8k`": bootstrapped(source=["builtin:multilingual-8k"]),
        "three `-tri` sources": bootstrapped(source=sources(data, "tri")),
        "`pooled-lda`": bootstrapped(source=[data / "bootstrap/models/pooled-lda"]),
        "P2FA on its own PLP": bootstrapped(source=foreign[:1]),
        "P2FA crossed to Kaldi's MFCC and deltas": bootstrapped(source=foreign[:1], format="kaldi", front_end=romance),
        "`romance-mono`": bootstrapped(source=[romance]),
        "`romance-mono`, with P2FA and SPPAS Spanish crossed": bootstrapped(source=[romance, *foreign]),
    }


def our_rate(model: Path, lexicon: Path, test: Path) -> float:
    return asrmap.recognize(model, test, lexicon, model.with_name(f"{model.name}-heard"), force=True).errors.rate


def kaldi_rate(judge: Path, model: Path, lexicon: Path, test: Path) -> float:
    return float(subprocess.check_output([sys.executable, judge, model, lexicon, test], stderr=subprocess.DEVNULL))


def table(rows: Rows, rate: Callable[[Path, Path, Path], float], data: Path, work: Path) -> Iterator[str]:
    def measure(number: int, build: Build, language: str) -> float:
        folder, out = data / "bootstrap/targets" / language, work / f"{number}-{language}"
        with asrmap.parallel(1):
            build(folder / "train", folder / "lexicon.txt", out)
            return rate(out, folder / "lexicon.txt", folder / "test")

    yield f"| route | {' | '.join(LANGUAGES)} | mean |\n" + "|---" * (len(LANGUAGES) + 2) + "|"
    with ThreadPoolExecutor(2) as pool:
        for number, (name, build) in enumerate(rows.items()):
            rates = list(pool.map(partial(measure, number, build), LANGUAGES))
            yield f"| {name} | {' | '.join(f'{value:.1f}' for value in [*rates, mean(rates)])} |"


def curve(work: Path) -> Iterator[str]:
    lexicon, test = CZECH / "data/lexicon.txt", CZECH / "data/test"
    routes: Rows = {
        "bootstrap": bootstrapped(),
        "flat start, monophones": partial(asrmap.train, force=True),
        "flat start, LDA triphones": partial(asrmap.train, lda=True, force=True),
    }
    rates: dict[str, dict[int, float]] = {name: {} for name in routes}
    yield f"| minutes | {' | '.join(routes)} |\n" + "|---" * (len(routes) + 1) + "|"
    for minutes in (0, *MINUTES):
        corpus = work / f"train_{minutes}"
        if minutes and not corpus.exists():
            subprocess.run([CZECH / "local/subset.sh", CZECH / "data/train", str(minutes), corpus], check=True)
        for name, build in routes.items() if minutes else [("bootstrap", seeded())]:
            build(corpus, lexicon, work / "czech")
            rates[name][minutes] = our_rate(work / "czech", lexicon, test)
        cells = (f"{found[minutes]:.1f}" if minutes in found else "" for found in rates.values())
        yield f"| {minutes} | {' | '.join(cells)} |"

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for (name, found), marker in zip(rates.items(), "os^", strict=True):
        axes.plot(list(found), list(found.values()), marker=marker, label=name)
    axes.set_xscale("symlog", linthresh=1, linscale=0.5)
    axes.set_xticks((0, *MINUTES), map(str, (0, *MINUTES)))
    axes.set(xlabel="minutes of transcribed Czech", ylabel="word error rate (%)", xlim=(-0.2, 75), ylim=(0, None))
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    figure.savefig(work / "minutes.png", dpi=110)


def main() -> None:
    tables = {"headline": headline, "methods": methods, "choices": choices}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="*", default=[*tables, "curve"])
    options = parser.parse_args()
    data = options.data.resolve()
    for part in options.parts:
        if part not in (*tables, "curve"):
            parser.error(f"no part is called {part}")
        (work := options.work.resolve() / part).mkdir(parents=True, exist_ok=True)
        rate = partial(kaldi_rate, data.parent / "tools/kaldi_wer.py") if part == "headline" else our_rate
        print(f"\n## {part}\n")
        for line in curve(work) if part == "curve" else table(tables[part](data, work), rate, data, work):
            print(line, flush=True)


if __name__ == "__main__":
    main()
