"""Reading each gaze file once, though every clip of a study takes a trial from it."""

import tempfile
import threading
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from napari_visattn import cache
from napari_visattn.errors import VisattnError
from napari_visattn.gaze.alignment import Alignment
from napari_visattn.gaze.readers.detect import read_gaze
from napari_visattn.gaze.viewings import Viewing, split
from napari_visattn.media.source import Shape

BUDGET_BYTES = 256 * 2**20
LARGE_BYTES = 2 * 2**20
"""Larger recordings wait in a temporary file, and count as this much: each holds a file open."""


@dataclass(frozen=True)
class _Entry:
    viewings: list[Viewing]
    shape: Shape
    cost: int

    def serves(self, shape: Shape) -> bool:
        """Return whether the file would read the same for a video of this shape."""
        return shape == self.shape or not any(
            first.recording.space == "picture" and first.recording.size == self.shape[::-1]
            for first in self.viewings[:1]
        )


_entries: OrderedDict[tuple, _Entry] = OrderedDict()
_lock = threading.Lock()


def read_viewings(path: Path, alignment: Alignment, shape: Shape) -> list[Viewing]:
    """Return each subject's trials in a gaze file, for a video of this shape."""
    size = alignment.screen_width, alignment.screen_height
    try:
        files = [cache.identity(each) for each in (path, alignment.mapping) if each]
    except OSError as error:
        raise VisattnError(f"Cannot read {error.filename}: {error.strerror}.") from error
    key = *files, size
    with _lock:
        entry = _entries.get(key)
    if entry is None or not entry.serves(shape):
        recording = read_gaze(
            path,
            size if all(size) else None,
            alignment.mapping or None,
            video_size=shape[::-1],
        )
        entry = _entry(split(recording), shape)
    with _lock:
        _entries[key] = entry
        _entries.move_to_end(key)
        while sum(each.cost for each in _entries.values()) > BUDGET_BYTES:
            _entries.popitem(last=False)
    return entry.viewings


def _entry(viewings: list[Viewing], shape: Shape) -> _Entry:
    size = sum(viewing.samples.nbytes for viewing in viewings)
    if size > LARGE_BYTES:
        with suppress(OSError):
            return _Entry(_on_disk(viewings), shape, LARGE_BYTES)
    return _Entry(viewings, shape, size + 10_000 * (len(viewings) + 1))


def _on_disk(viewings: list[Viewing]) -> list[Viewing]:
    with tempfile.TemporaryFile() as file:
        for viewing in viewings:
            file.write(viewing.samples.tobytes())
        file.flush()
        stored = np.asarray(np.memmap(file, np.float64, "r"))
    pieces = np.split(stored, np.cumsum([viewing.samples.size for viewing in viewings])[:-1])
    return [
        replace(viewing, samples=piece.reshape(viewing.samples.shape))
        for viewing, piece in zip(viewings, pieces, strict=True)
    ]
