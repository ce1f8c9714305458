"""The mixtures of a `final.mdl` (Kaldi's AmDiagGmm)."""

import struct
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from asrmap.arrays import Floats, offsets_of
from asrmap.errors import AsrmapError, InputError
from asrmap.formats.kaldi.stream import Reader, pack, pack_array
from asrmap.gmm.mixture import Mixture, MixtureBank

_STATE_START = pack("<DiagGMM>", "<GCONSTS>", "FV", b"\4")


def read_bank(reader: Reader) -> MixtureBank:
    if reader.expect("<DIMENSION>", "<Nnet3>", "<Nnet>", "<SGMM>") != "<DIMENSION>":
        raise InputError(reader.path, "holds a neural or subspace model; give a GMM model, such as exp/tri3")
    dimension = reader.integer()
    reader.expect("<NUMPDFS>")
    states = [
        _usual_state(reader, dimension) or _any_state(reader, dimension, state)
        for state in range(reader.count("states"))
    ]
    if not states:
        reader.fail("the model has no states")
    weights, means, variances = (_joined(parts) for parts in zip(*states, strict=True))
    with np.errstate(all="ignore"):
        means *= np.reciprocal(variances, out=variances)
        components = Mixture(weights, means.reshape(-1, dimension), variances.reshape(-1, dimension))
    sizes = [len(first) // 4 if isinstance(first, bytes) else len(first) for first, _, _ in states]
    bank = MixtureBank(components, offsets_of(sizes))
    if problem := _fault(bank):
        raise InputError(reader.path, f"{problem}; the file is damaged, or its training failed")
    return bank


def _usual_state(reader: Reader, dimension: int) -> tuple[bytes, ...] | None:
    """A state in single precision, as Kaldi writes it, is taken in one step. That is several times as fast."""
    data, start = reader.data, reader.position
    size = int.from_bytes(data[start + len(_STATE_START) : start + len(_STATE_START) + 4], "little")
    if not (reader.binary and 0 < 8 * size * dimension < min(len(data) - start, 1 << 31)):
        return None
    layout, tags = _layout(size, dimension)
    if start + layout.size > len(data) or (parts := layout.unpack_from(data, start))[::2] != tags:
        return None
    reader.position += layout.size
    return parts[3::2]


@lru_cache(256)
def _layout(size: int, dimension: int) -> tuple[struct.Struct, tuple[bytes, ...]]:
    """Tags, with an array between each and the next."""
    tags = (
        _STATE_START + size.to_bytes(4, "little"),
        pack("<WEIGHTS>", "FV", size),
        pack("<MEANS_INVVARS>", "FM", size, dimension),
        pack("<INV_VARS>", "FM", size, dimension),
        pack("</DiagGMM>"),
    )
    values = size, size, size * dimension, size * dimension
    fields = (f"{len(tag)}s{4 * count}s" for tag, count in zip(tags, values, strict=False))
    return struct.Struct(f"{''.join(fields)}{len(tags[-1])}s"), tags


def _any_state(reader: Reader, dimension: int, state: int) -> tuple[Floats, ...]:
    """Its weights, means over variances, and precisions."""
    reader.expect("<DiagGMM>", "<DiagGMMBegin>")
    if reader.expect("<GCONSTS>", "<WEIGHTS>") == "<GCONSTS>":
        reader.vector()
        reader.expect("<WEIGHTS>")
    weights = reader.vector()
    reader.expect("<MEANS_INVVARS>")
    scaled_means = reader.matrix()
    reader.expect("<INV_VARS>")
    precisions = reader.matrix()
    reader.expect("</DiagGMM>", "<DiagGMMEnd>")
    shape = (len(weights), dimension)
    if not (scaled_means.shape == precisions.shape == shape and min(shape) > 0):
        reader.fail(f"state {state} should have {shape[0]} means and variances of dimension {dimension}")
    return weights, scaled_means.ravel(), precisions.ravel()


def _joined(parts: Sequence[bytes | Floats]) -> Floats:
    with np.errstate(all="ignore"):
        arrays = [np.frombuffer(part, "<f4") if isinstance(part, bytes) else part for part in parts]
        return np.concatenate(arrays, dtype=np.float64)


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
