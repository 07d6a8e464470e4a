"""Soft evidence for faces, from the frontal-face cascade that scikit-image ships.

A detector answers yes or no. Attention needs less: a window that passes most of the cascade's
stages is already a likely place to look, and catches turned heads that a detector drops.
"""

from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from xml.etree import ElementTree

import numpy as np

from napari_visattn.compute.arrays import histogram, like, lookup
from napari_visattn.compute.backend import Array, namespace
from napari_visattn.compute.cascade import Cascade, stages_passed
from napari_visattn.compute.pixels import integral_image
from napari_visattn.compute.separable import Shape, blur

WINDOW_PX = 24
SCALES = tuple(1.4 * 1.22**step for step in range(11))
STRIDE = 2.5  # in pixels of the cascade's own window
VOTE_UNITS = 1 << 20  # whole-number votes add up to the same on every device
EYE_LEVEL = 0.45  # how far down its window a face is looked at
SIZE_CLASSES = ((0, 0.7), (60, 1.0), (120, 1.6))  # smallest window in pixels, and blur in cells
EVIDENCE_PER_STAGE = 0.9  # in nats: a stage lets through under half of what is no face
FIRST_TELLING_STAGE = 10


@dataclass(frozen=True)
class _Rules:
    blocks: np.ndarray  # (weak, 4): a pattern's x and y, and one block's width and height
    votes: np.ndarray
    ends: np.ndarray
    thresholds: np.ndarray


@cache
def _rules() -> _Rules:
    text = (files("skimage") / "data" / "lbpcascade_frontalface_opencv.xml").read_bytes()
    root = ElementTree.fromstring(text)

    def numbers(tag: str) -> np.ndarray:
        return np.array([(node.text or "").split() for node in root.iter(tag)], float)

    nodes, leaves = numbers("internalNodes").astype(np.int64), numbers("leafValues")
    codes = np.arange(256)
    in_subset = (nodes[:, 3 + (codes >> 5)] >> (codes & 31)) & 1
    votes = np.where(in_subset, leaves[:, :1], leaves[:, 1:])
    return _Rules(
        numbers("rect")[nodes[:, 2]],
        np.ascontiguousarray(np.rint(votes * VOTE_UNITS), np.int32),
        np.cumsum([len(stage) for stage in root.iter("weakClassifiers")], dtype=np.int32),
        np.rint((numbers("stageThreshold")[:, 0] - 1e-5) * VOTE_UNITS).astype(np.int32),
    )


def _corners(scale: float, row_length: int) -> np.ndarray:
    """Scale each pattern about its middle, keeping its nine blocks equal."""
    start, block = np.split(_rules().blocks, 2, axis=1)
    scaled = np.rint(block * scale)
    first = np.maximum(np.rint((start + 1.5 * block) * scale - 1.5 * scaled), 0)
    x, y = (first[:, axis, None] + scaled[:, axis, None] * np.arange(4) for axis in (0, 1))
    return (y[:, :, None] * row_length + x[:, None, :]).reshape(-1, 16)


@lru_cache(maxsize=8)
def _search(picture: Shape, grid: Shape) -> tuple[Cascade, np.ndarray]:
    """Return the cascade over every window, and each window's bin by size class and cell."""
    height, width = picture
    origins, sizes, bins = [], [], []
    for size, scale in enumerate(SCALES):
        side = WINDOW_PX * scale
        tops, lefts = (np.arange(0, end - side - 2, STRIDE * scale).astype(int) for end in picture)
        rows = ((tops + EYE_LEVEL * side) * grid[0] / height).astype(int)
        columns = ((lefts + side / 2) * grid[1] / width).astype(int)
        size_class = sum(side >= smallest for smallest, _ in SIZE_CLASSES) - 1
        origins.append((tops[:, None] * (width + 1) + lefts).ravel())
        sizes.append(np.full(len(origins[-1]), size))
        bins.append(((size_class * grid[0] + rows[:, None]) * grid[1] + columns).ravel())
    rules = _rules()
    cascade = Cascade(
        np.stack([_corners(scale, width + 1) for scale in SCALES]).astype(np.int32),
        rules.votes,
        rules.ends,
        rules.thresholds,
        np.concatenate(origins).astype(np.int32),
        np.concatenate(sizes).astype(np.int32),
    )
    return cascade, np.concatenate(bins)


def face_evidence(frames: Array, grid: Shape) -> Array:
    """Return (n, *grid) maps for uint8 RGB frames: about 1 for each window that shows a face."""
    xp = namespace(frames)
    count = frames.shape[0]
    cascade, bins = _search(frames.shape[1:3], grid)
    passed = xp.reshape(stages_passed(integral_image(frames), cascade), (-1,))
    (telling,) = xp.nonzero(passed >= FIRST_TELLING_STAGE)
    missed = xp.astype(len(cascade.ends) - lookup(passed, telling), xp.float32)
    per_frame = len(SIZE_CLASSES) * grid[0] * grid[1]
    where = telling // len(bins) * per_frame
    where = where + lookup(like(bins, frames, np.int32), telling % len(bins))
    votes = histogram(where, xp.exp(-EVIDENCE_PER_STAGE * missed), count * per_frame)
    votes = xp.reshape(votes, (count, len(SIZE_CLASSES), *grid))
    return sum(
        blur(votes[:, index, ...], sigma) * (2 * np.pi * sigma**2)
        for index, (_, sigma) in enumerate(SIZE_CLASSES)
    )
