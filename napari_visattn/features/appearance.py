"""Short vectors for the images of a collection, whose dot products say how alike they look."""

import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import cv2
import numpy as np

from napari_visattn import cache
from napari_visattn.compute.threads import single_threaded_blas, thread_count
from napari_visattn.features import dinov2
from napari_visattn.features.gradients import Edges, Vocabulary, unit
from napari_visattn.media.collection import Collection
from napari_visattn.media.source import Shape
from napari_visattn.progress import Progress, Work, finish

View: TypeAlias = Literal["gradients", "colour", "DINOv2"]
Parts: TypeAlias = Sequence[np.ndarray]
"""Raw descriptions of the same images, each (n, its own length)."""

REVISION = 1
PATCHES = 144
SAMPLE_IMAGES = 1500
VOCABULARY_IMAGES = 160
BATCH_IMAGES = 64
RESUME_IMAGES = 1024
DEEP_GRID = (2, 3)
DIMENSIONS: dict[View, int] = {"gradients": 256, "colour": 64, "DINOv2": 256}
PART_WEIGHTS: dict[View, tuple[float, ...]] = {
    "gradients": (0.25, 0.5, 0.25),  # layout, placed words, free words
    "colour": (1.0,),
    "DINOv2": (0.3, 0.7),  # class token, pooled patches
}
# No direction may vary more than this one does, or day against night would drown all else.
CAPPED_AXES = 3


def content_order(collection: Collection) -> np.ndarray:
    """Return a shuffle that depends on the pixels alone, so that renaming changes no sample."""
    return np.argsort([zlib.crc32(each.tobytes()) for each in collection.previews], kind="stable")


def plain_views(collection: Collection, seed: int = 0) -> Work[dict[str, np.ndarray]]:
    """Return `gradients` and `colour`: (n, d) float16 unit vectors, centred on the collection."""
    return _cached(_plain_views(collection, seed), collection, "plain", seed)


def deep_view(collection: Collection, *, gpu: bool = False) -> Work[dict[str, np.ndarray]]:
    """Return the view `DINOv2`, in the form of `plain_views`."""
    return _cached(_deep_view(collection, gpu), collection, "deep", dinov2.weights_source())


def _cached(
    work: Work[dict[str, np.ndarray]], collection: Collection, *settings: object
) -> Work[dict[str, np.ndarray]]:
    if collection.identity is None:
        return (yield from work)
    key = cache.key("appearance", REVISION, collection.identity, settings)
    if (views := cache.load(key)) is None:
        views = yield from work
        cache.store(key, views)
    return views


def working_shape(shape: Shape) -> Shape:
    """Return about 144 of DINOv2's patches, in the proportions of `shape` up to 1:3."""
    aspect = np.clip(shape[1] / shape[0], 1 / 3, 3)
    rows = round(np.sqrt(PATCHES / aspect))
    return rows * dinov2.PATCH_PX, round(PATCHES / rows) * dinov2.PATCH_PX


def colour_histograms(image: np.ndarray) -> np.ndarray:
    """Return the hues, saturations and values of three horizontal bands, as one unit vector."""
    bands = np.array_split(cv2.cvtColor(image, cv2.COLOR_RGB2HSV), 3)
    ranges = [0, 180, 0, 256, 0, 256]
    counts = [cv2.calcHist([band], [0, 1, 2], None, [12, 5, 5], ranges) for band in bands]
    return unit(np.sqrt(counts).ravel())


@dataclass(frozen=True)
class Projection:
    """The principal axes of a view's weighted parts."""

    means: Parts
    weights: Sequence[float]
    axes: np.ndarray

    @classmethod
    def fit(cls, view: View, parts: Parts) -> Self:
        """Find the axes from a sample of images."""
        draft = cls([part.mean(axis=0) for part in parts], PART_WEIGHTS[view], np.empty(0))
        joined = draft._join(parts)
        variances, vectors = np.linalg.eigh(joined @ joined.T)
        variances = np.maximum(variances[::-1][: DIMENSIONS[view]], 1e-3)
        cap = variances[min(CAPPED_AXES, len(variances)) - 1]
        # Among a handful of images the first axes are all that there is to tell them apart.
        scales = np.sqrt(np.minimum(variances, max(cap, variances[0] / 9))) / variances
        axes = joined.T @ (vectors[:, ::-1][:, : len(variances)] * scales)
        return cls(draft.means, draft.weights, axes)

    def __call__(self, parts: Parts) -> np.ndarray:
        """Return float16 unit vectors."""
        return unit(self._join(parts) @ self.axes).astype(np.float16)

    def _join(self, parts: Parts) -> np.ndarray:
        # Rounding noise among identical images must not be blown up to unit length.
        centred = [np.round(part - mean, 5) for part, mean in zip(parts, self.means, strict=True)]
        return np.hstack([w**0.5 * unit(c) for w, c in zip(self.weights, centred, strict=True)])


