import csv

import pytest

from asrmap.errors import InputError
from asrmap.formats.spreadsheet import read_table, write_table

CELLS = [
    "@",
    "=",
    "+",
    "-",
    '"a',
    "'",
    "''",
    "'a",
    "'@",
    "=1+1",
    "a,b",
    "a;b",
    "r\\",
    "2",
    "007",
    "1e5",
    "1-2",
    "ʃ",
    "",
]
COLUMNS = ["target phone", "weight"]


@pytest.mark.parametrize("delimiter", "\t;,")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_cells_stay_text_through_a_spreadsheet(delimiter, quoting, tmp_path):
    write_table(path := tmp_path / "a.tsv", COLUMNS, [(cell, -0.25) for cell in CELLS])
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file, delimiter="\t"))
    assert not any(phone.startswith(("=", "+", "-", "@", "0")) for phone, _ in rows)
    with path.open("w", encoding="utf-16", newline="") as file:
        saved = [["My table", ""], [], *([phone, weight.replace(".", ",")] for phone, weight in rows), ["", ""]]
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(saved)
    found = [(row.line, row["target phone"], row.number("weight")) for row in read_table(path, COLUMNS)]
    assert found == [(line, cell, -0.25) for line, cell in enumerate(CELLS, 4)]


def test_as_people_type_it(tmp_path):
    (path := tmp_path / "a.tsv").write_text('Weight\tnote\tTarget_Phone\n50%\tmine\t"a\n\n 1 \t\t@ \n2\n')
    rows = read_table(path, COLUMNS, optional=["count"])
    found = [(row["target phone"], row.number("weight"), row.number("count", 0)) for row in rows]
    assert found == [('"a', 0.5, 0), ("@", 1, 0), ("", 2, 0)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("phone\tweight\na\t1", "no header row"),
        ("target phone,weight\na,0,5", "a.tsv:2: has 3 cells"),
        ("target phone\tweight\na\tnan", "a.tsv:2: weight is 'nan'"),
        ("target phone\tweight\tweight\na\t1\t2", "two columns"),
        ("target phone\tweight\n#NAME?\t1", "a.tsv:2: .*formula"),
    ],
)
def test_faults_are_named(text, message, tmp_path):
    (path := tmp_path / "a.tsv").write_text(text)
    with pytest.raises(InputError, match=message):
        [row.number("weight") for row in read_table(path, COLUMNS)]
