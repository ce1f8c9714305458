"""The pages of `bootstrap` and `fuse`, and the mapping's graph, with markup in every name that a user gives."""

import csv
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

import asrmap
from asrmap.commands.demo import DATA
from asrmap.report.heat_map import HeatMap
from tests.report.pages import MARKUP, Parsed

COMMON, RARE, SOURCE = f"a{MARKUP}", f"th{MARKUP}", "<i>&amp;"


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    entries = [line.split() for line in (DATA / "lexicon.txt").read_text("utf-8").splitlines()]
    lines = [[word, *({"a": COMMON, "θ": RARE}.get(phone, phone) for phone in phones)] for word, *phones in entries]
    (folder / "lexicon.txt").write_text("\n".join(map(" ".join, [*lines, [f"word{MARKUP}", RARE]])), "utf-8")
    (folder / "table.txt").write_text(f"{COMMON} a\n{RARE} θ\ne e\ni i\no o\n", "utf-8")
    shutil.copytree(DATA / "test/audio", folder / "corpus/audio")
    text = (DATA / "test/text").read_text().rstrip()
    (folder / "corpus/text").write_text(f"{text} missing<i>word\nid{MARKUP} mama\n")
    asrmap.bootstrap(
        folder / "corpus", folder / "lexicon.txt", folder / "model", phone_table=folder / "table.txt", graphml=True,
        source=[f"{SOURCE}=builtin:multilingual", "builtin:multilingual"], max_states=0, iterations=1, nj=1,
        max_gaussians=500,
    )  # fmt: skip
    return folder


def check_text(page):
    assert {COMMON, RARE, f"id{MARKUP}", "missing<i>word"} <= set(page.texts)
    assert any(f"word{MARKUP}" in text for text in page.texts)
    assert not page.fetched and "i" not in dict(page.tags)


def test_the_bootstrap_page(folder):
    page = Parsed(folder / "model/report.html")
    check_text(page)
    assert SOURCE in page.texts
    assert any(given.get("title", "").startswith(f"{COMMON}[1] and {SOURCE} ") for _, given in page.tags)


def test_the_graph_has_the_rows_of_the_table(folder):
    root = ElementTree.parse(folder / "model/mapping.graphml").getroot()
    (key,) = (key.get("id") for key in root.iterfind("{*}key") if key.get("attr.name") == "weight")
    edges = {
        (edge.get("source"), edge.get("target")): float(edge.find(f"{{*}}data[@key='{key}']").text)
        for edge in root.iterfind(".//{*}edge")
    }
    ends = "{source} {source_phone}[{source_state}]", "(target) {target_phone}[{target_state}]"
    table = {
        tuple(end.format(**row) for end in ends): float(row["weight"]) for row in rows(folder / "model/mapping.tsv")
    }
    assert edges == pytest.approx(table)
    assert f"(target) {COMMON}[0]" in {target for _, target in edges}


def test_the_fusion_page(folder):
    model, lexicon = folder / "model", folder / "lexicon.txt"
    result = asrmap.fuse(model, model, folder / "corpus", lexicon, folder / "fused", base_lexicon=lexicon, nj=1)
    page = Parsed(folder / "fused/report.html")
    check_text(page)
    text = " ".join(filter(None, page.texts))
    for one in result.verdicts:
        assert f"{one.phone} {one.occurrences} {one.kind}" in text
    assert "fused {} {} {} written here".format(*result.sizes["fused"]) in text
    table = result.distances
    cells = [re.fullmatch("(.+) and (.+): (.+)", given["title"]) for _, given in page.tags if "title" in given]
    assert {cell[1] for cell in cells} == set(table.rows)
    for cell in cells:
        assert cell[3] == f"{table.values[table.rows.index(cell[1]), table.columns.index(cell[2])]:.2f}"


def test_matches_form_a_diagonal():
    shades = np.array([[0, 0.5, 1], [1, 0.01, 0]])
    found = HeatMap.of(["r", "s"], [("", name, "") for name in "abc"], shades, 10 * shades, "{:.0f}".format)
    assert [phone for _, phone, _ in found.columns] == ["b", "c", "a"]
    assert found.rows == [("r", [(0, 0.5, "5"), (1, 1, "10")]), ("s", [(2, 1, "10")])]
