"""Files as people have them, through whole commands. The speech is the demo's, which is synthetic."""

import csv
import re
import shutil
import unicodedata
import zipfile

import numpy as np
import pytest
import soundfile
import soxr
from praatio import textgrid

import asrmap
from asrmap.commands.demo import DATA
from asrmap.errors import UsageError

LEXICON = DATA / "lexicon.txt"
ENTRIES = [(word, phones) for word, *phones in map(str.split, LEXICON.read_text("utf-8").splitlines())]
TEXTS = dict(line.split(" ", 1) for line in (DATA / "test/text").read_text().splitlines()[:5])
FIRST, SAID = next(iter(TEXTS.items()))
SAMPLES = soundfile.read(DATA / f"test/audio/{FIRST}.opus")[0]
SMALL = {"max_states": 0, "max_gaussians": 600}
QUICK = SMALL | {"iterations": 1, "nj": 1}
FLAGS = ["--max-states", 0, "--max-gaussians", 600, "--iterations", 1, "--nj", 1]


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding)
    return path


def lexicon_text(line="{word} {phones}", respell=None):
    spelt = ((word, " ".join((respell or {}).get(phone, phone) for phone in phones)) for word, phones in ENTRIES)
    return "".join(line.format(word=word, phones=phones) + "\n" for word, phones in spelt)


def add_clip(folder, name, samples=SAMPLES, text=SAID, rate=16000, subtype=None):
    write(folder / f"{name}.lab", text)
    soundfile.write(folder / f"{name}.wav", samples, rate, subtype)
    return folder


def ctm(path):
    """The labels of each utterance, with their starts."""
    found = {}
    for name, _, start, _, label in map(str.split, path.read_text("utf-8").splitlines()):
        found.setdefault(name, []).append((label, float(start)))
    return found


def labels(path, name):
    return [label for label, _ in ctm(path)[name]]


def words_in(path):
    return " ".join(path.read_text().split())


