"""Simulate two speakers with VocalTractLab, in the layout of MOCHA-TIMIT. SYNTHETIC: nothing here is measured.

    python simulate.py OUT [SENTENCES]

`male` is VocalTractLab's own speaker, and `female` has the anatomy that it derives for a woman of twenty.
Both say the same nonsense sentences, each with their own timing and pitch. Needs vocaltractlab-cython (GPL-3).
"""

import multiprocessing
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy.interpolate import CubicSpline
from scipy.optimize import minimize

VOWELS = ["a", "e", "i", "o", "u", "E", "I", "O", "U", "@", "aI", "aU"]  # SAMPA
ONSETS = ["p", "t", "k", "b", "d", "g", "m", "n", "f", "v", "s", "z", "S", "l", "j", "h"]
CODAS = ["p", "t", "k", "m", "n", "N", "s", "f", "l"]
# MOCHA's coils, each as a vertex of one of the mid-sagittal outlines.
SENSORS = {
    "li": ("lower", 19),
    "ul": ("upper", 32),
    "ll": ("lower", 26),
    "tt": ("tongue", 30),
    "tb": ("tongue", 23),
    "td": ("tongue", 16),
    "v": ("upper", 10),
}
TONGUE = ("TCX", "TCY", "TBY", "TTX", "TTY")
PITCH = {"male": 110.0, "female": 200.0}
STATE_SAMPLES, SYNTHESIS_RATE, AUDIO_RATE, EMA_RATE = 440, 44100, 16000, 200
SENSOR_NOISE_MM, AUDIO_NOISE = 0.1, 2e-4


def sentence(number: int, timing: np.random.Generator) -> list[tuple[str, float]]:
    """Phones that depend on the number alone, with a speaker's durations."""
    choose, phones = np.random.default_rng(number), []
    for _ in range(7):
        phones += [(choose.choice(ONSETS), 0.08), (choose.choice(VOWELS), 0.13)]
        if choose.random() < 0.4:
            phones.append((choose.choice(CODAS), 0.07))
    tempo = timing.uniform(0.9, 1.1)
    return [("", 0.12), *((phone, length * tempo * timing.uniform(0.8, 1.25)) for phone, length in phones), ("", 0.12)]


def motor_program(vtl, phones: list[tuple[str, float]]) -> tuple[np.ndarray, np.ndarray]:  # noqa: ANN001
    """Tract and glottis parameters of the built-in speaker, every STATE_SAMPLES samples."""
    with tempfile.TemporaryDirectory() as folder:
        segments, gestures, motor = (f"{folder}/{name}" for name in ("segments", "gestures", "motor"))
        Path(segments).write_text("".join(f"name = {phone}; duration_s = {length:f};\n" for phone, length in phones))
        vtl.phoneme_file_to_gesture_file(segments, gestures)
        vtl.gesture_file_to_motor_file(gestures, motor)
        lines = [line for line in Path(motor).read_text().splitlines() if not line.startswith("#")]
    step = STATE_SAMPLES // vtl.get_constants()["n_samples_per_state"]
    return np.loadtxt(lines[3::2])[::step], np.loadtxt(lines[2::2])[::step]


def become_female(vtl):  # noqa: ANN001, ANN201
    """Change the anatomy, and return the function that carries tract parameters over to it."""

    def openings(states: np.ndarray) -> np.ndarray:
        return np.sqrt([vtl.tract_state_to_tube_state(state)["tube_area"][8:].min() for state in states])

    closures = [f"{place}-closure({vowel})" for place in ("tt-alveolar", "tb-velar") for vowel in "aiu"]
    shapes = np.array([vtl.get_shape(name, "tract") for name in [*"ieuoIUE", *closures]])
    wanted, before = openings(shapes), vtl.get_param_info("tract")
    vtl.set_anatomy_from_age(240, False)
    after = vtl.get_param_info("tract")

    def carry(states: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        columns, shift = [], dict(zip(TONGUE, shifts, strict=True))
        for values, old, new in zip(states.T, before, after, strict=True):
            pivot = [0] if old["name"] in ("TCX", "TBX", "TRX") else []  # each side of 0 has its own scale
            moved = np.interp(values, [old["min"], *pivot, old["max"]], [new["min"], *pivot, new["max"]])
            columns.append(moved + shift.get(old["name"], 0))
        return np.column_stack(columns)

    # Scaling alone presses the tongue against the palate: shift it until constrictions are as wide as they were.
    def mismatch(shifts: np.ndarray) -> float:
        return np.square(openings(carry(shapes, shifts)) - wanted).sum()

    start = np.vstack([np.zeros(len(TONGUE)), -0.2 * np.eye(len(TONGUE))]) - 0.1
    best = minimize(mismatch, start[0], method="Nelder-Mead", options={"initial_simplex": start, "maxfev": 100})
    return lambda states: carry(states, best.x)


def simulate(speaker: str, out: Path, count: int) -> None:
    import vocaltractlab_cython as vtl

    (out / speaker).mkdir(parents=True, exist_ok=True)
    randoms = [np.random.default_rng([number, int(PITCH[speaker])]) for number in range(count)]
    sentences = [sentence(number, random) for number, random in enumerate(randoms)]
    programs = [motor_program(vtl, phones) for phones in sentences]  # a new anatomy has no stored shapes
    carry = become_female(vtl) if speaker == "female" else np.copy
    for number, (random, phones, (tract, glottis)) in enumerate(zip(randoms, sentences, programs, strict=True), 1):
        tract, glottis, times = carry(tract), glottis.copy(), np.arange(len(tract)) * STATE_SAMPLES / SYNTHESIS_RATE
        tune = CubicSpline(np.linspace(0, times[-1], 6), random.normal(np.linspace(0.1, -0.1, 6), 0.07))
        glottis[:, 0] = PITCH[speaker] * np.exp(tune(times))
        audio = soxr.resample(4 * vtl.synth_block(tract, glottis, STATE_SAMPLES), SYNTHESIS_RATE, AUDIO_RATE)
        stem = out / speaker / f"{speaker}_{number:03d}"
        soundfile.write(stem.with_suffix(".wav"), audio + random.normal(0, AUDIO_NOISE, len(audio)), AUDIO_RATE)

        outlines = [vtl.get_outlines(state) for state in tract[::2]]
        centimetres = [np.concatenate([found[part][vertex] for part, vertex in SENSORS.values()]) for found in outlines]
        sampled = np.arange(0, times[::2][-1], 1 / EMA_RATE)
        positions = random.normal(10 * CubicSpline(times[::2], centimetres)(sampled), SENSOR_NOISE_MM)
        header = "\t".join(["time", *(f"{sensor}_{axis}[mm]" for sensor in SENSORS for axis in "xy")])
        np.savetxt(stem.with_suffix(".ema"), np.c_[sampled, positions], "%.3f", "\t", header=header, comments="")

        ends = np.cumsum([length for _, length in phones])
        lines = [
            f"{end - span:.3f} {end:.3f} {phone or 'sil'}\n" for (phone, span), end in zip(phones, ends, strict=True)
        ]
        stem.with_suffix(".lab").write_text("".join(lines))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    for name in PITCH:
        # One forked process each: the library has one global speaker, and crashes on a normal exit once it is changed.
        arguments = (name, Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 120)
        process = multiprocessing.get_context("fork").Process(target=simulate, args=arguments)
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(f"the simulation of the {name} speaker failed")
