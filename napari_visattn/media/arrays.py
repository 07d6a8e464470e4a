"""Pixels that are already in an array, in memory or lazy."""

import math
from collections.abc import Generator
from typing import Any

import numpy as np

from napari_visattn.errors import VisattnError
from napari_visattn.media.resampling import resample
from napari_visattn.media.timing import DEFAULT_FRAME_RATE, even_times
from napari_visattn.shape import Shape

SAMPLED_FRAMES = 9


class ArraySource:
    """An array as a `FrameSource`: ([frames,] height, width [, 3 or 4]), of any number type.

    `rgb` says whether the last axis is colour; by default it is if its length is 3 or 4. Alpha is
    laid over white. `limits` are the values shown as black and white; by default 0 and 255 for
    uint8, and otherwise taken from a few frames, once, so that brightness holds still over time.
    """

    identity = None

    def __init__(
        self,
        array: Any,
        frame_rate: float = DEFAULT_FRAME_RATE,
        name: str = "array",
        *,
        rgb: bool | None = None,
        limits: tuple[float, float] | None = None,
    ) -> None:
        sizes = tuple(int(size) for size in array.shape)
        if rgb is None:
            rgb = len(sizes) > 2 and sizes[-1] in (3, 4)
        self._has_colour_axis = rgb or (len(sizes) == 4 and sizes[-1] == 1)
        axes = sizes[:-1] if self._has_colour_axis else sizes
        if len(axes) not in (2, 3) or 0 in sizes or np.dtype(array.dtype).kind not in "buif":
            raise VisattnError(
                f"{name} is not a picture or a video: it holds {array.dtype} of shape {sizes}."
            )
        self.name = name
        self.shape: Shape = (axes[-2], axes[-1])
        self._array, self._is_still = array, len(axes) == 2
        self.times_s, self.duration_s = np.zeros(1), math.inf
        if not self._is_still:
            self.times_s, self.duration_s = even_times(axes[0], frame_rate)
        self._limits = limits or self._usual_limits()

    def __len__(self) -> int:
        return len(self.times_s)

    def frame(self, index: int) -> np.ndarray:
        """Return one (height, width, 3) uint8 frame."""
        pixels = self._pixels(index)
        black, white = self._limits
        colour = pixels[..., :3]
        if pixels.dtype != np.uint8 or (black, white) != (0, 255) or pixels.shape[-1] == 4:
            precise = np.result_type(pixels.dtype, np.float32)
            colour = (colour.astype(precise) - black) * (255 / ((white - black) or 1))
            colour = np.nan_to_num(colour.clip(0, 255))
            if pixels.shape[-1] == 4:
                opaque = 255 if pixels.dtype == np.uint8 else white or 1
                colour = 255 - (255 - colour) * np.nan_to_num(pixels[..., 3:] / opaque).clip(0, 1)
            colour = colour.round().astype(np.uint8)
        return np.ascontiguousarray(colour if colour.shape[-1] == 3 else colour.repeat(3, -1))

    def frames(
        self, start: int = 0, stop: int | None = None, shape: Shape | None = None
    ) -> Generator[np.ndarray, None, None]:
        """Yield frames in order, each covering the whole picture, area-resampled to `shape`."""
        for index in range(len(self))[start:stop]:
            yield resample(self.frame(index), shape or self.shape)

    def close(self) -> None:
        """Do nothing: the array is the caller's."""

    def _pixels(self, index: int) -> np.ndarray:
        index = range(len(self))[index]
        pixels = np.asarray(self._array if self._is_still else self._array[index])
        return pixels if self._has_colour_axis else pixels[..., None]

    def _usual_limits(self) -> tuple[float, float]:
        if self._array.dtype == np.uint8:
            return 0, 255
        low = high = 0.0
        for index in np.unique(np.linspace(0, len(self) - 1, SAMPLED_FRAMES, dtype=int)):
            colour = self._pixels(index)[..., :3]
            finite = colour[np.isfinite(colour)]
            low = min(low, float(finite.min(initial=0)))
            high = max(high, float(finite.max(initial=0)))
        if np.dtype(self._array.dtype).kind == "f":
            return low, max(high, 1.0)
        # Cameras put 10, 12 or 14 bits in a 16-bit number: white is the next power of two.
        return low, 2 ** max(1, int(high).bit_length()) - 1
