"""Likelihoods, alignments and statistics against Kaldi's own programs, on real speech."""

import numpy as np
import pytest
from scipy.stats import norm

import asrmap
from asrmap.formats.kaldi.alignments import read_alignments
from asrmap.formats.kaldi.tables import read_matrices
from asrmap.hmm.search import scorer_of


@pytest.fixture(scope="module", params=["romance-mono", "pooled-lda"])
def folder(request, shared, kaldi, tmp_path_factory):
    """A model as asrmap writes it, with Spanish features and Kaldi's alignments of them."""
    folder, corpus = tmp_path_factory.mktemp("kaldi"), shared / "bootstrap/donors/es"
    small = folder / "data"
    (small / "audio").mkdir(parents=True)
    lines = (corpus / "text").read_text().splitlines()[:15]
    (small / "text").write_text("\n".join(lines) + "\n")
    for line in lines:
        (small / f"audio/{line.split()[0]}.opus").symlink_to(corpus / f"audio/{line.split()[0]}.opus")
    source = shared / "bootstrap/models" / request.param
    asrmap.convert_model(source, folder / "model", format="kaldi", lexicon=corpus / "lexicon.txt")
    asrmap.features(folder / "model", small, f"ark:{folder}/feats.ark")
    numbers = dict(line.split() for line in (folder / "model/lang/words.txt").read_text().splitlines())
    coded = (" ".join([line.split()[0], *(numbers[word] for word in line.split()[1:])]) for line in lines)
    (folder / "text.int").write_text("\n".join(coded) + "\n")
    kaldi(
        "compile-train-graphs model/tree model/final.mdl model/lang/L.fst ark:text.int ark:- | gmm-align-compiled "
        f"--acoustic-scale=0.1 --self-loop-scale=0.1 --beam=40 {source}/final.mdl ark:- ark:feats.ark ark:kaldi.ali",
        folder,
    )
    return folder


def matrices(path):
    return [matrix for _, matrix in read_matrices(f"ark:{path}")]


def test_likelihoods(folder, kaldi):
    kaldi(
        "subset-feats --n=2 ark:feats.ark ark:two.ark; gmm-compute-likes model/final.mdl ark:two.ark ark:likes.ark",
        folder,
    )
    model = asrmap.read_model(folder / "model")
    gaussians = model.bank.components
    for frames, expected in zip(matrices(folder / "two.ark"), matrices(folder / "likes.ark"), strict=True):
        found = scorer_of(model).log_likelihoods(frames)
        # Kaldi rounds in single precision too, so a few values in a million differ by more than either is wrong.
        assert (np.abs(found - expected)[expected > -200] < 1e-3).mean() > 0.9999
        np.testing.assert_allclose(found, expected, atol=1e-3, rtol=5e-5)
        for frame, scores in zip(frames[::10], found[::10], strict=True):
            densities = norm.logpdf(frame, gaussians.means, np.sqrt(gaussians.covariances)).sum(axis=1)
            exact = np.logaddexp.reduceat(densities + np.log(gaussians.weights), model.bank.offsets[:-1])
            near = exact > exact.max() - 100
            np.testing.assert_allclose(scores[near], exact[near], atol=1e-3, rtol=0)


def test_alignments(folder, kaldi):
    asrmap.align(folder / "model", folder / "data", folder / "model/lang", folder / "ali", ali=True)
    kaldi(
        "ali-to-pdf model/final.mdl 'ark:gunzip -c ali/ali.1.gz |' ark:ours;"
        "ali-to-pdf model/final.mdl ark:kaldi.ali ark:theirs",
        folder,
    )
    ours, theirs = (np.concatenate([ids for _, ids in read_alignments(folder / name)]) for name in ("ours", "theirs"))
    assert len(ours) > 5000 and (ours == theirs).mean() >= 0.99
