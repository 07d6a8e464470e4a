"""Turning a classifier's scores into probabilities, from scores on labels that it had not seen."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

# The prior's width on the log scale. It keeps a few labels, all right, from implying certainty.
PRIOR_WIDTH = 0.5


def losses(scores: np.ndarray, labels: np.ndarray, sharpness: float) -> np.ndarray:
    """Return -log p(label) for each row of (n, classes) scores."""
    return -log_softmax(sharpness * scores, axis=1)[np.arange(len(labels)), labels]


def fit_sharpness(scores: np.ndarray, labels: np.ndarray, expected: float) -> float:
    """Return the factor whose softmax fits held-out scores best (temperature scaling)."""

    def cost(log_ratio: float) -> float:
        misfit = losses(scores, labels, expected * np.exp(log_ratio)).sum()
        return float(misfit + 0.5 * (log_ratio / PRIOR_WIDTH) ** 2)

    best = minimize_scalar(cost, bounds=(-6, 3), options={"xatol": 0.01})
    return expected * float(np.exp(best.x))