def read_images(collection: Collection, indices: np.ndarray) -> np.ndarray:
    """Return these images at the working size, in the order given."""
    # Rising order lets a video be decoded without seeking back.
    rising = np.argsort(indices)
    images = finish(collection.thumbnails(working_shape(collection.shape), indices[rising]))
    return images[np.argsort(rising)]


def in_batches(
    describe: Callable[[np.ndarray], np.ndarray], collection: Collection, stage: str
) -> Work[np.ndarray]:
    """Return `describe` of every image at the working size, stacked."""
    rows, indices = [], np.arange(len(collection))
    for start in range(0, len(collection), BATCH_IMAGES):
        yield Progress(stage, start, len(collection))
        rows += _on_threads(
            describe, read_images(collection, indices[start : start + BATCH_IMAGES])
        )
    return np.stack(rows)


def _plain_views(collection: Collection, seed: int) -> Work[dict[str, np.ndarray]]:
    stage, count = "Describing edges and colours", len(collection)
    yield Progress(stage, 0, count)
    shuffled = content_order(collection)
    examples = read_images(collection, shuffled[:VOCABULARY_IMAGES])

    def learn(signed: bool) -> Vocabulary:
        return Vocabulary.learn(examples, signed=signed, seed=seed)

    def encode(image: np.ndarray) -> list[np.ndarray]:
        edges = Edges.of(image)
        return [edges.layout(), *(v.encode(edges) for v in vocabularies), colour_histograms(image)]

    def read(indices: np.ndarray) -> dict[View, Parts]:
        rows = _on_threads(encode, read_images(collection, indices))
        *gradients, colour = map(np.stack, zip(*rows, strict=True))
        return {"gradients": gradients, "colour": [colour]}

    vocabularies = _on_threads(learn, [False, True])
    return (yield from _project_all(read, shuffled, stage))


def _on_threads(function: Callable, items: Sequence | np.ndarray) -> list:
    with single_threaded_blas(), ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(function, items))


def _project_all(
    read: Callable[[np.ndarray], dict[View, Parts]], shuffled: np.ndarray, stage: str
) -> Work[dict[str, np.ndarray]]:
    """Fit the axes to the first images of the shuffle, then stream the rest through them."""
    sample, rest = shuffled[:SAMPLE_IMAGES], np.sort(shuffled[SAMPLE_IMAGES:])
    batches = []
    for start in range(0, len(sample), BATCH_IMAGES):
        batches.append(read(sample[start : start + BATCH_IMAGES]))
        yield Progress(stage, start, len(shuffled))
    projections, vectors = {}, {}
    for view in batches[0]:
        parts = [np.concatenate(each) for each in zip(*(b[view] for b in batches), strict=True)]
        projections[view] = Projection.fit(view, parts)
        vectors[view] = np.empty((len(shuffled), projections[view].axes.shape[1]), np.float16)
        vectors[view][sample] = projections[view](parts)
    for start in range(0, len(rest), BATCH_IMAGES):
        indices = rest[start : start + BATCH_IMAGES]
        for view, raw in read(indices).items():
            vectors[view][indices] = projections[view](raw)
        yield Progress(stage, len(sample) + start, len(shuffled))
    return {str(view): each for view, each in vectors.items()}


def _deep_view(collection: Collection, gpu: bool) -> Work[dict[str, np.ndarray]]:
    stage, count = "Describing with DINOv2", len(collection)
    pooled = np.empty((count, 1 + np.prod(DEEP_GRID), dinov2.DIMENSIONS), np.float16)
    # The network is the slow part, so each stretch is cached: a cancelled run resumes, and a
    # collection that grew by a day costs only that day.
    for start in range(0, count, RESUME_IMAGES):
        stretch = np.arange(start, min(start + RESUME_IMAGES, count))
        identity = collection.subset(stretch).identity
        shape = working_shape(collection.shape)
        key = cache.key("pooled", REVISION, identity, shape, dinov2.weights_source())
        if identity and (found := cache.load(key)):
            pooled[stretch] = found["pooled"]
            continue
        for indices in np.array_split(stretch, -(-len(stretch) // (256 if gpu else 16))):
            yield Progress(stage, int(indices[0]), count)
            pooled[indices] = _pooled_tokens(read_images(collection, indices), gpu)
        if identity:
            cache.store(key, {"pooled": pooled[stretch]})

    def read(indices: np.ndarray) -> dict[View, Parts]:
        tokens = pooled[indices].astype(np.float32)
        return {"DINOv2": [tokens[:, 0], tokens[:, 1:].reshape(len(indices), -1)]}

    return (yield from _project_all(read, content_order(collection), "Reducing DINOv2's features"))


def _pooled_tokens(images: np.ndarray, gpu: bool) -> np.ndarray:
    class_tokens, patches = dinov2.tokens(images, gpu=gpu)
    means = [
        cell.mean(axis=(1, 2))
        for band in np.array_split(patches, DEEP_GRID[0], axis=1)
        for cell in np.array_split(band, DEEP_GRID[1], axis=2)
    ]
    return unit(np.stack([class_tokens, *means], axis=1))
