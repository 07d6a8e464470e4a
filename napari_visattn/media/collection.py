"""Many images to learn from and browse: a folder, a video sampled at an interval, or an array."""

import dataclasses
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from napari_visattn import cache
from napari_visattn.errors import VisattnError
from napari_visattn.media.arrays import ArraySource
from napari_visattn.media.pictures import FilePictures, Pictures, ReadPictures
from napari_visattn.media.source import FrameSource, Shape
from napari_visattn.media.stills import list_images
from napari_visattn.media.thumbnails import scan
from napari_visattn.progress import Progress, Work
from napari_visattn.storage import PathLike

PREVIEW_SHAPE = (48, 48)
DEFAULT_INTERVAL_S = 1.0
MAX_IMAGES = 5_000_000
FRAME_PREFIX = "frame"


@dataclass(frozen=True, eq=False, repr=False)
class Collection:
    """Images in their natural order. Any thread may read them.

    Attributes
    ----------
    path : The folder or video, absolute. None for an array.
    names : Relative POSIX paths, or `frame000120` for frame 120 of a video or an array.
    times : datetime64[ms] on the camera's clock, NaT where unknown. A video's count from
        1970-01-01, and it is not `dated`.
    shapes : (n, 2) upright heights and widths.
    previews : (n, height, width, 3) uint8 thumbnails, made while opening.
    skipped : The name and cause of each file that gave no picture.
    interval_s : The time between a video's samples. None for the other kinds.
    """

    path: Path | None
    names: list[str]
    times: np.ndarray
    shapes: np.ndarray
    previews: np.ndarray
    pictures: Pictures
    skipped: list[tuple[str, str]] = field(default_factory=list)
    interval_s: float | None = None

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"<Collection of {len(self)} images from {self.path or 'an array'}>"

    @property
    def dated(self) -> bool:
        """Whether `times` are dates, and not time into a video."""
        return self.interval_s is None

    @cached_property
    def shape(self) -> Shape:
        """The commonest height and width."""
        return Counter(map(tuple, self.shapes.tolist())).most_common(1)[0][0]

    @cached_property
    def identity(self) -> str | None:
        """What to key a cache of per-image results by. None for pixels held in memory."""
        identity = self.pictures.identity(self.names)
        return None if identity is None else cache.key(identity)

    def indices_of(self, names: Sequence[str]) -> np.ndarray:
        """Return the index of each name, or -1 where the collection has no such image."""
        index = {name: at for at, name in enumerate(self.names)}
        return np.array([index.get(name, -1) for name in names], np.intp)

    def image(self, index: int, shape: Shape | None = None) -> np.ndarray:
        """Return one upright (height, width, 3) uint8 image, stretched to `shape` if given."""
        return self.pictures.image(self.names[index], shape)

    def thumbnails(
        self, shape: Shape, indices: Sequence[int] | np.ndarray | None = None
    ) -> Work[np.ndarray]:
        """Return (n, height, width, 3) uint8, each the whole picture stretched to `shape`.

        Those of the whole collection go through the cache; chosen `indices` are read afresh.
        """
        if tuple(shape) == self.previews.shape[1:3]:
            return self.previews if indices is None else self.previews[np.asarray(indices, np.intp)]
        names = self.names if indices is None else [self.names[index] for index in indices]
        return (yield from self.pictures.thumbnails(names, shape, indices is None))

    def subset(self, indices: Sequence[int] | np.ndarray) -> Self:
        """Return the collection of these images alone, in the order given."""
        indices = np.asarray(indices, np.intp)
        names = [self.names[index] for index in indices]
        if names == self.names:
            return self
        times, shapes, previews = self.times[indices], self.shapes[indices], self.previews[indices]
        return dataclasses.replace(self, names=names, times=times, shapes=shapes, previews=previews)

    def retouched(self, read: Callable[[int], np.ndarray]) -> Self:
        """Return the collection with `read(index)` for each image, and the same previews."""
        index_of = {name: index for index, name in enumerate(self.names)}
        return dataclasses.replace(self, pictures=ReadPictures(lambda name: read(index_of[name])))

    def close(self) -> None:
        """Let go of a video's file and frames."""
        self.pictures.close()


