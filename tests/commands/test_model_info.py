import json
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("kaldi/punjabi/tri3", [19, 77, 152, 10034, 40, "triphone"]),
        ("kaldi/yesno-he/final.mdl", [3, 3, 11, 372, 39, "monophone"]),
        ("kaldi/mfa-mono-en/mono_model.zip", [42, 171, 132, 132, 39, "monophone"]),
    ],
)
def test_sizes(shared, cli, name, expected):
    facts = json.loads(cli("model", "info", shared / name, "--json").out)
    assert [facts[key] for key in ("phones", "units", "states", "gaussians", "dimension", "context")] == expected


def test_it_needs_no_slow_imports(shared):
    code = "import sys, asrmap; print(asrmap.model_info(sys.argv[1])); assert not {'numba', 'scipy'} & set(sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code, shared / "bootstrap/models/pooled-lda"], text=True)
    assert "spliced -3 +3" in printed


def test_what_is_not_a_model(shared, cli, tmp_path):
    assert "does not exist" in cli("model", "info", tmp_path / "none", status=1).err
    assert "did you mean" in cli("model", "info", shared / "kaldi/punjabi", status=1).err
