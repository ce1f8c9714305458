"""The short-time analysis that HTK and Kaldi have in common. Their filter banks differ, so those are passed in."""

from typing import NamedTuple

import numpy as np

from asrmap.arrays import Floats

BLOCK_VALUES = 1 << 16  # frames are analysed in blocks that stay in the processor's cache


class FilterBank(NamedTuple):
    """`window` is float32, and `weights` is (half the FFT size, channels), for the bins below the Nyquist frequency."""

    window: Floats
    fft_size: int
    weights: Floats
    preemphasis: float
    remove_mean: bool
    use_power: bool
    raw_energy: bool

    def apply(self, frames: Floats, noise: Floats | None = None) -> tuple[Floats, Floats]:
        """The (T, channels) outputs for (T, window) float32 frames, and each frame's energy.

        `noise` is a block of rows that is added again and again, as dither.
        """
        count, size = frames.shape
        step = max(4, BLOCK_VALUES // self.fft_size) if noise is None else len(noise)
        outputs, energy = np.empty((count, self.weights.shape[1]), np.float32), np.empty(count, np.float32)
        raw, emphasised = np.empty((2, min(count, step), size), np.float32)
        padded = np.zeros((len(raw), self.fft_size), np.float32)
        averager, coefficient = np.full(size, 1 / size, np.float32), np.float32(-self.preemphasis)
        for first in range(0, count, step):
            n = min(step, count - first)
            block, x, y = slice(first, first + n), raw[:n], emphasised[:n]
            np.add(frames[block], 0 if noise is None else noise[:n], out=x)
            if self.remove_mean:
                x -= (x @ averager)[:, None]
            # Pre-emphasis runs over the block as one row; each frame's first sample is then put right.
            np.multiply(x.ravel()[:-1], coefficient, out=y.ravel()[1:])
            y[:, 0] = x[:, 0] * coefficient
            y += x
            np.multiply(y, self.window, out=padded[:n, :size])
            measured = x if self.raw_energy else padded[:n]
            np.vecdot(measured, measured, out=energy[block])
            # With a norm, NumPy keeps to single precision. The scaling is undone at the end.
            squares = np.fft.rfft(padded[:n], norm="forward").view(np.float32)
            np.square(squares, out=squares)
            power = squares[:, 0:-2:2] + squares[:, 1:-2:2]
            np.matmul(power if self.use_power else np.sqrt(power), self.weights, out=outputs[block])
        outputs *= float(self.fft_size) ** (1 + self.use_power)
        return outputs, energy


def mel(hertz: Floats | float) -> Floats:
    """The mel scale without its constant factor."""
    return np.log1p(np.divide(hertz, 700))


def hertz(mels: Floats) -> Floats:
    return 700 * np.expm1(mels)


def triangles(mels: Floats, edges: Floats) -> Floats:
    """(FFT bins, channels) weights. `edges` are the channels' centres and one point past each end."""
    widths = np.diff(edges)
    rising, falling = (mels[:, None] - edges[:-2]) / widths[:-1], (edges[2:] - mels[:, None]) / widths[1:]
    return np.maximum(0, np.minimum(rising, falling))


def cosines(channels: int, count: int) -> Floats:
    """(channels, count): the cosine transform, with the first column scaled like the others."""
    return np.cos(np.pi / channels * np.outer(np.arange(channels) + 0.5, np.arange(count))) * np.sqrt(2 / channels)


def lifter(length: float, count: int) -> Floats:
    return 1 + length / 2 * np.sin(np.pi * np.arange(count) / (length or 1))


def plp(outputs: Floats, centres: Floats, compression: float, order: int, count: int) -> Floats:
    """(T, count) cepstra by perceptual linear prediction (Hermansky, 1990), from channels at `centres` hertz.

    The first is the log of the prediction error.
    """
    steps, square = len(centres) + 1, centres**2
    auditory = (outputs * ((square / (square + 1.6e5)) ** 2 * (square + 1.44e6) / (square + 9.61e6))) ** compression
    basis = np.cos(np.pi / steps * np.outer(np.arange(order + 1), np.arange(steps + 1))) / steps
    basis[:, [1, -2]] += basis[:, [0, -1]] / 2  # the first and last channel stand for the ends of the spectrum too
    correlation = basis[:, 1:-1] @ auditory.T
    error, predictor = correlation[0].copy(), np.zeros((order, len(outputs)))
    for i in range(order):  # Levinson and Durbin's recursion, on all frames at once
        reflection = (correlation[i + 1] + (predictor[:i] * correlation[i:0:-1]).sum(axis=0)) / error
        error *= np.maximum(1 - reflection**2, 1e-5)
        predictor[:i] -= reflection * predictor[:i][::-1]
        predictor[i] = -reflection
    cepstra = np.empty((count, len(outputs)))
    cepstra[0] = np.log(error)
    for i in range(1, count):
        cepstra[i] = -predictor[i - 1] - np.arange(i - 1, 0, -1) / i @ (predictor[: i - 1] * cepstra[i - 1 : 0 : -1])
    return cepstra.T
