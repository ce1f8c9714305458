"""Read a lexicon in any layout."""

import re
from itertools import takewhile
from pathlib import Path

from asrmap.errors import InputError, some
from asrmap.formats.lexicons.layout import Row, rows_of
from asrmap.formats.text import decode
from asrmap.formats.unpacking import read_unpacked
from asrmap.phonetics.lexicon import Lexicon, Pronunciation, TextEntries

MAX_BYTES = 200 << 20  # when unzipped; CMUdict has 4 MB

_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_DECIMAL = r"-?(?:\d*[.,]\d+(?:[eE][-+]?\d+)?|\d+[eE][-+]\d+)"
_NUMBER = re.compile(rf"{_DECIMAL}|\d+")
_STARTS_WITH_DECIMAL = re.compile(rf"\n(?:\[\S*\]\s+)?(?:[01]\s+){{0,3}}{_DECIMAL}\s")
_OUTPUT = re.compile(r"\[.*\]")
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")


def read_lexicon(path: str | Path) -> Lexicon:
    """Read a lexicon file, gzipped or not, or a Kaldi `lang/` or `dict/` directory. The content shows the format."""
    path = Path(path)
    if path.is_dir():
        for name in ("lexiconp_silprob.txt", "lexiconp.txt", "lexicon.txt"):
            if (path / name).is_file() and not (path / "phones").is_dir():
                return read_lexicon(path / name)
        from asrmap.formats.kaldi.lang import read_lang

        return read_lang(path).lexicon
    rows = rows_of(_text_of(path), path)
    _check(rows, path)
    rows = _without_repeated_word(rows)
    columns = "\n" + "\n".join([rest for _, _, rest in rows]) + "\n"
    numbered = bool(_STARTS_WITH_DECIMAL.search(columns)) or not re.search(r"\n(?![01]\s|\Z)", columns)
    htk = _is_htk(rows, columns)
    if numbered or htk:
        return _with_columns(rows, path, numbered=numbered, htk=htk)
    texts: dict[str, str] = {}
    repeats: dict[str, list[str]] = {}
    for _, word, rest in rows:
        if word[-1] == ")":
            word = _VARIANT.sub("", word)
        if word in texts:
            repeats.setdefault(word, [texts[word]]).append(rest)
        else:
            texts[word] = rest
    texts.update({word: "\n".join(variants) for word, variants in repeats.items()})
    return Lexicon(TextEntries(texts))


def _text_of(path: Path) -> str:
    data = read_unpacked(path, MAX_BYTES)
    latin = re.match(rb"(;;;|##)[^\n]*(?i:cmudict)\W+(Major Version: )?0\.", data[:200]) and b"\xc3" not in data
    return decode(data, path, "latin-1" if latin else None)


