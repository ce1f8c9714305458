"""The models that come with asrmap, in a format of its own that is a quarter the size of Kaldi's."""

from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from asrmap.errors import AsrmapError
from asrmap.formats.archive import read_archive, write_archive
from asrmap.gmm.mixture import Mixture, MixtureBank
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.topology import Topology
from asrmap.hmm.tree import Node, Split, Table, walk
from asrmap.hmm.tying import StepTransitions, TreeTying
from asrmap.hmm.units import Units
from asrmap.signal.front_end import FrontEnd
from asrmap.signal.kaldi_features import KaldiAnalysis

FOLDER = Path(__file__).parents[1] / "models"
KIND, VERSION = "built-in model", 1
MEAN_STEP, LOG_VARIANCE_STEP = 1 / 8, 1 / 8  # a mean is stored to this share of its feature's usual deviation


def builtin_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.model"))


@cache
def read_builtin(name: str) -> AcousticModel:
    if name not in builtin_names():
        raise AsrmapError(f"there is no builtin:{name}; the built-in models are {', '.join(builtin_names())}")
    return read_packed(FOLDER / f"{name}.model")


def read_packed(path: Path) -> AcousticModel:
    header, arrays = read_archive(path, KIND, VERSION)
    means, variances = arrays["means"].T * arrays["step"], np.exp(arrays["log_variances"].T * LOG_VARIANCE_STEP)
    bank = MixtureBank(Mixture(arrays["weights"].astype(float), means.copy(), variances.copy()), arrays["offsets"])
    bank = bank.with_components(weights=bank.components.weights / bank.totals(bank.components.weights)[bank.owners])
    shapes = [Topology.of(np.array(matrix)) for matrix in header["topologies"]]
    topologies = tuple(None if number is None else shapes[number] for number in header["topology_of"])
    tree = _unpacked(header["tree"], [frozenset(members) for members in header["questions"]])
    tying = TreeTying(topologies, tree, StepTransitions(arrays["keys"].astype(np.int64), arrays["rows"]))
    symbols, silence, unknown, non_speech = header["units"]
    settings = header["front_end"] | {"splice": tuple(header["front_end"]["splice"])}
    front_end = FrontEnd(KaldiAnalysis(**header["analysis"]), transform=arrays.get("transform"), **settings)
    units = Units(tuple(symbols), silence, unknown, frozenset(non_speech))
    return AcousticModel(units, tying, (bank,), front_end, occupancies=arrays["occupancies"], ipa=header["ipa"])


def write_packed(model: AcousticModel, path: Path) -> None:
    """Write a model that asrmap trained. Means and variances are rounded."""
    tying, front_end, gaussians, units = model.tying, model.front_end, model.bank.components, model.units
    assert isinstance(tying, TreeTying) and tying.trained
    shapes = list(dict.fromkeys(filter(None, tying.topologies)))
    questions = list(dict.fromkeys(node.members for node in walk(tying.tree) if isinstance(node, Split)))
    header = {
        "units": [units.symbols, units.silence, units.unknown, sorted(units.non_speech)],
        "ipa": dict(model.ipa),
        "topologies": [shape.transitions.tolist() for shape in shapes],
        "topology_of": [shapes.index(topology) if topology else None for topology in tying.topologies],
        "questions": [sorted(members) for members in questions],
        "tree": _packed(tying.tree, {members: number for number, members in enumerate(questions)}),
        "analysis": asdict(front_end.known_analysis()),
        "front_end": {name: value for name, value in vars(front_end).items() if name not in ("analysis", "transform")},
    }
    step = MEAN_STEP * np.sqrt(np.percentile(gaussians.covariances, 25, axis=0))
    arrays: dict[str, Any] = {
        "step": step,
        "means": np.rint(gaussians.means / step).astype(np.int16).T.copy(),
        "log_variances": np.rint(np.log(gaussians.covariances) / LOG_VARIANCE_STEP).astype(np.int8).T.copy(),
        "weights": np.maximum(gaussians.weights, 1e-5).astype(np.float16),
        "offsets": model.bank.offsets,
        "occupancies": np.asarray(model.occupancies),
        "keys": tying.trained.keys.astype(np.int32),
        "rows": tying.trained.rows,
    }
    if front_end.transform is not None:
        arrays["transform"] = front_end.transform.astype(np.float32)
    write_archive(path, KIND, VERSION, header, arrays)


def _packed(node: Node, questions: dict[frozenset[int], int]) -> Any:
    if isinstance(node, Split):
        return [node.key, questions[node.members], _packed(node.yes, questions), _packed(node.no, questions)]
    return [node.key, [_packed(child, questions) for child in node.children]] if isinstance(node, Table) else node


def _unpacked(node: Any, questions: list[frozenset[int]]) -> Node:
    if not isinstance(node, list):
        return node
    if len(node) == 2:
        return Table(node[0], tuple(_unpacked(child, questions) for child in node[1]))
    return Split(node[0], questions[node[1]], _unpacked(node[2], questions), _unpacked(node[3], questions))
