import numpy as np

from asrmap.formats.models import read_model
from tests.formats.kaldi.random_models import assert_same_bank, assert_same_model


def test_kaldi_to_an_mfa_zip_and_back(shared, cli, tmp_path):
    source, packed = shared / "bootstrap/models/english-tri", tmp_path / "english.zip"
    cli("model", "convert", source, packed, "--format", "mfa")
    first = packed.read_bytes()
    assert "--force" in cli("model", "convert", source, packed, "--format", "mfa", status=1).err
    cli("model", "convert", source, packed, "--format", "mfa", "--force")
    assert packed.read_bytes() == first
    cli("model", "convert", packed, tmp_path / "back", "--format", "kaldi")
    assert_same_model(read_model(source), read_model(tmp_path / "back"))


def test_positional_triphones_go_through_htk_and_back(shared, cli, tmp_path):
    source = shared / "kaldi/punjabi/tri1"
    said = cli("model", "convert", source, tmp_path / "htk", "--format", "htk", "--lexicon", source.with_name("lang"))
    assert "asrmap features" in said.out
    cli("model", "convert", tmp_path / "htk", tmp_path / "back", "--format", "kaldi")
    models = [read_model(source), read_model(tmp_path / "back")]
    assert not models[0].front_end.differences(models[1].front_end)
    symbols = ["sil", "d_B", "o_E", "c_B", "A_I", "r_E", "sil"]
    for left, centre, right in zip(symbols, symbols[1:], symbols[2:], strict=False):
        hmms = [model.hmm(*map(model.units.numbers.get, (centre, left, right))) for model in models]
        assert_same_bank(*(model.bank.take(np.array(hmm.states)) for model, hmm in zip(models, hmms, strict=True)))
        np.testing.assert_allclose(*(hmm.topology.transitions for hmm in hmms), atol=1e-5)


def test_a_refusal_leaves_nothing(shared, cli, tmp_path):
    for name, format, message in [
        ("rewritten/streams.mmf", "kaldi", "streams"),
        ("rewritten/fullcov.mmf", "kaldi", "full covariances"),
        ("sppas-eng", "mfa", "HTK's features"),
    ]:
        for out in "out", "out.zip":
            said = cli("model", "convert", shared / "htk" / name, tmp_path / out, "--format", format, status=1)
            assert message in said.err
    assert not list(tmp_path.iterdir())
