"""The first layer: a stream of frames becomes a stream of feature channels."""

from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain

import numpy as np

from napari_visattn.attention import itti
from napari_visattn.attention.grid import grid_shape, level_shape
from napari_visattn.attention.model import STEP_S, AttentionModel
from napari_visattn.compute.arrays import like
from napari_visattn.compute.backend import Array, Backend, namespace
from napari_visattn.compute.pixels import colour_planes
from napari_visattn.compute.prefetch import map_ahead
from napari_visattn.compute.threads import thread_count
from napari_visattn.media.source import FrameSource


def channel_names(model: AttentionModel) -> tuple[str, ...]:
    """Return the name of each feature channel, in order."""
    return itti.CHANNELS


class ChannelExtractor:
    """Reads frames in order."""

    def __init__(self, model: AttentionModel) -> None:
        self._model = model

    def batches(
        self, source: FrameSource, backend: Backend, start: int, stop: int
    ) -> Generator[tuple[int, Array], None, None]:
        """Yield each batch's first frame, and its (n, channels, height, width) maps."""
        grid = grid_shape(source.shape)
        steps = np.diff(source.times_s, prepend=-STEP_S) / STEP_S

        def read(frames: Iterator[np.ndarray]) -> Iterator[tuple[int, np.ndarray]]:
            last = next(frames)
            frames = chain([last], frames) if start == 0 else frames
            for first in range(start, stop, 8):
                batch = [last, *(next(frames) for _ in range(min(8, stop - first)))]
                last = batch[-1]
                yield first, np.stack(batch)

        def extract(item: tuple[int, np.ndarray]) -> tuple[int, Array]:
            planes = colour_planes(backend.upload(item[1]))
            speed = like(1 / steps[item[0] :][: len(item[1]) - 1, None, None], planes)
            maps = itti.conspicuity(planes, speed, grid, self._model.features)
            return item[0], namespace(maps).permute_dims(maps, (1, 0, 2, 3))

        with closing(source.frames(max(start - 1, 0), stop, level_shape(grid, 0))) as frames:
            yield from map_ahead(extract, read(frames), thread_count())
