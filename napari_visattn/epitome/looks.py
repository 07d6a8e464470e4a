"""An image's overall look: a short vector that stays alike while the camera moves about a place."""

import math

import cv2
import numpy as np

from napari_visattn.media.resampling import resample

SHAPE = (48, 48)
ORIENTATIONS = 8
EDGE_BLOCKS = (4, 3)
BRIGHTNESSES = 3
TINTS = 5
TINTS_PER_LOG_RATIO = 8
DIMENSIONS = EDGE_BLOCKS[0] * EDGE_BLOCKS[1] * ORIENTATIONS + BRIGHTNESSES * TINTS**2
# Colour tells rooms apart, but changes with the light, which edges do not.
COLOUR_WEIGHT = 0.25
LINK = 0.85


def looks_of(thumbnails: np.ndarray) -> np.ndarray:
    """Return the look (n, dimensions) of RGB uint8 images: histograms of edges and of colours."""
    small = np.stack([resample(thumbnail, SHAPE) for thumbnail in thumbnails])
    return np.hstack([_edges(small), COLOUR_WEIGHT * _colours(small)]).astype(np.float32)


def blended_in_order(looks: np.ndarray) -> np.ndarray:
    """Blend each look with those just before and after it, as far as the order means anything.

    Two views of a room may look nothing alike, but the wearer passes from one to the other. Where
    successive images differ as much as any two do, as in a shuffled folder, nothing changes.
    """
    if len(looks) < 3:
        return looks
    steps = np.square(np.diff(looks, axis=0)).sum(axis=1)
    any_two = 2 * looks.var(axis=0).sum() + 1e-12
    trust = np.clip(4 * (0.9 - steps.mean() / any_two), 0, 1)
    links = (LINK * trust * np.clip(2 * (1 - steps / any_two), 0, 1)).astype(np.float32)
    return _blend_along(looks, links)


def _blend_along(looks: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Return means in which two images weigh as the product of the links between them."""
    sums, weights = looks.copy(), np.ones(len(looks), np.float32)
    for i, link in enumerate(links):
        sums[i + 1] += link * sums[i]
        weights[i + 1] += link * weights[i]
    later, later_weight = np.zeros_like(looks[0]), 0.0
    for i in range(len(links) - 1, -1, -1):
        later, later_weight = links[i] * (later + looks[i + 1]), links[i] * (later_weight + 1)
        sums[i] += later
        weights[i] += later_weight
    return sums / weights[:, None]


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
    return _histograms(bins, math.prod(EDGE_BLOCKS) * ORIENTATIONS, np.hypot(down, across))


def _colours(images: np.ndarray) -> np.ndarray:
    red, green, blue = np.moveaxis(images[:, ::2, ::2], -1, 0).astype(np.float32) + 8
    bins = ((red + green + blue) * (BRIGHTNESSES / (3 * 264))).astype(np.int32)
    for other in (red, blue):
        tint = np.log(other / green) * TINTS_PER_LOG_RATIO + TINTS / 2
        bins = bins * TINTS + np.clip(tint, 0, TINTS - 1).astype(np.int32)
    return _histograms(bins, BRIGHTNESSES * TINTS**2, np.ones(bins.shape))


def _histograms(bins: np.ndarray, size: int, weights: np.ndarray) -> np.ndarray:
    """Return the square roots of each image's shares, so that distances are Hellinger's."""
    own = bins + size * np.arange(len(bins))[:, None, None]
    counts = np.bincount(own.ravel(), weights.ravel(), size * len(bins)).reshape(-1, size)
    return np.sqrt(counts / (counts.sum(axis=1, keepdims=True) + 1e-9))
