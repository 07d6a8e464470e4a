"""Opening images or a stored epitome with their labels, beside the window."""

import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_visattn.compute.device import choose_backend
from napari_visattn.epitome.atlas import Atlas
from napari_visattn.epitome.mosaic import mosaic
from napari_visattn.epitome.parameters import EpitomeParameters
from napari_visattn.epitome.store import open_atlas
from napari_visattn.epitome.survey import survey
from napari_visattn.media.collection import Collection, open_collection
from napari_visattn.media.relinking import ImagesMovedError
from napari_visattn.progress import Progress, Work
from napari_visattn.scenes.labelling import Labelling
from napari_visattn.scenes.methods import Features
from napari_visattn.scenes.store_location import open_store, private_images
from visattn_plugins.scenes.sample import write_sample

SKETCH_AFTER_S = 1.5
# DINOv2 would keep a larger collection waiting over a minute for its first suggestion.
DEEP_UNASKED_IMAGES = 2000


@dataclass(frozen=True)
class Opened:
    """Images with their labels, and their map if it was stored."""

    labelling: Labelling
    atlas: Atlas | None = None
    features: Features = "auto"


def open_images(source: Path | np.ndarray, interval_s: float) -> Work[Opened]:
    """Open a folder, a video or an array. If that is slow, a first mosaic is the partial result."""
    sketch_at = time.monotonic() + SKETCH_AFTER_S
    with closing(open_collection(source, interval_s=interval_s)) as steps:
        while True:
            try:
                step = next(steps)
            except StopIteration as stop:
                return _with_labels(stop.value)
            yield step
            if time.monotonic() > sketch_at and 0 < 3 * step.done < step.total:
                sketch_at = np.inf
                yield from _sketch(source, interval_s)


def open_sample() -> Work[Opened]:
    """Make the synthetic sample, and open it with features that need no download."""
    collection = yield from open_collection((yield from write_sample()))
    return _with_labels(collection, features="plain")


def open_stored(path: Path, moved_to: Path | None) -> Work[Opened | ImagesMovedError]:
    """Open a stored epitome. Moved images are a result, for the user can say where they are."""
    yield Progress(f"Opening {path.name}", 0, 0)
    try:
        atlas = yield from open_atlas(path, choose_backend("auto"), moved_to)
    except ImagesMovedError as error:
        return error
    return _with_labels(atlas.collection, atlas)


def _with_labels(
    collection: Collection, atlas: Atlas | None = None, features: Features = "auto"
) -> Opened:
    features = "plain" if len(collection) > DEEP_UNASKED_IMAGES else features
    return Opened(Labelling(collection, open_store(collection), features), atlas, features)


def _sketch(source: Path | np.ndarray, interval_s: float) -> Work[None]:
    work = survey(source, EpitomeParameters(), choose_backend("cpu"), interval_s=interval_s)
    with closing(work):
        for step in work:
            if (atlas := step.partial) is not None:
                picture = mosaic(atlas, private_images(atlas.collection)).picture
                atlas.collection.close()
                yield Progress(step.stage, step.done, step.total, picture)
                return
            yield step
