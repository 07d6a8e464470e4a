"""Descriptions of an image's edges that need no download and survive a change of light."""

from dataclasses import dataclass
from typing import Self

import cv2
import numba
import numpy as np

ORIENTATIONS = 8
CELL_SIZES_PX = (4, 7)
LAYOUT_CELL_PX = 14
CELLS_A_SIDE = 4
WORDS = 64
REDUCED_DIMENSIONS = 48
# Height in the picture says more about a place than left or right, which a turned head changes.
POSITION_WEIGHTS = (1.5, 0.7)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale the last axis to length 1. Zero vectors stay zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-6)[..., None]


@dataclass(frozen=True)
class Edges:
    """The strength of an image's gradient against its surroundings, and its angle in turns."""

    strength: np.ndarray
    turns: np.ndarray

    @classmethod
    def of(cls, image: np.ndarray) -> Self:
        """Measure (height, width, 3) uint8 on a log scale, where a gain in light is an offset."""
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)
        grey = cv2.GaussianBlur(60 * np.log(grey + 12), (0, 0), 0.7)
        across, down = (cv2.Sobel(grey, -1, *axis, ksize=1) for axis in ((1, 0), (0, 1)))
        size, radians = cv2.cartToPolar(across, down)
        return cls(size / (cv2.blur(size, (9, 9)) + 2), radians / np.float32(2 * np.pi))

    def cells(self, size_px: int, *, signed: bool) -> np.ndarray:
        """Return (rows, columns, 8) histograms. Unsigned, dark on light equals light on dark."""
        bins = self.turns * np.float32(ORIENTATIONS * (1 if signed else 2))
        return _histograms(self.strength, bins, size_px)

    def layout(self) -> np.ndarray:
        """Return where edges of each orientation lie, as one unit vector."""
        return unit(np.sqrt(self.cells(LAYOUT_CELL_PX, signed=False)).ravel())

    def patches(self, *, signed: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return dense RootSIFT-like descriptors (n, 128), and their places within ±0.5 (n, 2)."""
        descriptors, places = [], []
        for size_px in CELL_SIZES_PX:
            windows = np.lib.stride_tricks.sliding_window_view(
                self.cells(size_px, signed=signed), (CELLS_A_SIDE, CELLS_A_SIDE, ORIENTATIONS)
            )
            grid = windows.shape[:2]
            descriptors.append(windows.reshape(grid[0] * grid[1], -1))
            places.append((np.indices(grid).reshape(2, -1).T + 0.5) / grid - 0.5)
        joined = np.concatenate(descriptors)
        joined /= joined.sum(axis=1, keepdims=True) + 1
        return np.sqrt(joined), np.concatenate(places, dtype=np.float32)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _histograms(strength: np.ndarray, bins: np.ndarray, size_px: int) -> np.ndarray:
    """Share each pixel between its two nearest orientations and four nearest cells."""
    height, width = strength.shape
    rows, columns = height // size_px, width // size_px
    cells = np.zeros((rows + 2, columns + 2, ORIENTATIONS), np.float32)
    across = ((np.arange(width) + 0.5) * columns / width + 0.5).astype(np.float32)
    line = np.empty((columns + 2, ORIENTATIONS), np.float32)
    for y in range(height):
        line[:] = 0
        for x in range(width):
            column, low = int(across[x]), int(bins[y, x])
            right = across[x] - column
            upper = strength[y, x] * (bins[y, x] - low)
            lower = strength[y, x] - upper
            low, high = low % ORIENTATIONS, (low + 1) % ORIENTATIONS
            line[column, low] += lower * (1 - right)
            line[column, high] += upper * (1 - right)
            line[column + 1, low] += lower * right
            line[column + 1, high] += upper * right
        down = (y + 0.5) * rows / height + 0.5
        row = int(down)
        cells[row] += line * np.float32(1 - (down - row))
        cells[row + 1] += line * np.float32(down - row)
    return cells[1:-1, 1:-1] / np.float32(size_px**2)


@dataclass(frozen=True)
class Vocabulary:
    """Typical patches of one collection, for VLAD (Jégou et al. 2010).

    The words of unsigned edges also have a place in the picture, and recognise a view by night.
    Those of signed edges have none, and recognise a kind of place from any viewpoint.
    """

    signed: bool
    mean: np.ndarray
    axes: np.ndarray
    words: np.ndarray

    @classmethod
    def learn(cls, images: np.ndarray, *, signed: bool, seed: int) -> Self:
        """Learn from about 20,000 patches of these images."""
        from sklearn.cluster import kmeans_plusplus

        random = np.random.default_rng(seed)
        descriptors, places = [], []
        for image in images:
            patches, where = Edges.of(image).patches(signed=signed)
            chosen = random.permutation(len(patches))[: 20_000 // len(images)]
            descriptors.append(patches[chosen])
            places.append(where[chosen])
        sample = np.concatenate(descriptors)
        variances, axes = np.linalg.eigh(np.cov(sample.T))
        # Half whitening: full whitening would raise noise to the level of structure.
        axes = (axes / np.maximum(variances, 1e-9) ** 0.25)[:, -REDUCED_DIMENSIONS:]
        draft = cls(signed, sample.mean(axis=0), axes.astype(np.float32), np.empty(0))
        points = draft._points(sample, np.concatenate(places))
        words, _ = kmeans_plusplus(points[::4], WORDS, random_state=seed)
        for _ in range(15):
            sums, counts = _sums_by_word(points, words)
            words = np.where(counts > 0, sums / np.maximum(counts, 1), words)
        return cls(signed, draft.mean, draft.axes, words)

    def encode(self, edges: Edges) -> np.ndarray:
        """Return how an image's patches depart from each word, as one unit vector."""
        sums, counts = _sums_by_word(self._points(*edges.patches(signed=self.signed)), self.words)
        residuals = sums - counts * self.words
        return unit(unit(np.sign(residuals) * np.sqrt(np.abs(residuals))).ravel())

    def _points(self, descriptors: np.ndarray, places: np.ndarray) -> np.ndarray:
        points = unit(descriptors @ self.axes - self.mean @ self.axes)
        if self.signed:
            return points
        return np.hstack([points, places * np.array(POSITION_WEIGHTS, np.float32)])


def _sums_by_word(points: np.ndarray, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    nearest = (points @ words.T - 0.5 * (words**2).sum(axis=1)).argmax(axis=1)
    members = np.eye(len(words), dtype=np.float32)[nearest]
    return members.T @ points, np.bincount(nearest, minlength=len(words))[:, None].astype("f4")
