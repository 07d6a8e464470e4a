"""Stochastic saliency: a Kalman filter at each location (Kimura et al., section 3.3)."""

import numpy as np

from napari_visattn.attention.model import STEP_S, Kalman
from napari_visattn.compute.arrays import follow, like
from napari_visattn.compute.backend import Array, namespace

# The adaptive filter keeps each variance above this share of the model's, or a still scene would
# become certain and never be looked at again.
LEAST_VARIANCE = 0.01


class KalmanFilter:
    """Eq. 2, run over batches of frames in order. The first frame is taken at face value."""

    def __init__(self, settings: Kalman) -> None:
        self._settings = settings
        self._time_s = -np.inf
        self._mean: Array | None = None
        self._variance: Array = settings.observation_noise**2
        self._noises: tuple[Array, Array] = settings.observation_noise**2, settings.process_noise**2

    def update(self, saliency: Array, times_s: np.ndarray) -> tuple[Array, Array]:
        """Return the response's mean and deviation for (n, height, width) saliency maps.

        The deviation is (n, 1, 1), since all locations share it, unless the filter is adaptive.
        """
        steps = np.diff(times_s, prepend=self._time_s) / STEP_S
        self._time_s = times_s[-1]
        run = self._adaptive if self._settings.adaptive else self._shared
        means, variances = run(saliency, steps)
        self._mean = means[-1, ...]
        return means, namespace(means).sqrt(variances)

    def _shared(self, saliency: Array, steps: np.ndarray) -> tuple[Array, Array]:
        observation, process = self._noises
        gains = np.empty(len(steps))
        for frame, step in enumerate(steps):
            gains[frame] = 1 / (1 + observation / (self._variance + process * step))
            self._variance = gains[frame] * observation
        variances = like(gains[:, None, None] * observation, saliency)
        return follow(saliency, gains, self._mean), variances

    def _adaptive(self, saliency: Array, steps: np.ndarray) -> tuple[Array, Array]:
        """Remark 1, by matching each noise to a running mean of what the filter saw of it."""
        xp, settings = namespace(saliency), self._settings
        floors = settings.observation_noise**2, settings.process_noise**2
        means, variances = [], []
        mean, variance, noises = self._mean, self._variance, self._noises
        for seen, step in zip(xp.unstack(saliency), steps.tolist(), strict=True):
            if mean is None:
                mean, variance = seen, xp.full_like(seen, variance)
            else:
                step = max(step, 1e-3)
                predicted = variance + noises[1] * step
                gain = predicted / (predicted + noises[0])
                correction = gain * (seen - mean)
                mean, variance = mean + correction, gain * noises[0]
                observed = (seen - mean) ** 2 + variance, correction**2 / step
                rate = -float(np.expm1(-step * STEP_S / settings.adaptation_s))
                observation, process = (
                    xp.maximum(old + rate * (new - old), LEAST_VARIANCE * floor)
                    for old, new, floor in zip(noises, observed, floors, strict=True)
                )
                noises = observation, process
            means.append(mean)
            variances.append(variance)
        self._variance, self._noises = variance, noises
        return xp.stack(means), xp.stack(variances)


def steady_gain(settings: Kalman) -> float:
    """Return the share of each new map that the settled filter takes, for a standard step."""
    ratio = (settings.process_noise / settings.observation_noise) ** 2
    return float((np.sqrt(ratio**2 + 4 * ratio) - ratio) / 2)
