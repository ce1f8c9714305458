"""Voice conversion beside nnmnkwii, scikit-learn and pomegranate, on CMU ARCTIC's bdl and slt.

    pip install 'setuptools<81' wheel cython scikit-learn pomegranate && pip install --no-build-isolation nnmnkwii
    python benchmarks/conversion.py speed VOICES       # CPU time on one thread
    python benchmarks/conversion.py accuracy VOICES

VOICES holds the folders bdl and slt, with at least 150 sentences each.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from nnmnkwii.baseline.gmm import MLPG
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from asrmap.commands.voice_inputs import Batch
from asrmap.conversion.mapping import Mapping
from asrmap.conversion.measures import distortion, variance_ratio
from asrmap.conversion.parallel import align
from asrmap.conversion.trajectory import with_deltas
from asrmap.conversion.voice import PAUSE_FRAMES, train_parallel
from asrmap.formats.takes import find_takes
from asrmap.gmm.em import Regulariser, initial_mixture, refine
from asrmap.gmm.mixture import Mixture
from asrmap.gmm.statistics import accumulate
from asrmap.signal.kaldi_features import KaldiAnalysis
from asrmap.signal.vocoder import Speech

RATE, SENTENCES, HELD_OUT = 16000, 150, slice(130, 150)
FRAMES, COMPONENTS, STEPS = 40_000, 32, 5
PEER_ITERATIONS = 40


def joint_frames(sources: list[np.ndarray], targets: list[np.ndarray], mapping: Mapping | None) -> np.ndarray:
    parts = []
    for source, target in zip(sources, targets, strict=True):
        own, other = align(source, target, mapping)
        parts.append(np.hstack([with_deltas(source)[own], with_deltas(target)[other]]))
    return np.concatenate(parts).astype(np.float32)


def as_sklearn(mixture: Mixture) -> GaussianMixture:
    model = GaussianMixture(len(mixture))
    model.weights_, model.means_, model.covariances_ = mixture.weights, mixture.means, mixture.covariances
    return model


def fastest(job: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def em_steppers(start: Mixture, frames: np.ndarray) -> dict[str, tuple[Callable[[], None], Callable[[], float]]]:
    """For each library, from one start: a function that does an iteration, and one that gives the log likelihood."""
    import torch
    from pomegranate.distributions import Normal
    from pomegranate.gmm import GeneralMixtureModel

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # tiny posteriors would otherwise slow both peers down
    current, regulariser = [start], Regulariser.of(start, 0)

    def our_step() -> None:
        current[0] = regulariser.maximise(current[0], accumulate(current[0], frames))

    weights, means, covariances = (part.astype(np.float32) for part in (start.weights, start.means, start.covariances))
    scikit = GaussianMixture(len(start), reg_covar=1e-6)
    scikit.weights_, scikit.means_ = weights, means
    scikit.precisions_cholesky_ = np.linalg.inv(np.linalg.cholesky(covariances)).mT.copy()

    def scikit_step() -> None:  # `fit` would add an expectation step to each call
        scikit._m_step(frames, scikit._e_step(frames)[1])

    normals = [Normal(mean.copy(), covariance.copy()) for mean, covariance in zip(means, covariances, strict=True)]
    fruit, tensor = GeneralMixtureModel(normals, weights / weights.sum(), check_data=False), torch.from_numpy(frames)

    def fruit_step() -> None:
        fruit.summarize(tensor)
        fruit.from_summaries()

    return {
        "asrmap": (our_step, lambda: accumulate(current[0], frames).log_likelihood / len(frames)),
        "scikit-learn, float32": (scikit_step, lambda: float(scikit.score(frames))),
        "pomegranate": (fruit_step, lambda: float(fruit.log_probability(tensor).mean())),
    }


def speed(voices: Path) -> None:
    """On MFCCs every 5 ms, which have the size of the vocoder's cepstra and take no time to compute."""
    analysis = KaldiAnalysis(frame_shift=5, num_mel_bins=26, num_ceps=25, cepstral_lifter=0)
    sources, targets = (
        [analysis.compute(take.samples(RATE))[:, 1:] for take in list(find_takes(voices / name).values())[:90]]
        for name in ("bdl", "slt")
    )
    frames = joint_frames(sources[:70], targets[:70], None)[:FRAMES]
    frames -= frames.mean(axis=0)
    start = refine(initial_mixture(frames, COMPONENTS), frames, prior_count=0, iterations=1)
    print(f"EM on {len(frames)} frames of {frames.shape[1]} dimensions, {COMPONENTS} Gaussians; best of {STEPS} steps")
    seconds = {}
    for name, (step, likelihood) in em_steppers(start, frames).items():
        seconds[name] = fastest(step, STEPS)
        ratio = seconds[name] / seconds["asrmap"]
        print(f"  {name:<22} {seconds[name]:.3f} s  {ratio:4.1f}x  log likelihood {likelihood():.3f} a frame")

    inputs = [with_deltas(source).astype(np.float64) for source in sources[70:]]
    ours, theirs = Mapping(start, frames.shape[1] // 2), MLPG(as_sklearn(start))
    own = fastest(lambda: [ours.convert(features) for features in inputs])
    other = fastest(lambda: [theirs.transform(features) for features in inputs])
    print(f"Trajectories of {len(inputs)} sentences ({sum(map(len, inputs))} frames) by the best sequence of Gaussians")
    print(f"  asrmap {own:.3f} s, nnmnkwii {other:.3f} s: {other / own:.1f}x")


def accuracy(voices: Path) -> None:
    """nnmnkwii's model is fitted by scikit-learn, on the pairs of frames that asrmap's last alignment gives."""
    sources, targets = (
        list(Batch(0).analyse(dict(list(find_takes(voices / name).items())[:SENTENCES]), RATE, None).values())
        for name in ("bdl", "slt")
    )
    tests, answers = ([speech.trimmed() for speech in side[HELD_OUT]] for side in (sources, targets))

    def report(name: str, shapes: list[np.ndarray]) -> None:
        pairs = list(zip(tests, shapes, strict=True))
        converted = [replace(test, cepstra=np.column_stack([test.cepstra[:, 0], shape])) for test, shape in pairs]
        ratio = variance_ratio([shape[test.speaking] for test, shape in pairs], spoken(answers))
        print(f"  {name:<44} {distortion(converted, answers):.2f} dB  variance ratio {ratio:.2f}", flush=True)

    report("unconverted", [test.shape for test in tests])
    for count in (40, 130):
        print(f"{count} training sentences")
        for mixtures in (8, None):
            model = train_parallel(sources[:count], targets[:count], RATE, mixtures=mixtures)
            name = f"asrmap, {len(model.mapping.mixture)} Gaussians"
            report(name, [model.convert(test, global_variance=False).shape for test in tests])
            report(f"{name}, global variance", [model.convert(test).shape for test in tests])
        trimmed = ([speech.trimmed(PAUSE_FRAMES).shape for speech in side[:count]] for side in (sources, targets))
        frames = joint_frames(*trimmed, model.mapping)
        for mixtures in (8, 32):
            peer = MLPG(GaussianMixture(mixtures, max_iter=PEER_ITERATIONS, random_state=0).fit(frames))
            report(f"nnmnkwii, {mixtures} Gaussians", [peer.transform(with_deltas(test.shape)) for test in tests])


def spoken(speaker: list[Speech]) -> list[np.ndarray]:
    return [speech.shape[speech.speaking] for speech in speaker]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["speed", "accuracy"])
    parser.add_argument("voices", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        {"speed": speed, "accuracy": accuracy}[arguments.what](arguments.voices)
