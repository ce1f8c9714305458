"""The mixtures of a `final.mdl` (Kaldi's AmDiagGmm)."""

import numpy as np

from asrmap.arrays import offsets_of
from asrmap.errors import AsrmapError, InputError
from asrmap.formats.kaldi.stream import Reader, pack, pack_array
from asrmap.gmm.mixture import Mixture, MixtureBank


def read_bank(reader: Reader) -> MixtureBank:
    if reader.expect("<DIMENSION>", "<Nnet3>", "<Nnet>", "<SGMM>") != "<DIMENSION>":
        raise InputError(reader.path, "holds a neural or subspace model; give a GMM model, such as exp/tri3")
    dimension = reader.integer()
    reader.expect("<NUMPDFS>")
    weights, scaled_means, precisions = [], [], []
    for state in range(reader.count("states")):
        reader.expect("<DiagGMM>", "<DiagGMMBegin>")
        if reader.expect("<GCONSTS>", "<WEIGHTS>") == "<GCONSTS>":
            reader.vector()
            reader.expect("<WEIGHTS>")
        weights.append(reader.vector())
        reader.expect("<MEANS_INVVARS>")
        scaled_means.append(reader.matrix())
        reader.expect("<INV_VARS>")
        precisions.append(reader.matrix())
        reader.expect("</DiagGMM>", "<DiagGMMEnd>")
        shape = (len(weights[-1]), dimension)
        if not (scaled_means[-1].shape == precisions[-1].shape == shape and min(shape) > 0):
            reader.fail(f"state {state} should have {shape[0]} means and variances of dimension {dimension}")
    if not weights:
        reader.fail("the model has no states")
    with np.errstate(all="ignore"):
        variances = np.concatenate(precisions, dtype=np.float64)
        means = np.concatenate(scaled_means, dtype=np.float64)
        means *= np.reciprocal(variances, out=variances)
        components = Mixture(np.concatenate(weights, dtype=np.float64), means, variances)
    bank = MixtureBank(components, offsets_of([len(each) for each in weights]))
    if problem := _fault(bank):
        raise InputError(reader.path, f"{problem}; the file is damaged, or its training failed")
    return bank


def pack_bank(bank: MixtureBank) -> bytes:
    if problem := _fault(bank):
        raise AsrmapError(f"the model cannot be written: {problem}")
    gaussians = bank.components
    precisions = 1 / gaussians.variances
    scaled_means = gaussians.means * precisions
    spread = bank.dimension * np.log(2 * np.pi) + gaussians.log_determinants
    with np.errstate(divide="ignore"):
        constants = np.log(gaussians.weights) - (spread + np.einsum("kd,kd->k", scaled_means, gaussians.means)) / 2
    fields = {
        "<GCONSTS>": constants,
        "<WEIGHTS>": gaussians.weights,
        "<MEANS_INVVARS>": scaled_means,
        "<INV_VARS>": precisions,
    }
    parts: list[str | int | bytes] = ["<DIMENSION>", bank.dimension, "<NUMPDFS>", len(bank)]
    for span in map(bank.span, range(len(bank))):
        parts += ["<DiagGMM>", *(pack(tag, pack_array(array[span])) for tag, array in fields.items()), "</DiagGMM>"]
    return pack(*parts)


def _fault(bank: MixtureBank) -> str | None:
    gaussians = bank.components
    with np.errstate(all="ignore"):
        total = gaussians.weights.sum() + gaussians.means.sum() + gaussians.variances.sum()
        if np.isfinite(total) and gaussians.variances.min() > 0 and gaussians.weights.min() >= 0:
            return None
        finite = np.isfinite(gaussians.weights + (gaussians.means + gaussians.variances).sum(axis=1))
    sound = finite & (gaussians.variances.min(axis=1) > 0) & (gaussians.weights >= 0)
    return f"state {bank.owners[sound.argmin()]} has a weight, mean or variance that is not finite or out of range"