def failures(folder):
    with (folder / "failed.tsv").open(encoding="utf-8") as file:
        return {row["utterance"]: row["reason"] for row in csv.DictReader(file, delimiter="\t")}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Five utterances of one speaker, as MFA has them."""
    folder = tmp_path_factory.mktemp("corpus")
    for name, text in TEXTS.items():
        add_clip(folder / "ann", name, soundfile.read(DATA / f"test/audio/{name}.opus")[0], text)
    return folder


@pytest.fixture(scope="module")
def model(corpus, tmp_path_factory):
    return asrmap.bootstrap(corpus, LEXICON, tmp_path_factory.mktemp("model"), **QUICK).out


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return add_clip(tmp_path_factory.mktemp("clip"), "one")


@pytest.fixture
def align(model, tmp_path):
    def call(corpus, lexicon=LEXICON, model=model, **options):
        asrmap.align(model, corpus, lexicon, tmp_path / "ali", force=True, nj=1, **options)
        return tmp_path / "ali"

    return call


class TestLexicons:
    @pytest.mark.parametrize(
        "line",
        [
            "{word} 1.0 {phones}",
            "{word}\t0.99\t0.2\t1.0\t1.1\t{phones}\r",
            "{word} [{word}] {phones} sp",
            "{word}(1), {phones}",
            '"{word}";"{phones}"',
        ],
    )
    def test_another_layout_gives_the_same_alignment(self, line, clip, align, tmp_path):
        expected = ctm(align(clip) / "phones.ctm")
        assert ctm(align(clip, write(tmp_path / "l.txt", lexicon_text(line))) / "phones.ctm") == expected

    @pytest.mark.parametrize(
        "text",
        [
            lexicon_text("{phones}\t{word}"),
            lexicon_text("{word}"),
            lexicon_text("{word} 12"),
            "".join(f"{word}\tˈ{''.join(phones)}\n" for word, phones in ENTRIES),
            "",
        ],
        ids=["phones first", "words alone", "counts", "run together", "empty"],
    )
    def test_what_is_no_lexicon_is_refused(self, text, model, clip, cli, tmp_path):
        lexicon = write(tmp_path / "odd.txt", text)
        for command in ("seed",), ("bootstrap", clip), ("align", model, clip):
            assert "odd.txt" in cli(*command, lexicon, tmp_path / "out", status=1).err
            assert not (tmp_path / "out").exists()

    def test_phones_run_together_that_look_like_their_words(self, cli, tmp_path):
        lexicon = write(tmp_path / "l.txt", "".join(f"{word} {''.join(phones)}\n" for word, phones in ENTRIES))
        assert "put a space between phones" in cli("seed", lexicon, tmp_path / "out", status=1).err

    def test_ipa_as_it_is_typed(self, clip, align, tmp_path):
        careful = write(tmp_path / "careful.txt", lexicon_text(respell={"t": "t̪", "i": "iː", "tʃ": "t͡ʃ"}))
        typed = write(tmp_path / "typed.txt", lexicon_text(respell={"ɡ": "g", "i": "i:", "a": "ˈa", "u": "u1"}))
        model = asrmap.seed(careful, tmp_path / "seed", **SMALL).out
        heard = add_clip(tmp_path / "heard", "one", text="rafiki yangu chai katika")
        expected = ctm(align(heard, careful, model) / "phones.ctm")
        assert {"t̪", "iː", "t͡ʃ", "ɡ", "u"} <= dict(expected["one"]).keys()
        assert ctm(align(heard, typed, model) / "phones.ctm") == expected

    @pytest.mark.parametrize(
        "names", [("ɡ", "g"), ("aː", "a:"), ("tʃ", "t͡ʃ"), ("a", "a1", "a55", "a˥˩", "á", "ˈa")], ids=" ".join
    )
    def test_each_spelling_keeps_its_name_and_gets_the_same_sources(self, names, tmp_path):
        lexicon = write(tmp_path / "l.txt", "".join(f"w{n} ʃ {name} ŋ\n" for n, name in enumerate(names)))
        mapping = asrmap.seed(lexicon, tmp_path / "out", **SMALL).mapping
        assert set(names) <= set(asrmap.read_model(tmp_path / "out").units.speech_phones)
        first, *rest = (mapping.weights[[place.phone == name for place in mapping.targets]] for name in names)
        assert all(np.allclose(weights, first) for weights in rest)

    def test_cmudict_keeps_its_stress_digits(self, clip, align, tmp_path):
        text = ";;; CMUdict\nRAFIKI  R AA0 F IY1 K IY0\nYANGU  Y AA1 NG G UW0\nYANGU(1)  Y AE2 NG UW0\nSHE  SH IY1\n"
        lexicon, corpus = write(tmp_path / "cmu.dict", text), add_clip(tmp_path / "c", "one", text="Rafiki yangu.")
        result = asrmap.bootstrap(corpus, lexicon, tmp_path / "out", **QUICK)
        assert (result.model.ipa["SH"], result.model.ipa["Y"]) == ("ʃ", "j")
        found = labels(align(corpus, lexicon, result.out) / "phones.ctm", "one")
        assert [phone for phone in found if phone != "sil"][:6] == ["R", "AA0", "F", "IY1", "K", "IY0"]

    def test_odd_words(self, align, tmp_path):
        words = ["sil", "'em", "2nd", "0", "pause", "anaishi"]
        extra = "sil s i l\n'em e m\n2nd s e k o n d\n0 z e r o\npause sil\n"
        lexicon, corpus = write(tmp_path / "l.txt", extra + lexicon_text()), tmp_path / "c"
        result = asrmap.bootstrap(add_clip(corpus, "one", text=" ".join(words)), lexicon, tmp_path / "out", **QUICK)
        assert not result.missing_words
        aligned = align(corpus, result.out / "lexicon.txt", result.out)
        assert labels(aligned / "words.ctm", "one") == words
        assert "".join(phone for phone in labels(aligned / "phones.ctm", "one") if phone != "sil").startswith(
            "silemsek"
        )

    @pytest.mark.parametrize("format", ["kaldi", "htk"])
    def test_pauses_and_noises(self, format, clip, align, tmp_path):
        extra = "!SIL SIL\n<UNK> SPN\n[noise] NSN\n[cough] CGH\n+BREATH+ +BREATH+\n</s> sil\nsp sp\n"
        lexicon = write(tmp_path / "l.txt", lexicon_text("{word} {phones} sp") + extra)
        built = asrmap.seed(lexicon, tmp_path / "out", format=format, **SMALL)
        model = asrmap.read_model(built.out)
        assert set(model.units.non_speech) == {"sil", "spn", "SIL", "SPN", "NSN", "CGH", "+BREATH+"}
        assert set(model.units.speech_phones) == set(asrmap.read_lexicon(LEXICON).phones)
        assert "SPN" not in {place.phone for place in built.mapping.targets}  # it is made of speech, not of silence
        assert "sp" not in labels(align(clip, lexicon, built.out) / "phones.ctm", "one")
        assert asrmap.recognize(built.out, clip, lexicon, tmp_path / "heard", nj=1).hypotheses["one"]

    def test_one_word_and_one_utterance(self, align, tmp_path):
        corpus, lexicon = add_clip(tmp_path / "c", "one", SAMPLES[:12000], "a"), write(tmp_path / "l.txt", "a a\n")
        result = asrmap.bootstrap(corpus, lexicon, tmp_path / "out", nj=1)
        assert labels(align(corpus, lexicon, result.out) / "words.ctm", "one") == ["a"]

    def test_a_lang_keeps_its_ids_topology_and_silence(self, shared, kaldi, align, tmp_path):
        lang = shutil.copytree(shared / "kaldi/punjabi/lang", tmp_path / "lang")
        for file in lang.rglob("*.txt"):
            file.write_text(file.read_text().replace("sil", "hush"))
        table = write(tmp_path / "table.txt", "ch tʃʰ\nth ʈʰ\nc tʃ\nj dʒ\nA aː\nI ɪ\nK kː\n")
        corpus = add_clip(tmp_path / "c", "one", text="sifar ikk chaar panj")
        out = asrmap.bootstrap(corpus, lang, tmp_path / "out", phone_table=table, **QUICK | {"max_states": 80}).out
        ours, theirs = (dict(map(str.split, (d / "phones.txt").read_text().splitlines())) for d in (out, lang))
        assert ours.items() >= {(name, number) for name, number in theirs.items() if name[0] != "#"}
        ours, theirs = (set(re.findall("<ForPhones>.*?</TopologyEntry>", words_in(d / "topo"))) for d in (out, lang))
        assert ours == theirs and len(ours) == 2
        assert labels(align(corpus, lang, out) / "phones.ctm", "one")[0] == "hush"
        numbers = dict(map(str.split, (lang / "words.txt").read_text().splitlines()))
        graph = f"echo one {numbers['sifar']} | compile-train-graphs tree final.mdl {lang}/L.fst ark:- ark,t:-"
        assert len(kaldi(graph, cwd=out).splitlines()) > 15


class TestCorpora:
    def test_textgrids_in_and_out(self, align, tmp_path):
        corpus, samples = tmp_path / "Mé nahrávky (2)", soxr.resample(SAMPLES, 16000, 44100)[:-123]
        name, duration = unicodedata.normalize("NFD", "první věta"), len(samples) / 44100
        add_clip(corpus, name, samples, rate=44100)
        (corpus / f"{name}.lab").unlink()
        grid = textgrid.Textgrid()
        grid.addTier(textgrid.IntervalTier("Zoë", [(0, duration, SAID)], 0, duration))
        grid.save(str(path := corpus / f"{name}.TextGrid"), "long_textgrid", True)
        write(path, path.read_text("utf-8"), "utf-16")
        written = textgrid.openTextgrid(str(align(corpus) / "první věta.TextGrid"), includeEmptyIntervals=True)
        assert [word.label for word in written.getTier("words").entries if word.label] == SAID.split()
        for tier in written.tiers:
            assert duration - 1e-3 < tier.entries[-1].end == written.maxTimestamp <= duration

        write(path := tmp_path / "ali/první věta.TextGrid", path.read_text("utf-8"), "utf-16")
        result = asrmap.bootstrap(corpus, LEXICON, tmp_path / "nový model", alignments=tmp_path / "ali", **QUICK)
        assert result.phone_frames["a"] > 20

    def test_every_kind_of_audio_gives_the_same_times(self, align, tmp_path):
        corpus = add_clip(tmp_path / "c", "plain")
        add_clip(corpus, "stereo", np.column_stack([0 * SAMPLES, SAMPLES]))
        for subtype in "PCM_24", "FLOAT":
            add_clip(corpus, subtype, subtype=subtype)
        for rate in 8000, 44100:
            add_clip(corpus, f"rate{rate}", soxr.resample(SAMPLES, 16000, rate), rate=rate)
        found = {name: [start for _, start in words] for name, words in ctm(align(corpus) / "words.ctm").items()}
        assert len(found) == 6
        for name, starts in found.items():
            assert starts == pytest.approx(found["plain"], abs=0.1 if name == "rate8000" else 0.03), name
        assert not asrmap.bootstrap(corpus, LEXICON, tmp_path / "out", **QUICK).failures

    def test_what_fails_is_listed_and_sets_the_status(self, model, corpus, cli, tmp_path):
        corpus = shutil.copytree(corpus, tmp_path / "c")
        add_clip(corpus, "short", SAMPLES[:3000])
        add_clip(corpus, "no-samples", SAMPLES[:0])
        add_clip(corpus, "no-words", text="\n")
        write(add_clip(corpus, "no-bytes") / "no-bytes.wav", "")
        reasons = {"short": "too short", "no-samples": "no samples", "no-words": "no transcript", "no-bytes": "empty"}
        for command, flags, result in (
            (("align", model), ["--nj", 1], "words.ctm"),
            (("bootstrap",), FLAGS, "final.mdl"),
        ):
            out = tmp_path / command[0]
            for status, share in (1, 0.4), (0, 0.5):
                printed = cli(*command, corpus, LEXICON, out, *flags, "--max-failed", share, status=status)
                assert "4 of 9 utterances" in printed.err and (out / result).exists() == (status == 0)
                assert failures(out).keys() == reasons.keys()
                assert all(reasons[name] in reason for name, reason in failures(out).items())

    def test_silent_audio_is_listed_and_changes_nothing(self, model, corpus, align, tmp_path):
        corpus = shutil.copytree(corpus, tmp_path / "c")
        add_clip(corpus / "ann", "zeros", np.zeros(48000))
        add_clip(corpus / "ann", "constant", np.full(132300, 0.3), rate=44100)
        add_clip(corpus / "ann", "dither", np.random.default_rng(0).integers(-1, 2, 48000, np.int16))
        out = asrmap.bootstrap(corpus, LEXICON, tmp_path / "out", max_failed=0.5, **QUICK).out
        expected = dict.fromkeys(["zeros", "constant", "dither"], "the audio is silent")
        assert failures(out) == failures(align(corpus, max_failed=0.5)) == expected
        assert (out / "final.mdl").read_bytes() == (model / "final.mdl").read_bytes()

    def test_odd_ids(self, clip, model, align, cli, tmp_path):
        ids, data = ["1_2", "13_1", "1_10", "a/b", "../up", "..", "a%2Fb"], tmp_path / "data"
        write(data / "wav.scp", "".join(f"{name} {clip / 'one.wav'}\n" for name in ids))
        write(data / "text", "".join(f"{name} {SAID}\n" for name in ids))
        write(data / "utt2spk", "".join(f"{name} {name.partition('_')[0]}\n" for name in ids))
        out = align(data)
        assert ctm(out / "words.ctm").keys() == set(ids)
        assert [path.parent for path in tmp_path.rglob("*.TextGrid")] == [out] * len(ids)
        assert not asrmap.bootstrap(data, LEXICON, tmp_path / "out", alignments=out, **QUICK).failures

        write(data / "text", (data / "text").read_text() + "13_1 mama\n")
        error = cli("align", model, data, LEXICON, tmp_path / "twice", status=1).err
        assert "text:8" in error and "13_1" in error


class TestModels:
    def test_an_htk_source_gives_an_htk_model(self, shared, corpus, clip, align, tmp_path):
        out = asrmap.bootstrap(corpus, LEXICON, tmp_path / "out", source=[shared / "htk/p2fa-en-16k"], **QUICK).out
        assert {"hmmdefs", "macros", "hmmlist", "config", "dict"} <= {path.name for path in out.iterdir()}
        expected = dict(ctm(align(clip) / "words.ctm")["one"])
        assert dict(ctm(align(clip, model=out) / "words.ctm")["one"]) == pytest.approx(expected, abs=0.15)

    def test_a_folder_that_holds_only_an_mfa_zip(self, shared, corpus, clip, align, tmp_path):
        folder = shared / "kaldi/mfa-2022-en"
        out = asrmap.bootstrap(corpus, LEXICON, tmp_path / "out", source=[folder], **QUICK).out
        assert (out / "meta.json").exists()
        assert not asrmap.read_model(out).front_end.differences(asrmap.read_model(*folder.glob("*.zip")).front_end)
        assert labels(align(clip, model=out) / "words.ctm", "one") == SAID.split()

    def test_a_name_that_ends_in_zip_gets_an_mfa_zip(self, corpus, clip, align, cli, tmp_path):
        made, source = tmp_path / "bootstrap.zip", ["--source", "builtin:english"]
        table = write(tmp_path / "mapping.tsv", "target phone\tsource phone\ns\tS\n")
        calls = {
            "bootstrap": [corpus, LEXICON, *FLAGS, "--format", "mfa"],
            "seed": [LEXICON, *source, *FLAGS[:4]],
            "assemble": [table, LEXICON, *source, *FLAGS[:4]],
            "adapt": [made, corpus, LEXICON, *FLAGS[4:]],
            "train": [corpus, LEXICON, *FLAGS[4:]],
        }
        for name, arguments in calls.items():
            out = tmp_path / f"{name}.zip"
            assert "in mfa format" in cli(name, *arguments, out).out
            with zipfile.ZipFile(out) as archive:
                assert {f"{name}/{file}" for file in ("final.mdl", "tree", "meta.json")} <= set(archive.namelist())
            assert labels(align(clip, model=out) / "words.ctm", "one") == SAID.split()
        assert "--force" in cli("bootstrap", corpus, LEXICON, made, status=1).err
        assert "did you mean" in cli("model", "info", tmp_path, status=1).err

    def test_failures_are_listed_beside_a_zip(self, cli, tmp_path):
        corpus = add_clip(add_clip(tmp_path / "c", "good"), "bad", SAMPLES[:0])
        assert "out.zip.failed/failed.tsv" in cli("train", corpus, LEXICON, tmp_path / "out.zip", status=1).err
        assert list(failures(tmp_path / "out.zip.failed")) == ["bad"] and not (tmp_path / "out.zip").exists()


class TestTables:
    def test_a_mapping_from_a_spreadsheet(self, tmp_path):
        text = (
            "My mapping;;;;;;\r\nTarget phone;Target state;Source name;Source phone;Source state;Weight;Count\r\n"
            "g;0;One;k;0;75%;1.250,5\r\ng;0;two;ɡ;1;0,25;1\xa0250\r\nTotal;0;;;1;1;2500,5\r\n;;;;;;\r\n"
        )
        source = ["one=builtin:multilingual", "two=builtin:multilingual"]
        table = write(tmp_path / "mapping.csv", text, "utf-16")
        mapping = asrmap.assemble(table, LEXICON, tmp_path / "out", source=source, **SMALL).mapping
        row = [str(place) for place in mapping.targets].index("ɡ[0]")
        found = {
            f"{place.source} {place}": (weight, count)
            for place, weight, count in zip(mapping.sources, mapping.weights[row], mapping.counts[row], strict=True)
            if weight
        }
        assert found == {"one k[0]": (0.75, 1250.5), "two ɡ[1]": (0.25, 1250)}

    def test_an_empty_weight_among_others_is_refused(self, cli, tmp_path):
        table = write(tmp_path / "mapping.tsv", "target_phone\tsource_phone\tweight\na\ta\t0.2\na\te\t\n")
        assert "mapping.tsv:3: the weight is empty" in cli("assemble", table, LEXICON, tmp_path / "out", status=1).err

    def test_a_phone_table_with_its_accents_apart(self, tmp_path):
        lexicon = write(tmp_path / "l.txt", "ëna ë n a\n")
        table = write(tmp_path / "t.csv", unicodedata.normalize("NFD", "Phone,IPA\r\në,/ə/\r\n"), "utf-8-sig")
        assert asrmap.seed(lexicon, tmp_path / "out", phone_table=table, **SMALL).model.ipa["ë"] == "ə"

    def test_end_times_are_not_taken_for_durations(self, clip, cli, tmp_path):
        table = write(tmp_path / "a.ctm", "id channel start end phone\none 1 0.2 0.3 r\n")
        error = cli("bootstrap", clip, LEXICON, tmp_path / "out", "--alignments", table, status=1).err
        assert "a.ctm:1: expected a CTM line" in error


class TestPythonCallers:
    @pytest.mark.parametrize(
        "option",
        [{"level": "states"}, {"criterion": 4}, {"format": "Kaldi"}, {"n_best": 2.5}, {"nj": "2"}, {"force": "no"}],
        ids=str,
    )
    def test_a_wrong_value_is_named_before_any_work(self, option, tmp_path):
        with pytest.raises(UsageError, match=f"^{next(iter(option))}="):
            asrmap.bootstrap("nowhere", LEXICON, tmp_path / "out", **option)

    def test_a_number_for_the_criterion_and_one_source_without_a_list(self, clip, tmp_path):
        options = {"criterion": 2, "n_best": np.int64(1), "source": "builtin:english"}
        mapping = asrmap.bootstrap(clip, LEXICON, tmp_path / "out", **options, **QUICK).mapping
        assert set(np.count_nonzero(mapping.weights, axis=1)) == {1}
