"""The question that best divides some events in two, each half being one Gaussian."""

from typing import NamedTuple

import numpy as np

from asrmap.arrays import Bools, Floats, Ints
from asrmap.hmm.tree import RIGHT
from asrmap.jit import summing_kernel

VARIANCE_FLOOR = 0.01  # of the variance of all events


class Choice(NamedTuple):
    gain: float
    key: int
    question: int


class Splitter:
    """`contexts` and `totals` are those of `Events`. A split must leave `min_count` frames on either side."""

    def __init__(self, contexts: Ints, totals: Floats, questions: Bools, min_count: float) -> None:
        means, squares = np.split(totals[:, 1:].sum(axis=0) / totals[:, 0].sum(), 2)
        answers = np.ascontiguousarray(questions.T)
        marks = np.random.default_rng(0).integers(1, 2**62, len(answers))
        floor = np.maximum(VARIANCE_FLOOR * (squares - np.square(means)), 1e-15)
        events = np.ascontiguousarray(contexts, np.int64), np.ascontiguousarray(totals, np.float64)
        self._arguments = *events, answers, marks, floor.astype(np.float64), float(min_count)

    def best(self, rows: Ints) -> Choice | None:
        choice = Choice(*_best_split(rows, *self._arguments))
        return choice if choice.key >= 0 else None


@summing_kernel
def _fit(totals: Floats, floor: Floats) -> float:
    """The log likelihood of frames in their own Gaussian, less what every split has alike."""
    dimension, share, logs = len(floor), 1 / totals[0], 0.0
    sums, squares = totals[1 : 1 + dimension], totals[1 + dimension :]
    for start in range(0, dimension, 16):  # runs whose product cannot overflow
        product = 1.0
        for column in range(np.uint64(start), np.uint64(min(start + 16, dimension))):
            mean = sums[column] * share
            variance = squares[column] * share - mean * mean
            product *= variance if variance > floor[column] else floor[column]
        logs += np.log(product)
    return -0.5 * totals[0] * logs


@summing_kernel
def _best_split(
    rows: Ints, contexts: Ints, totals: Floats, answers: Bools, marks: Ints, floor: Floats, min_count: float
) -> tuple[float, int, int]:
    """`answers` is (units, questions). Of the questions that divide the units alike, the first is taken."""
    (unit_count, question_count), width = answers.shape, totals.shape[1]
    sums, units = np.empty((min(unit_count, len(rows)), width)), np.empty(unit_count, np.int64)
    places, signatures = np.empty(unit_count, np.int64), np.empty(question_count, np.int64)
    whole, one, other = np.empty(width), np.empty(width), np.empty(width)
    slots = 64
    while slots < 2 * question_count:
        slots *= 2
    tried = np.empty(slots, np.int64)
    best_gain, best_key, best_question = -np.inf, -1, -1
    for key in range(RIGHT + 1):
        places[:], whole[:], count = -1, 0.0, 0
        for row in rows:
            unit = contexts[row, key]
            if places[unit] < 0:
                places[unit], units[count], sums[count] = count, unit, 0.0
                count += 1
            total, values = sums[places[unit]], totals[row]
            for column in range(width):
                total[column] += values[column]
                whole[column] += values[column]
        least = max(min_count, 1e-7 * whole[0])
        if count < 2 or whole[0] < 2 * least:
            continue
        # A question's signature stands for the units that it parts from the first one.
        signatures[:], tried[:], first = 0, 0, answers[units[0]]
        for place in range(1, count):
            said, mark = answers[units[place]], marks[units[place]]
            for question in range(question_count):
                signatures[question] ^= mark if said[question] != first[question] else 0
        undivided = _fit(whole, floor)
        for question in range(question_count):
            signature = signatures[question]
            slot = signature & (slots - 1)
            while tried[slot] and tried[slot] != signature:
                slot = (slot + 1) & (slots - 1)
            if not signature or tried[slot]:
                continue
            tried[slot], agreeing = signature, 0
            for place in range(count):
                agreeing += answers[units[place], question]
            one[:], fewer = 0.0, 2 * agreeing < count
            for place in range(count):
                if answers[units[place], question] == fewer:
                    values = sums[place]
                    for column in range(width):
                        one[column] += values[column]
            if min(one[0], whole[0] - one[0]) >= least:
                for column in range(width):
                    other[column] = whole[column] - one[column]
                gain = _fit(one, floor) + _fit(other, floor) - undivided
                if gain > best_gain + 1e-9 * abs(gain):  # rounding must not choose between equal splits
                    best_gain, best_key, best_question = gain, key, question
    return best_gain, best_key, best_question
