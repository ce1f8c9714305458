import gzip
from contextlib import suppress
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asrmap.errors import InputError
from asrmap.formats.lexicons import LexiconFormat, read_lexicon, read_phone_table, reading, write_lexicon
from asrmap.formats.lexicons.writing import losses
from asrmap.phonetics.lexicon import Lexicon, Pronunciation

FORMATS = get_args(LexiconFormat)


@pytest.fixture
def read(tmp_path):
    def from_text(content):
        (path := tmp_path / "lexicon").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_lexicon(path)

    return from_text


def listing(lexicon):
    return "; ".join(f"{word}={' '.join(variant.phones)}" for word, variant in lexicon.pairs())


@pytest.mark.parametrize(
    "text",
    [
        "at a t\nta t a\nta t a a\n",
        "\ufeffat\ta t\r\n\r\nta\tt a \r\nta\tt\ta\ta",
        ";;; a comment\nat  a t\nta  t a\nta(1)  t a a\n",
        "# a comment\n#\nat a t # from Latin\nta t a\nta(2) t a a #rare\n",
        "at, a t\nta(1), t a\nta(2), t a a\n",
        'My words;\nWord;Pronunciation\n"at";"a t"\n;\nta;t a\nta;t a a\n',
        "sep=;\nNotes;IPA;Word\nnew;a t;at\n;t a;ta\n;t a a;ta\n",
        '"at"\t"1.0"\t"a t"\n"ta"\t"0.5"\t"t a"\n"ta"\t"0.5"\t"t a a"\n',
        "  at a t\n\tta t a\nta t a a\n",
        "at,a,t,\nta,t,a,\nta,t,a,a\n",
        "at 1.0 a t\nta 0.5 t a\nta 1e-05 t a a\n",
        "at\t1\ta t\nta\t0,5\tt a\nta\t1\tt a a\n",
        "at 1 a t\nta 1 t a\nta 1 t a a\n",
        "at a t\nta 0.5 t a\nta\t1\t0.2\t1\t1.1\tt a a\n",
        "at [AT] a t\nta [] 0.5 t a\nta t a a\n",
        "at at a_B t_E\nta ta t_B a_E\nta ta t_B a_I a_E\n",
        "at a t\nta t a\nta t a a\n".encode("utf-16"),
        gzip.compress(b"at a t\nta t a\nta t a a\n", mtime=0),
    ],
)
def test_layouts_give_the_same_entries(read, text):
    assert listing(read(text)) == "at=a t; ta=t a; ta=t a a"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("eux 2\noeuf 9 f\npeu p 2\n", "eux=2; oeuf=9 f; peu=p 2"),
        ("eux 1.0 2\noeuf 0.5 9 f\n", "eux=2; oeuf=9 f"),
        ("y 1 t\nty 0.5 t 1\nt t\n", "y=1 t; ty=t 1; t=t"),
        ("y 1.0 1 t\nt 0.5 t\n", "y=1 t; t=t"),
        ("# h a\n#tag t a\nhat h a t\n# not a word\n", "#=h a; #tag=t a; hat=h a t"),
        ("pause #\nata a # t a\nta t a\n", "pause=#; ata=a # t a; ta=t a"),
        ("sil s i l\n<s> sil\n'em m\n3d d i\n", "sil=s i l; <s>=sil; 'em=m; 3d=d i"),
        ("new york\tn u j\nnew\tn u\nyou\tj u\n", "new_york=n u j; new=n u; you=j u"),
        ('\\\'EM m sp\n\\304\\215a r\\\\ a sp\n"A" a sp\n', "'EM=m sp; ča=r\\ a sp; A=a sp"),
        ("CAF\\'E k ae\n\\'ELAN l ae\n\"QUOTE k\n", "CAF\\'E=k ae; \\'ELAN=l ae; \"QUOTE=k"),
        ('red\tr\\ "E d\ned\t"E d\n', 'red=r\\ "E d; ed="E d'),
    ],
)
def test_symbols_are_decided_from_the_whole_file(read, text, expected):
    assert listing(read(text)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("at a t\nta\n", ":2: ta has no pronunciation"),
        ("at 1.0 a t\nta 0.5\n", ":2: ta has no pronunciation"),
        ("at 1.0 a t\nta 7.5 t a\n", ":2: the probability of ta is 7.5"),
        ("at NaN 0.1 1.0 1.0 a t\nta 0.5 t a\n", ":1: expected up to four numbers"),
        ("Swahili words\na a\nat a t\nta t a\n", ":1: `Swahili words` looks like a title"),
        ("\n# nothing here\n", "has no entries"),
        ("<eps> 0\nat 1\nta 2\n", "a list of words"),
        ("cat\t/kæt/\ndog\t/dɒɡ/\nfish\t/fɪʃ/\n", "run together"),
        ("k a t\tcat\nd o g\tdog\n", "phones before the word"),
        ('{"cat": "k a t"}', "XML or JSON"),
        (b"at a t\ncaf\xe9 k a\n", ":2: byte 0xe9.*--encoding"),
        (gzip.compress(b"at a t\n" * 100, mtime=0)[:-9], "cut off"),
    ],
)
def test_other_files_are_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_gzip_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(reading, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="the limit"):
        read(gzip.compress(b"at a t\n" * 1000))


