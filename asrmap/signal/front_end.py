"""How audio becomes the features of a model."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal, Protocol

import numpy as np

from asrmap.arrays import Floats
from asrmap.errors import AsrmapError
from asrmap.signal.context import add_deltas, splice


class Analysis(Protocol):
    """What is computed from one utterance's samples alone. Each kind is a frozen dataclass of its options."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def sample_rate(self) -> int: ...

    @property
    def frame_period(self) -> float:
        """The true time from one frame to the next, in seconds."""

    @property
    def dimension(self) -> int: ...

    def compute(self, samples: Floats) -> Floats:
        """(T, dimension) float32 from mono samples on the scale of 16-bit integers. T is 0 if they are too few."""


@dataclass(frozen=True, eq=False)
class FrontEnd:
    """An analysis, normalisation by speaker, deltas or splicing, and a linear or affine transform, in that order.

    `analysis` is None where a model's files do not say what it was.
    """

    analysis: Analysis | None = None
    normalisation: Literal["none", "mean", "mean and variance"] = "none"
    delta_order: int = 0
    delta_window: int = 2
    splice: tuple[int, int] = (0, 0)
    transform: Floats | None = None

    @property
    def frame_period(self) -> float:
        """Seconds from one frame to the next: the usual 10 ms if the analysis is not known."""
        return self.analysis.frame_period if self.analysis else 0.01

    def known_analysis(self) -> Analysis:
        if self.analysis is None:
            raise AsrmapError(
                "the model does not say how its features were computed: put its feature configuration "
                "beside it (mfcc.conf for Kaldi, config for HTK)"
            )
        return self.analysis

    def normalise(self, utterances: list[Floats], moments: Floats | None = None) -> list[Floats]:
        """Normalise the analysed utterances of one speaker, by their own `moments_of` unless others are given."""
        if self.normalisation == "none" or not utterances:
            return utterances
        count, sums, squares = moments_of(utterances) if moments is None else moments
        # MFA leaves pitch, which comes last, as it is.
        normalised = np.arange(len(sums), 0, -1) > getattr(self.analysis, "unnormalised", 0)
        mean = sums / count * normalised
        centred = [frames - mean.astype(np.float32) for frames in utterances]
        if self.normalisation == "mean":
            return centred
        variance = np.where(normalised, np.maximum(squares / count - mean * mean, 1e-20), 1)
        return [frames / np.sqrt(variance).astype(np.float32) for frames in centred]

    def expand(self, frames: Floats) -> Floats:
        """The model's features, from one normalised utterance."""
        if self.delta_order:
            frames = add_deltas(frames, self.delta_order, self.delta_window)
        if any(self.splice):
            frames = splice(frames, *self.splice)
        return frames if self.transform is None else apply_transform(self.transform, frames)

    def differences(self, other: "FrontEnd") -> list[str]:
        """What differs, each as `name: this against that`. Empty if the features are the same."""
        pairs = {name: (getattr(self, name), getattr(other, name)) for name in ("normalisation", "splice")}
        pairs["deltas (order, window)"] = self._deltas, other._deltas
        ours, theirs = self.analysis, other.analysis
        if ours is not None and type(ours) is type(theirs):
            compared = [option.name for option in fields(ours) if option.compare]
            pairs |= {name.replace("_", " "): (getattr(ours, name), getattr(theirs, name)) for name in compared}
        else:
            our_kind, their_kind = (type(one).__name__ if one else "unknown" for one in (ours, theirs))
            pairs["analysis"] = our_kind, their_kind
        found = [f"{name}: {first} against {second}" for name, (first, second) in pairs.items() if first != second]
        if not _same_matrix(self.transform, other.transform):
            found.append("the feature transform (LDA matrix)")
        return found

    @property
    def _deltas(self) -> tuple[int, int] | None:
        return (self.delta_order, self.delta_window) if self.delta_order else None


def moments_of(utterances: list[Floats]) -> Floats:
    """(3, D): the sums of 1, x and x squared over all frames."""
    moments = np.zeros((3, utterances[0].shape[1]))
    for frames in utterances:
        precise = frames.astype(np.float64)
        moments += np.full(moments.shape[1], len(frames)), precise.sum(axis=0), np.einsum("td,td->d", precise, precise)
    return moments


def apply_transform(matrix: Floats, frames: Floats) -> Floats:
    """Multiply each frame by a matrix. A column more than the frames have is an offset."""
    width = frames.shape[1]
    if matrix.shape[1] not in (width, width + 1):
        raise AsrmapError(
            f"the model's transform takes {matrix.shape[1]} values, and its front end gives {width}: "
            "check its feature and splicing options"
        )
    matrix = matrix.astype(np.float32, copy=False)
    result = frames @ matrix[:, :width].T
    return result + matrix[:, width] if matrix.shape[1] > width else result


def _same_matrix(first: Floats | None, second: Floats | None) -> bool:
    if first is None or second is None:
        return first is second
    return first.shape == second.shape and np.allclose(first, second, rtol=1e-4, atol=1e-6)
