"""Where a collection's pixels come from: files, or a function such as a video's decoder."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from napari_visattn import cache
from napari_visattn.media.resampling import resample
from napari_visattn.media.source import Shape
from napari_visattn.media.stills import UnreadableImageError, read_image
from napari_visattn.media.thumbnails import STAGE, file_identity, scan
from napari_visattn.progress import Progress, Work


class Pictures(Protocol):
    """Images by name."""

    def image(self, name: str, shape: Shape | None) -> np.ndarray:
        """Return one image, stretched to `shape` if that is given."""

    def thumbnails(self, names: Sequence[str], shape: Shape, cached: bool) -> Work[np.ndarray]:
        """Return many at one shape, through the cache if `cached`."""

    def identity(self, names: Sequence[str]) -> object | None:
        """Return what changes when any of these images does, or None if nothing would tell."""

    def close(self) -> None:
        """Let go of open files."""


@dataclass(frozen=True)
class FilePictures(Pictures):
    """The files under a folder."""

    folder: Path

    def image(self, name: str, shape: Shape | None) -> np.ndarray:
        """Decode one file."""
        return read_image(self.folder / name, shape)

    def thumbnails(self, names: Sequence[str], shape: Shape, cached: bool) -> Work[np.ndarray]:
        """Decode on threads. A file that has been spoiled since it was listed is an error."""
        found = yield from scan(self.folder, names, shape, cached=cached)
        if spoiled := np.flatnonzero(found.causes != "").tolist():
            raise UnreadableImageError(self.folder / names[spoiled[0]], found.causes[spoiled[0]])
        return found.thumbnails

    def identity(self, names: Sequence[str]) -> object:
        """Return each file's path, size and dates."""
        return [file_identity(f"{self.folder}{os.sep}{name}") for name in names]

    def close(self) -> None:
        """Do nothing: no file stays open."""


@dataclass(frozen=True)
class ReadPictures(Pictures):
    """Whatever `read` gives for a name. `origin` identifies it for the cache, if anything can."""

    read: Callable[[str], np.ndarray]
    origin: object | None = None
    release: Callable[[], None] = lambda: None

    def image(self, name: str, shape: Shape | None) -> np.ndarray:
        """Read one image."""
        return self.read(name) if shape is None else resample(self.read(name), shape)

    def thumbnails(self, names: Sequence[str], shape: Shape, cached: bool) -> Work[np.ndarray]:
        """Read them in turn, which suits a video."""
        identity = self.identity(names) if cached else None
        key = cache.key("thumbnails", shape, identity) if identity else None
        if key and (stored := cache.load(key)):
            return stored["thumbnails"]
        thumbnails = np.empty((len(names), *shape, 3), np.uint8)
        for row, name in enumerate(names):
            thumbnails[row] = self.image(name, shape)
            yield Progress(STAGE, row + 1, len(names))
        if key:
            cache.store(key, {"thumbnails": thumbnails})
        return thumbnails

    def identity(self, names: Sequence[str]) -> object | None:
        """Return the origin with the names."""
        return None if self.origin is None else (self.origin, list(names))

    def close(self) -> None:
        """Call `release`."""
        self.release()
