"""Geometry on the epitome's torus. Positions are (row, column), on the last axis."""

import numpy as np

from napari_visattn.shape import Shape


def offset(start: np.ndarray, end: np.ndarray, shape: Shape) -> np.ndarray:
    """Return the shortest way from `start` to `end`, which may cross an edge."""
    sides = np.asarray(shape)
    return (np.subtract(end, start) + sides / 2) % sides - sides / 2


def mean(positions: np.ndarray, shape: Shape) -> np.ndarray:
    """Return the circular mean of `positions` (n, 2)."""
    turns = 2 * np.pi / np.asarray(shape)
    return np.angle(np.exp(1j * positions * turns).sum(axis=0)) / turns % shape


def lattice(shape: Shape) -> np.ndarray:
    """Return every position (rows × columns, 2) of a grid, row by row."""
    return np.indices(shape).reshape(2, -1).T


def blur_matrix(length: int, radius: float) -> np.ndarray:
    """Return the matrix that blurs a ring of `length` places by a Gaussian of this deviation."""
    apart = np.abs(np.arange(length)[:, None] - np.arange(length))
    # The faint tail lets places far from every image lean on the nearest, and avoids denormals.
    weights = np.exp(-0.5 * (np.minimum(apart, length - apart) / radius) ** 2) + 1e-6
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
