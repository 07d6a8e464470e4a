"""Copies of the images for sharing, with faces and people's own boxes blurred."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from napari_visattn.compute.threads import thread_count
from napari_visattn.errors import VisattnError
from napari_visattn.media.collection import Collection
from napari_visattn.media.source import Shape
from napari_visattn.media.stills import resized
from napari_visattn.progress import Progress, Work
from napari_visattn.scenes.history import Box
from napari_visattn.scenes.labelling import Indices, Labelling
from napari_visattn.scenes.store import LabelStore
from napari_visattn.storage import PathLike, replacing

SEARCH_SIDE_PX = 800
WINDOW_PX = 24
MARGIN = 0.25
BLURRED_CELLS = 4


@cache
def _cascade() -> Any:
    from skimage.feature import Cascade

    return Cascade(str(files("skimage") / "data" / "lbpcascade_frontalface_opencv.xml"))


def detect_boxes(image: np.ndarray) -> list[Box]:
    """Return a box round each frontal face. It errs towards too many, and still misses some."""
    scale = min(SEARCH_SIDE_PX / max(image.shape[:2]), 2)
    size = [max(1, round(scale * side)) for side in image.shape[1::-1]]
    grey = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
    if min(size) <= WINDOW_PX:
        return []
    found = _cascade().detect_multi_scale(
        grey, 1.2, 1, (WINDOW_PX, WINDOW_PX), (min(size), min(size)), min_neighbor_number=2
    )
    boxes = []
    for face in found:
        left, top, side = face["c"] / scale, face["r"] / scale, face["width"] / scale
        near, far = MARGIN * side, (1 + MARGIN) * side
        boxes.append((left - near, top - near, left + far, top + far))
    return boxes


def blur(image: np.ndarray, boxes: Iterable[Box]) -> np.ndarray:
    """Return a copy in which each box keeps no more than 4×4 colours, smoothly blended."""
    image = image.copy()
    for left, top, right, bottom in boxes:
        rows, columns = (
            slice(max(0, int(min(ends))), max(0, int(np.ceil(max(ends)))))
            for ends in ((top, bottom), (left, right))
        )
        if (patch := image[rows, columns]).size:
            size = patch.shape[1::-1]
            cells = [int(np.clip(side // 8, 1, BLURRED_CELLS)) for side in size]
            patch[:] = cv2.resize(cv2.resize(patch, cells, interpolation=cv2.INTER_AREA), size)
    return image


def shareable_image(labelling: Labelling, index: int, *, blur_faces: bool = True) -> np.ndarray:
    """Return an image as it is exported. Boxes that a person drew are always blurred."""
    pictures = _Blurred(labelling.collection, labelling.store, blur_faces)
    return pictures.image(labelling.collection.names[index], None)


def blurred(collection: Collection, store: LabelStore) -> Collection:
    """Return the collection with its images blurred as in an export, for a mosaic to draw on.

    Its `previews` stay as they are: they are too small to show a face.
    """
    return replace(collection, pictures=_Blurred(collection, store, blur_faces=True))


@dataclass(frozen=True)
class _Blurred:
    original: Collection
    store: LabelStore
    blur_faces: bool

    def image(self, name: str, shape: Shape | None) -> np.ndarray:
        image = self.original.pictures.image(name, None)
        image = blur(
            image, self.store.boxes(name) + (detect_boxes(image) if self.blur_faces else [])
        )
        return image if shape is None else resized(image, shape)

    def thumbnails(self, names: Sequence[str], shape: Shape, cached: bool) -> Work[np.ndarray]:
        thumbnails = np.empty((len(names), *shape, 3), np.uint8)
        for row, name in enumerate(names):
            yield Progress("Blurring faces", row, len(names))
            thumbnails[row] = self.image(name, shape)
        return thumbnails

    def identity(self, names: Sequence[str]) -> None:
        return None

    def close(self) -> None:
        pass


def export_images(
    labelling: Labelling, folder: PathLike, indices: Indices | None = None, blur_faces: bool = True
) -> Work[int]:
    """Write the images that are not private to a new folder, and return how many there were.

    They are JPEGs under their own names, without metadata, which may hold a place or a preview.
    """
    collection, folder = labelling.collection, Path(folder).resolve()
    if collection.path is not None and folder.is_relative_to(collection.path):
        raise VisattnError(f"{folder} is inside the collection: export to another folder.")
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise VisattnError(f"{folder} is not empty: export images to a new folder.")
    labelling.store.sync()
    chosen = np.arange(len(collection)) if indices is None else np.unique(indices).astype(np.intp)
    chosen = chosen[~labelling.private()[chosen]]

    def path_of(index: int) -> Path:
        name = collection.names[index]
        return draft / (name if name.lower().endswith((".jpg", ".jpeg")) else f"{name}.jpg")

    def write(index: int) -> None:
        path_of(index).parent.mkdir(parents=True, exist_ok=True)
        image = shareable_image(labelling, index, blur_faces=blur_faces)
        Image.fromarray(image).save(path_of(index), quality=92)

    with replacing(folder) as draft, ThreadPoolExecutor(thread_count()) as pool:
        draft.mkdir()
        for start in range(0, len(chosen), batch := 4 * thread_count()):
            yield Progress("Exporting images", start, len(chosen))
            list(pool.map(write, chosen[start : start + batch].tolist()))
        # An export takes minutes, in which someone may have found another image to hide.
        labelling.store.sync()
        hidden = chosen[labelling.private()[chosen]]
        for index in hidden:
            path_of(index).unlink()
    return len(chosen) - len(hidden)
