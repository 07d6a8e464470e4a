"""The stel epitome's equations as printed, with FFTs in float64: the reference for the fast form.

Jojic et al., eq. 5 to 9, with the Gaussian's normaliser restored, a palette for each shift, and the
sign of eq. 8 corrected. Images are (3, h, w) from 0 to 1, and stel probabilities (S, H, W).
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.special import softmax, xlogy


@dataclass(frozen=True)
class Posterior:
    """One image's Q."""

    shifts: np.ndarray
    """q(ℓ), (H, W)."""
    stels: np.ndarray
    """q(s), (S, H, W)."""
    coverage: np.ndarray
    """The chance (H, W) that the image covers each pixel."""
    free_energies: list[float]
    """After each update of q(ℓ) and of q(s)."""


def e_step(stels: np.ndarray, image: np.ndarray, floor: float, iterations: int = 3) -> Posterior:
    shape = stels.shape[1:]
    powers = fft.rfft2(np.concatenate([np.ones_like(image[:1]), image, image**2]), shape)
    q, energies = stels, []
    for _ in range(iterations):
        moments = fft.irfft2(powers.conj()[:, None] * fft.rfft2(q), shape)
        count = np.maximum(moments[0], 1e-9)
        mean = moments[1:4] / count  # eq. 6
        variance = np.maximum(moments[4:] / count - mean**2, floor)  # eq. 7
        constant = (mean**2 / variance + np.log(2 * np.pi * variance)).sum(axis=0) / 2
        costs = np.concatenate([constant[None], -mean / variance, 0.5 / variance])
        shifts = softmax(-(costs * moments).sum(axis=(0, 1)))  # eq. 8
        misfit = fft.irfft2((powers[:, None] * fft.rfft2(shifts * costs)).sum(axis=0), shape)
        energies.append(_free_energy(stels, q, shifts, misfit))
        q = softmax(np.log(stels) - misfit, axis=0)  # eq. 9
        energies.append(_free_energy(stels, q, shifts, misfit))
    coverage = fft.irfft2(powers[0] * fft.rfft2(shifts), shape)
    return Posterior(shifts, q, np.maximum(coverage, 0), energies)


def _free_energy(stels: np.ndarray, q: np.ndarray, shifts: np.ndarray, misfit: np.ndarray) -> float:
    """Return eq. 5, under a uniform prior over shifts."""
    mapping = xlogy(shifts, shifts).sum() + np.log(shifts.size)
    return float(mapping + (xlogy(q, q) + q * (misfit - np.log(stels))).sum())


def m_step(posteriors, pseudocount: float) -> np.ndarray:
    counts = pseudocount + sum(each.coverage * each.stels for each in posteriors)
    return counts / counts.sum(axis=0)


def learn(images, stels: np.ndarray, floor: float, pseudocount: float, passes: int) -> np.ndarray:
    """Run batch EM from the probabilities `stels`."""
    for _ in range(passes):
        stels = m_step((e_step(stels, image, floor) for image in images), pseudocount)
    return stels
