"""Learning epitomes, and mapping images into them, without a window."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from napari_visattn.compute.cluster import open_cluster
from napari_visattn.compute.device import Device, choose_backend
from napari_visattn.compute.threads import limit_threads
from napari_visattn.epitome.atlas import Atlas
from napari_visattn.epitome.model import Epitome
from napari_visattn.epitome.mosaic import mosaic
from napari_visattn.epitome.parameters import EpitomeParameters
from napari_visattn.epitome.store import load_epitome, open_atlas, save_atlas
from napari_visattn.epitome.survey import learn_atlas, map_atlas
from napari_visattn.errors import VisattnError
from napari_visattn.media.collection import DEFAULT_INTERVAL_S, Collection, open_collection
from napari_visattn.progress import Report, finish
from napari_visattn.storage import PathLike, refuse_input_as_output, replacing


def learn_epitome(
    images: PathLike | np.ndarray,
    output: PathLike | None = None,
    *,
    start: PathLike | Epitome | None = None,
    interval_s: float = DEFAULT_INTERVAL_S,
    device: Device = "auto",
    threads: int | None = None,
    seed: int = 0,
    scheduler: str | None = None,
    workers: int | None = None,
    report: Report | None = None,
    **settings: Any,
) -> Atlas:
    """Learn an epitome of a folder, a video or an array of images, and map each image into it.

    `settings` are the fields of `EpitomeParameters`, such as `kind`, `area` and `stels`. With
    `start`, learning goes on from that epitome, under its settings. A run that was stopped resumes.
    """
    begun = None if start is None else _loaded(start, output)
    parameters = EpitomeParameters.from_dict(
        (begun.parameters.to_dict() if begun else {}) | settings
    )
    backend = choose_backend(device)
    with limit_threads(threads), open_cluster(scheduler, workers) as cluster:
        collection = _opened(images, interval_s, output, report)
        atlas = finish(learn_atlas(collection, parameters, backend, seed, begun, cluster), report)
    if output is not None:
        save_atlas(atlas, output)
    return atlas


def map_into_epitome(
    images: PathLike | np.ndarray,
    epitome: PathLike | Epitome,
    output: PathLike | None = None,
    *,
    interval_s: float = DEFAULT_INTERVAL_S,
    device: Device = "auto",
    threads: int | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    report: Report | None = None,
) -> Atlas:
    """Map images into an epitome, which learns nothing from them."""
    fixed, backend = _loaded(epitome, output), choose_backend(device)
    with limit_threads(threads), open_cluster(scheduler, workers) as cluster:
        collection = _opened(images, interval_s, output, report)
        atlas = finish(map_atlas(fixed, collection, backend, cluster), report)
    if output is not None:
        save_atlas(atlas, output)
    return atlas


def open_epitome(
    path: PathLike,
    moved_to: PathLike | None = None,
    *,
    device: Device = "auto",
    report: Report | None = None,
) -> Atlas:
    """Open a stored epitome with its images. Give `moved_to` if they are no longer in place."""
    return finish(open_atlas(path, choose_backend(device), moved_to), report)


def save_mosaic(atlas: Atlas, path: PathLike) -> None:
    """Write the mosaic as a PNG or JPEG file. Images that are marked private are left out."""

    # The label store is slow to import, and only pictures need it.
    from napari_visattn.scenes.store_location import private_images

    check_picture_path(path)
    _refuse_images_as_output(path, atlas.collection)
    picture = Image.fromarray(mosaic(atlas, private_images(atlas.collection)).picture)
    with replacing(path) as draft:
        picture.save(draft, quality=92)


def check_picture_path(path: PathLike) -> None:
    """Stop unless `save_mosaic` can write this kind of file."""
    if Path(path).suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise VisattnError(f"Cannot write {path}: a picture's name must end in .png or .jpg.")


def _loaded(epitome: PathLike | Epitome, output: PathLike | None) -> Epitome:
    if isinstance(epitome, Epitome):
        return epitome
    if output is not None:
        refuse_input_as_output(output, [epitome])
    return load_epitome(epitome)


def _opened(
    images: PathLike | np.ndarray, interval_s: float, output: PathLike | None, report: Report | None
) -> Collection:
    collection = finish(open_collection(images, interval_s=interval_s), report)
    if output is not None:
        _refuse_images_as_output(output, collection)
    return collection


def _refuse_images_as_output(output: PathLike, collection: Collection) -> None:
    if (source := collection.path) is not None:
        files = [] if Path(output).is_dir() else collection.names
        refuse_input_as_output(output, (source / name for name in [".", *files]))
