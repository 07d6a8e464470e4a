"""What an epitome sees of each image."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_visattn.epitome.looks import looks_of
from napari_visattn.epitome.parameters import EpitomeParameters, Shape
from napari_visattn.features import dinov2

DEEP_DIMENSIONS = 48
DEEP_LOOK_DIMENSIONS = 128
# Projected tokens have a deviation near 2.3, so a byte holds five deviations each way.
DEEP_LEVELS_PER_UNIT = 11


@dataclass(frozen=True)
class Measurements:
    """Images, or their patches, ready for learning and mapping."""

    values: np.ndarray
    """uint8 (n, channels, h, w): colours or features."""
    looks: np.ndarray
    """float32 (n, dimensions)."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, indices: np.ndarray | slice) -> "Measurements":
        return Measurements(self.values[indices], self.looks[indices])

    @property
    def window(self) -> Shape:
        """An image's height and width in the epitome."""
        return self.values.shape[2], self.values.shape[3]


def measure(
    thumbnails: np.ndarray,
    parameters: EpitomeParameters,
    window: Shape | None = None,
    gpu: bool = False,
) -> Measurements:
    """Measure RGB uint8 `thumbnails` (n, height, width, 3). `window` defaults to their aspect.

    With patches there is a row for each patch: an image's patches in reading order, then the
    next image's.
    """
    height, width = window or parameters.window_for(thumbnails.shape[2] / thumbnails.shape[1])
    side = parameters.patches
    if parameters.kind == "deep":
        pixels = side * dinov2.PATCH_PX
        whole, tokens = dinov2.tokens(
            _resized(thumbnails, height * pixels, width * pixels), gpu=gpu
        )
        features = tokens @ _projection(DEEP_DIMENSIONS) * DEEP_LEVELS_PER_UNIT + 128
        values = np.clip(np.rint(features), 0, 255).astype(np.uint8)
        looks = whole @ _projection(DEEP_LOOK_DIMENSIONS)
    else:
        values, looks = _resized(thumbnails, height * side, width * side), looks_of(thumbnails)
    patches = values.reshape(len(values), side, height, side, width, -1).transpose(0, 1, 3, 5, 2, 4)
    return Measurements(
        np.ascontiguousarray(patches).reshape(len(values) * side**2, -1, height, width),
        np.repeat(looks, side**2, axis=0),
    )


def _resized(images: np.ndarray, height: int, width: int) -> np.ndarray:
    return np.stack([cv2.resize(i, (width, height), interpolation=cv2.INTER_AREA) for i in images])


def _projection(dimensions: int) -> np.ndarray:
    """Return fixed orthonormal directions among DINOv2's, which roughly keep distances."""
    # Stored epitomes rely on these numbers, and NumPy promises to keep only this generator's.
    draws = np.random.RandomState(0).standard_normal((dinov2.DIMENSIONS, dimensions))
    directions, triangle = np.linalg.qr(draws)
    return (directions * np.sign(np.diag(triangle))).astype(np.float32)
