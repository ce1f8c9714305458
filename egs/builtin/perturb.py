"""Copies of speech as other speakers, rooms and microphones might have given it."""

import zlib
from dataclasses import dataclass, replace

import numpy as np
import soxr
from scipy import fft, signal

from asrmap.arrays import Floats
from asrmap.corpus.corpus import AudioSource, Corpus


@dataclass(frozen=True)
class Perturbed:
    """The `setting` fixes speed, room and noise, and is shared by the utterances of one pretend speaker."""

    source: AudioSource
    setting: int
    seed: int

    def read(self, sample_rate: int) -> Floats:
        setting, rng = np.random.default_rng(self.setting), np.random.default_rng(self.seed)
        samples = soxr.resample(self.source.read(sample_rate), setting.uniform(0.88, 1.12), 1.0, quality="LQ")
        if setting.random() < 0.3:
            times = np.arange(int(0.3 * sample_rate)) / sample_rate
            echo = setting.standard_normal(len(times)) * np.exp(-6.9 * times / setting.uniform(0.1, 0.6))
            echo *= 10 ** (-setting.uniform(2, 15) / 20) / np.linalg.norm(echo)
            echo[0] = 1
            samples = signal.oaconvolve(samples, echo.astype(np.float32))[: len(samples)]
        if setting.random() < 0.6:
            size = fft.next_fast_len(len(samples), real=True)
            hertz = np.linspace(0, sample_rate / 2, size // 2 + 1, dtype=np.float32)
            bumps = np.interp(np.sqrt(hertz), np.linspace(0, np.sqrt(hertz[-1]), 12), setting.normal(0, 0.5, 12))
            colour = (hertz + 80) ** -setting.uniform(0, 1) * np.exp(bumps, dtype=np.float32)
            noise = fft.irfft(fft.rfft(rng.standard_normal(size, np.float32)) * colour, size)[: len(samples)]
            loud = np.sqrt(np.percentile(np.square(samples[: len(samples) // 400 * 400]).reshape(-1, 400).mean(1), 85))
            samples = samples + noise * (loud / noise.std() * 10 ** (-setting.uniform(12, 40) / 20))
        if setting.random() < 0.15:
            lowpass = signal.butter(8, setting.uniform(0.45, 0.9), output="sos")
            samples = signal.sosfilt(lowpass, samples)
        return samples.astype(np.float32)


def perturbed(corpus: Corpus, copy: int) -> Corpus:
    """Each speaker becomes several with one to four utterances, as mean normalisation must cope with so few."""
    rng, utterances = np.random.default_rng(copy), []
    for speaker, own in corpus.by_speaker().items():
        groups = np.repeat(np.arange(len(own)), rng.integers(1, 5, len(own)))
        for place, group in zip(rng.permutation(len(own)), groups, strict=False):
            utterance, pretend = own[place], f"{speaker}+{copy}+{group}"
            audio = Perturbed(utterance.audio, zlib.crc32(pretend.encode()), int(rng.integers(1 << 32)))
            utterances.append(replace(utterance, speaker=pretend, audio=audio))
    return Corpus(tuple(utterances))