def _check(rows: list[Row], path: Path) -> None:
    """Refuse files that would be read as nonsense."""
    if not rows:
        raise InputError(path, "has no entries; a lexicon has a word and then its phones on each line")
    if empty := [(number, word) for number, word, rest in rows if not rest]:
        others = f" (nor on lines {some(number for number, _ in empty[1:])})" if len(empty) > 1 else ""
        problem = f"{empty[0][1]} has no pronunciation{others}; add its phones or remove the line"
        raise InputError(path, problem, empty[0][0])
    sample = rows[:: len(rows) // 1000 + 1]
    single = {rest for _, word, rest in sample if len(rest.split()) == 1 and rest.lower() != word.lower()}
    number, word, rest = sample[len(sample) // 2]
    if len(sample) > 1 and all(_NUMBER.fullmatch(rest) for _, _, rest in sample):
        raise InputError(path, f"{word} is followed by a number, not by phones: this is a list of words", number)
    if len(single) > max(2, 0.8 * len(sample)) and sum(map(len, single)) > 4 * len(single):
        raise InputError(path, f"the phones of {word} ({rest}) are run together; put a space between phones", number)


def _without_repeated_word(rows: list[Row]) -> list[Row]:
    """Kaldi's align_lexicon.txt has each word twice, and its phones' places in the word."""
    twice = all(rest.split()[0] == word and rest != word for _, word, rest in rows)
    if not twice or all(len(word) == 1 for _, word, _ in rows):
        return rows
    return [(number, word, re.sub(r"_[BEIS](?!\S)", "", rest[len(word) :].strip())) for number, word, rest in rows]


def _is_htk(rows: list[Row], columns: str) -> bool:
    if re.search(r"\n\[\S*\][ \t]+\S", columns) or 2 * columns.count(" sp\n") > len(rows):
        return True
    words = "\n" + "\n".join([word for _, word, _ in rows])
    if "\\" not in words and "\\" not in columns:
        return False
    # BEEP's backslashes are accents and X-SAMPA's are letters; only HTK escapes every opening quote.
    escaped_quotes = re.search(r"\n\\['\"]", words) and not re.search(r"\n['\"]|\w\\['`^]", words)
    return bool(escaped_quotes or re.search(r"\\[23][0-7]{2}|\\\\", words + columns))


def _unescape(name: str, path: Path, number: int) -> str:
    if len(name) > 2 and name[0] == name[-1] and name[0] in "'\"":
        name = name[1:-1]
    if "\\" not in name:
        return name
    data = _ESCAPE.sub(lambda found: bytes([int(found[1], 8)]) if len(found[1]) == 3 else found[1], name.encode())
    try:
        return data.decode()
    except UnicodeDecodeError:
        try:
            return decode(data, path)
        except InputError as error:
            raise InputError(path, error.problem, number) from None


def _with_columns(rows: list[Row], path: Path, *, numbered: bool, htk: bool) -> Lexicon:
    """Entries that may have an output symbol, and up to four numbers, before their phones."""
    fields = [rest.split() for _, _, rest in rows]
    outputs = [
        tokens.pop(0)[1:-1] if htk and tokens[1:] and _OUTPUT.fullmatch(tokens[0]) else None for tokens in fields
    ]
    counts = _count_numbers(fields) if numbered else [0] * len(rows)
    pairs = []
    for (number, word, _), tokens, output, count in zip(rows, fields, outputs, counts, strict=True):
        values, phones = [float(token.replace(",", ".")) for token in tokens[:count]], tokens[count:]
        if not phones:
            raise InputError(path, f"{word} has no pronunciation; add its phones or remove the line", number)
        if numbered and any(re.fullmatch(_DECIMAL, phone) for phone in phones[:2]):
            raise InputError(path, f"expected up to four numbers after {word}, and then only phones", number)
        if values and not 0 <= values[0] <= 1:
            raise InputError(path, f"the probability of {word} is {tokens[0]}; it must be between 0 and 1", number)
        if htk:
            word, output = _unescape(word, path, number), output and _unescape(output, path, number)
            phones = [_unescape(phone, path, number) for phone in phones]
        entry = Pronunciation(tuple(phones), values[0] if values else 1.0, tuple(values[1:]) or None, output)
        pairs.append((_VARIANT.sub("", word), entry))
    return Lexicon.of(pairs)


def _count_numbers(fields: list[list[str]]) -> list[int]:
    """How many of each entry's first fields are numbers.

    A spreadsheet writes 1.0 as 1, and in X-SAMPA a digit is a phone. So a digit is a number only if a decimal
    follows it, or its column has a number on every line, or it is a 0 or 1 that no word has among its phones.
    """
    runs = [len(list(takewhile(_NUMBER.fullmatch, tokens[:4]))) for tokens in fields]
    columns = 4 if min(runs) == 4 else min(min(runs), 1)
    phones = {phone for tokens, run in zip(fields, runs, strict=True) for phone in tokens[run:]}
    numbers = {"0", "1"} - phones

    def count(tokens: list[str], run: int) -> int:
        sure = [place for place, token in enumerate(tokens[:run], 1) if not token.isdigit()]
        sure += [place for place in (1, 4) if place <= run and tokens[place - 1] in numbers]
        return max([columns, *sure])

    return list(map(count, fields, runs))
