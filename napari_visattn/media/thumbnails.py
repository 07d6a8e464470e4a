"""One pass over many image files, on threads and through the cache."""

import os
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np

from napari_visattn import cache
from napari_visattn.compute.threads import thread_count
from napari_visattn.media.source import Shape
from napari_visattn.media.stills import UnreadableImageError, read_still
from napari_visattn.progress import Progress, Work

STAGE = "Reading images"
MEAN_FILES_PER_ENTRY = 1024
FILES_PER_TASK = 16


@dataclass(frozen=True)
class Scan:
    """A row for each file. A file that gave no picture has a cause, and a black thumbnail."""

    thumbnails: np.ndarray
    full_shapes: np.ndarray
    times: np.ndarray
    causes: np.ndarray

    @classmethod
    def blank(cls, count: int, shape: Shape) -> Self:
        """Return room for `count` files."""
        return cls(
            np.zeros((count, *shape, 3), np.uint8),
            np.zeros((count, 2), np.int32),
            np.full(count, "NaT", "datetime64[ms]"),
            np.full(count, "", object),
        )


STORED = [field.name for field in fields(Scan) if field.name != "causes"]


def scan(folder: Path, names: Sequence[str], shape: Shape, *, cached: bool) -> Work[Scan]:
    """Open each file at most once, for its thumbnail, size and capture time."""
    found = Scan.blank(len(names), shape)
    paths = [f"{folder}{os.sep}{name}" for name in names]

    def read(rows: np.ndarray) -> int:
        for row in rows:
            try:
                still = read_still(paths[row], shape)
            except UnreadableImageError as error:
                found.causes[row] = error.cause
            else:
                found.thumbnails[row], found.full_shapes[row] = still.pixels, still.full_shape
                found.times[row] = still.taken
        return rows[-1] + 1

    pool = ThreadPoolExecutor(thread_count())
    try:
        for run in _runs(names) if cached else [slice(0, len(names))]:
            key = cached and cache.key("thumbnails", shape, list(map(file_identity, paths[run])))
            if key and (stored := cache.load(key)):
                for name in STORED:
                    getattr(found, name)[run] = stored[name]
            # A file that failed before is tried again: the fault may have been the network's.
            unread = run.start + np.flatnonzero(found.full_shapes[run, 0] == 0)
            tasks = [
                unread[at : at + FILES_PER_TASK] for at in range(0, len(unread), FILES_PER_TASK)
            ]
            for done in pool.map(read, tasks):
                yield Progress(STAGE, done, len(names))
            if key and found.full_shapes[unread].any():
                cache.store(key, {name: getattr(found, name)[run] for name in STORED})
            yield Progress(STAGE, run.stop, len(names))
    finally:
        pool.shutdown(cancel_futures=True)
    return found


def _runs(names: Sequence[str]) -> Iterator[slice]:
    # The names decide where runs end, so a new file spoils one entry and not all that follow it.
    start = 0
    for stop, name in enumerate(names, 1):
        if stop == len(names) or zlib.crc32(os.fsencode(name)) % MEAN_FILES_PER_ENTRY == 0:
            yield slice(start, stop)
            start = stop


def file_identity(path: str) -> object:
    """Return `cache.identity` without resolving the path, which would dominate a warm opening."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return path
    return path, status.st_size, status.st_mtime_ns, status.st_ctime_ns