def open_collection(
    source: PathLike | np.ndarray,
    *,
    interval_s: float = DEFAULT_INTERVAL_S,
    at_most: int | None = None,
) -> Work[Collection]:
    """Open nested folders, a video sampled every `interval_s`, or an array of images.

    One pass finds the damaged files and makes the previews. `at_most` opens an evenly spread
    sample, without reading the rest.
    """
    if not isinstance(source, str | os.PathLike):
        frames = ArraySource(source)
        indices = _spread(np.arange(len(frames)), at_most)
        unknown = np.full(len(indices), "NaT", "datetime64[ms]")
        return (yield from _of_frames(frames, indices, unknown))
    path = Path(source).resolve()
    if path.is_dir():
        return (yield from _of_folder(path, at_most))
    if not path.exists():
        raise VisattnError(f"Cannot read {source}: there is no such folder or video.")
    return (yield from _of_video(path, interval_s, at_most))


def listing_of(source: FrameSource, path: Path) -> Collection:
    """Return every frame of an open video or folder under its name, with nothing read ahead."""
    if path.is_dir():
        names = list_images(path)
        pictures: Pictures = FilePictures(path)
    else:
        names, pictures = _named_frames(source, np.arange(len(source)))
    times, shapes = np.full(len(names), "NaT", "M8[ms]"), np.tile(source.shape, (len(names), 1))
    previews = np.empty((len(names), 0, 0, 3), np.uint8)
    return Collection(path.resolve(), names, times, shapes, previews, pictures)


def _spread(rows: np.ndarray, at_most: int | None) -> np.ndarray:
    count = min(len(rows), at_most or len(rows))
    return rows[np.arange(count) * len(rows) // count]


def _of_folder(folder: Path, at_most: int | None) -> Work[Collection]:
    yield Progress("Listing images", 0, 1)
    names = list_images(folder)
    if not names:
        raise VisattnError(f"{folder} holds no images (JPEG, PNG, TIFF, BMP, WebP, AVIF or PPM).")
    if len(names) > MAX_IMAGES:
        raise VisattnError(f"{folder} holds more than {MAX_IMAGES:,} images: open a part of it.")
    names = [names[row] for row in _spread(np.arange(len(names)), at_most)]
    found = yield from scan(folder, names, PREVIEW_SHAPE, cached=True)
    readable = found.causes == ""
    skipped = [(names[row], found.causes[row]) for row in np.flatnonzero(~readable)]
    if not readable.any():
        raise VisattnError(f"No image in {folder} can be read, such as {': '.join(skipped[0])}.")
    # Closed up in place: one damaged file must not cost a second copy of every preview.
    rows = np.flatnonzero(readable)
    for at in np.flatnonzero(rows != np.arange(len(rows))):
        found.thumbnails[at] = found.thumbnails[rows[at]]
    names, previews = [names[row] for row in rows], found.thumbnails[: len(rows)]
    times, shapes = found.times[rows], found.full_shapes[rows]
    return Collection(folder, names, times, shapes, previews, FilePictures(folder), skipped)


def _of_video(path: Path, interval_s: float, at_most: int | None) -> Work[Collection]:
    from napari_visattn.media.opening import open_source

    if not 0 < interval_s < np.inf:
        raise VisattnError(f"The interval must be above 0 seconds, not {interval_s}.")
    video = open_source(path)
    # The first frame of each interval. The tolerance keeps 0.3 / 0.1 from rounding down to 2.
    _, indices = np.unique(np.floor((video.times_s + 1e-6) / interval_s), return_index=True)
    indices = _spread(indices, at_most)
    times = np.rint(1000 * video.times_s[indices]).astype(np.int64).astype("datetime64[ms]")
    try:
        sampled = yield from _of_frames(video, indices, times)
    except BaseException:
        video.close()
        raise
    return dataclasses.replace(sampled, path=path, interval_s=interval_s)


def _named_frames(source: FrameSource, indices: np.ndarray) -> tuple[list[str], ReadPictures]:
    return [f"{FRAME_PREFIX}{index:06d}" for index in indices], ReadPictures(
        lambda name: source.frame(int(name.removeprefix(FRAME_PREFIX))),
        source.identity,
        source.close,
    )


def _of_frames(source: FrameSource, indices: np.ndarray, times: np.ndarray) -> Work[Collection]:
    names, pictures = _named_frames(source, indices)
    previews = yield from pictures.thumbnails(names, PREVIEW_SHAPE, cached=True)
    shapes = np.tile(source.shape, (len(names), 1))
    return Collection(None, names, times, shapes, previews, pictures)
