"""Imports flow one way, in the order of the table of packages in docs/architecture.md."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def imported_by(file):
    """The names just below `asrmap` that a file imports, at its top or inside a function."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{file} has a relative import"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for name in node.names:
                yield from re.findall(r"^asrmap\.(\w+)", prefix + name.name)


def test_no_package_imports_from_a_later_one():
    table = (ROOT / "docs/architecture.md").read_text("utf-8").partition("## Packages")[2].partition("\n## ")[0]
    listed = re.findall(r"`(\w+)(?:/|\.py)`", " ".join(re.findall(r"^\|(.*?)\|", table, re.MULTILINE)))
    rank = {name: number for number, name in enumerate(["__version__", *listed, "__init__", "__main__"])}
    backwards = [
        (str(file.relative_to(ROOT)), imported)
        for file in (ROOT / "asrmap").rglob("*.py")
        for imported in imported_by(file)
        if rank[imported] > rank[Path(file.relative_to(ROOT / "asrmap").parts[0]).stem]
    ]
    assert not backwards
    assert "hmm" in imported_by(ROOT / "asrmap/formats/models.py")