def test_published_dictionaries(shared):
    old = read_lexicon(shared / "lexicons/cmudict-0.7b/cmudict-0.7b.gz")
    assert {"DÉJÀ", "#HASH-MARK", ";SEMI-COLON", "(PAREN", '"QUOTE'} <= set(old.entries)
    new = read_lexicon(shared / "lexicons/cmudict-dict/cmudict.dict.gz")
    assert len(old.phones) == len(new.phones) == 69
    assert listing(new.only(["aalborg"])) == "aalborg=AO1 L B AO0 R G; aalborg=AA1 L B AO0 R G"
    mixed = read_lexicon(shared / "lexicons/mfa-test/test_mixed_format_dictionary.txt")
    assert mixed.entries["this"] == (Pronunciation(("dh", "ih", "s"), 1.0, (0.43, 1.23, 0.85)),)
    assert mixed.entries["i’m"][0].probability == 0.01
    assert read_lexicon(shared / "lexicons/voxforge/dict").entries["ABALON"][0].output == "ABALON"


def assert_round_trip(lexicon, path, formats):
    for format in formats:
        write_lexicon(lexicon, path, format)
        back = read_lexicon(path)
        assert sorted(listing(back).split("; ")) == sorted(listing(lexicon).split("; ")), format
        if not losses(lexicon, format) and (format == "htk" or all(one.output is None for _, one in lexicon.pairs())):
            assert dict(back.entries) == dict(lexicon.entries), format


def test_small_shared_lexicons_round_trip(shared, tmp_path):
    patterns = ("lexicons/mfa-test/test_*", "lexicons/mfa-test/*.dict", "lexicons/voxforge/dict*", "htk/**/*dict")
    patterns += ("bootstrap/*/*/lexicon.txt", "learners/lexicon.txt", "kaldi/*/dict/lexicon*.txt")
    paths = [path for pattern in patterns for path in shared.glob(pattern)]
    assert len(paths) > 50
    for path in paths:
        assert_round_trip(read_lexicon(path), tmp_path / "out", ("htk",) if "bootstrap" in path.parts else FORMATS)


@pytest.mark.parametrize(
    "name",
    ["cmudict-0.7b/cmudict-0.7b.gz", "cmudict-dict/cmudict.dict.gz", "britfone/britfone.main.3.0.1.csv",
     "mfa/czech_mfa.dict.gz", "mfa/english_uk_mfa.dict.gz", "mfa/english_us_mfa.dict.gz"],
)  # fmt: skip
@pytest.mark.parametrize("formats", [("kaldi",), pytest.param(FORMATS, marks=pytest.mark.slow)])
def test_large_shared_lexicons_round_trip(shared, tmp_path, name, formats):
    lexicon = read_lexicon(shared / "lexicons" / name)
    for format in formats:
        write_lexicon(lexicon, tmp_path / "out", format)
        assert dict(read_lexicon(tmp_path / "out").entries) == dict(lexicon.entries), format


def test_htk_output_is_sorted_and_escaped_and_mfa_gets_plain_decimals(tmp_path):
    lexicon = Lexicon.of([("é", Pronunciation(("2:",))), ("'em", Pronunciation(("r\\",), 1e-5, output=""))])
    write_lexicon(lexicon, tmp_path / "dict", "htk")
    assert (tmp_path / "dict").read_text("utf-8") == "\\'em [] 0.00001 r\\\\\né 1.0 2:\n"
    write_lexicon(lexicon, tmp_path / "dict", "mfa")
    assert (tmp_path / "dict").read_text("utf-8") == "é\t1.0\t2:\n'em\t0.00001\tr\\\n"


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from([*"ab #;,\"'\\\t\n\n10[]()\x0c\xa0", "0.5", "sp", "\\777", "\\303", "\u2003"]), max_size=25
    )
)
def test_any_text_is_read_or_refused(tmp_path_factory, pieces):
    (path := tmp_path_factory.getbasetemp() / "random lexicon").write_text("".join(pieces), "utf-8")
    with suppress(InputError):
        assert all(word and variant.phones for word, variant in read_lexicon(path).pairs())


@pytest.mark.parametrize("text", ["sh ʃ\n@ ə\n", "Phone,IPA\r\nsh,/ʃ/\r\n@,ə\r\nsil,sil", "# mine\nsh\t->\tʃ\n@\tə\n"])
def test_phone_table(tmp_path, text):
    (path := tmp_path / "table").write_text(text, "utf-8")
    assert read_phone_table(path) == {"sh": "ʃ", "@": "ə"}


@pytest.mark.parametrize(("text", "message"), [("a a\nsh SH\n", ":2: expected"), ("a a\na ɑ\n", ":2: a has another")])
def test_bad_phone_table(tmp_path, text, message):
    (path := tmp_path / "table").write_text(text, "utf-8")
    with pytest.raises(InputError, match=message):
        read_phone_table(path)
