"""An image's overall look: a short vector that stays alike while the camera moves about a place."""

import cv2
import numpy as np

SHAPE = (48, 64)
ORIENTATIONS = 8
EDGE_BLOCKS = (3, 2)
COLOUR_LEVELS = (4, 3, 3)


def looks_of(thumbnails: np.ndarray) -> np.ndarray:
    """Return the look (n, dimensions) of RGB uint8 images: histograms of edges and of colours."""
    small = np.stack([cv2.resize(t, SHAPE[::-1], interpolation=cv2.INTER_AREA) for t in thumbnails])
    return np.hstack([_edges(small), _colours(small)]).astype(np.float32)


def _edges(images: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(images.reshape(-1, SHAPE[1], 3), cv2.COLOR_RGB2GRAY).reshape(-1, *SHAPE)
    level = np.sqrt(grey, dtype=np.float32)
    down = level[:, 2:, 1:-1] - level[:, :-2, 1:-1]
    across = level[:, 1:-1, 2:] - level[:, 1:-1, :-2]
    direction = np.rint(np.arctan2(down, across) * (ORIENTATIONS / np.pi)).astype(np.int32)
    rows, columns = (
        np.arange(n) * blocks // n for n, blocks in zip(down.shape[1:], EDGE_BLOCKS, strict=True)
    )
    block = rows[:, None] * EDGE_BLOCKS[1] + columns
    bins = block * ORIENTATIONS + direction % ORIENTATIONS
    return _histograms(bins, np.prod(EDGE_BLOCKS) * ORIENTATIONS, np.hypot(down, across))


def _colours(images: np.ndarray) -> np.ndarray:
    pixels = images[:, ::2, ::2].astype(np.int32)
    return _histograms(((pixels >> 6) * (16, 4, 1)).sum(-1), 64, np.ones(pixels.shape[:3]))


def _histograms(bins: np.ndarray, size: int, weights: np.ndarray) -> np.ndarray:
    """Return the square roots of each image's shares, so that distances are Hellinger's."""
    own = bins + size * np.arange(len(bins))[:, None, None]
    counts = np.bincount(own.ravel(), weights.ravel(), size * len(bins)).reshape(-1, size)
    return np.sqrt(counts / (counts.sum(axis=1, keepdims=True) + 1e-9))
