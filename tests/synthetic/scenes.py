"""Synthetic scenes whose structure is known, for the epitome's tests and benchmarks."""

import numpy as np
from scipy import ndimage


def index_map(shape, stels: int, random: np.random.Generator, grain: float = 3.0) -> np.ndarray:
    """Return blobs of stel numbers on a torus."""
    fields = random.standard_normal((stels, *shape))
    return ndimage.gaussian_filter(fields, (0, grain, grain), mode="wrap").argmax(axis=0)


def crops(indices, shifts, window, palettes, random: np.random.Generator) -> np.ndarray:
    """Return noisy RGB uint8 views of an index map, each in its own palette (n, stels, 3)."""
    tiled = np.pad(indices, [(0, side) for side in window], mode="wrap")
    images = np.empty((len(shifts), *window, 3), np.uint8)
    for image, (top, left), palette in zip(images, shifts, palettes, strict=True):
        colours = palette[tiled[top : top + window[0], left : left + window[1]]]
        image[:] = np.clip(colours + random.normal(0, 4, colours.shape), 0, 255)
    return images


def lifelog(count: int, places: int, shape=(24, 32), seed: int = 0, stay: int = 10):
    """Return the images of a camera that moves between places as the light changes, and the places.

    The places are the same whatever the seed.
    """
    world, random = np.random.default_rng(2**32), np.random.default_rng(seed)
    visited = np.repeat(random.permutation(-(-count // stay)) % places, stay)[:count]
    images = np.empty((count, *shape, 3), np.uint8)
    for place in range(places):
        scene = index_map(2 * np.array(shape), 5, world, shape[0] / world.uniform(4, 10))
        palette, here = world.uniform(20, 235, (5, 3)), np.flatnonzero(visited == place)
        shifts = random.integers(0, np.array(shape) // 3, (len(here), 2))
        light = random.uniform(0.8, 1.1, (len(here), 1, 1))
        images[here] = crops(scene, shifts, shape, palette * light, random)
    return images, visited
