"""Running a function over shards of images, whose bounds never depend on the number of threads."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from napari_visattn.compute.backend import Backend
from napari_visattn.compute.threads import thread_count
from napari_visattn.epitome.measurements import Measurements
from napari_visattn.epitome.model import Geometry

T = TypeVar("T")


def shard_rows(measurements: Measurements, geometry: Geometry, backend: Backend) -> list[slice]:
    """Cut the images into equal shards that suit the back end's memory."""
    rough_scores = 4 * 8 * geometry.parameters.stels * math.prod(geometry.grid)
    size = backend.batch_size(rough_scores + 4 * 12 * math.prod(measurements.values.shape[1:]))
    size = math.ceil(len(measurements) / math.ceil(len(measurements) / min(size, 4096)))
    return [slice(start, start + size) for start in range(0, len(measurements), size)]


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _pool(backend: Backend) -> Iterator[Callable]:
    # Threads that each take a shard beat threads that share one small matrix product.
    with _blas().limit(limits=1), ThreadPoolExecutor(thread_count()) as pool:
        yield map if backend.is_gpu or thread_count() == 1 else pool.map


def over_shards(
    function: Callable[[Measurements], T],
    measurements: Measurements,
    geometry: Geometry,
    backend: Backend,
) -> list[T]:
    """Return the result of `function` on each shard, in order."""
    with _pool(backend) as apply:
        shards = [measurements[rows] for rows in shard_rows(measurements, geometry, backend)]
        return list(apply(function, shards))
