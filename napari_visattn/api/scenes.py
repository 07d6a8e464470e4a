"""Classifying and labelling scenes without a window."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from napari_visattn.compute.device import Device, choose_backend
from napari_visattn.compute.threads import limit_threads
from napari_visattn.errors import VisattnError
from napari_visattn.media.collection import Collection, open_collection
from napari_visattn.progress import Report, finish
from napari_visattn.scenes import auto, comparison, exports, suggestions
from napari_visattn.scenes.blurring import export_images
from napari_visattn.scenes.classifiers import Classifiers
from napari_visattn.scenes.history import MAX_CLASSES
from napari_visattn.scenes.importing import folder_labels, match_labels, read_labels
from napari_visattn.scenes.labelling import Labelling
from napari_visattn.scenes.methods import METHODS, Features, Method
from napari_visattn.scenes.store import LabelStore
from napari_visattn.scenes.store_location import find_store, open_store, private_images
from napari_visattn.scenes.summary import export_summary
from napari_visattn.storage import PathLike, refuse_input_as_output
from napari_visattn.tables.writing import write_table

Images: TypeAlias = PathLike | np.ndarray
Labels: TypeAlias = PathLike | Mapping[str, str] | None

# A prediction never claims the certainty that marks a given label.
SUREST_PREDICTION = 0.9999


def classify(
    images: Images,
    labels: Labels = None,
    method: Method = "auto",
    *,
    output: PathLike | None = None,
    features: Features = "auto",
    device: Device = "auto",
    threads: int | None = None,
    seed: int = 0,
    report: Report | None = None,
) -> pd.DataFrame:
    """Return `file`, `label` and `confidence` for every image that is not private.

    `images` is a folder, a video or an array. `labels` is a `file,label` table or a mapping; by
    default, your labels from the viewer. A given label comes back as it is, with confidence 1.
    `attrs["notes"]` says which features were used and which files were skipped.
    """
    with _opened(images, labels, [output], threads, report) as collection:
        names, numbers = _numbered(_given(collection, labels), len(collection))
        if len(names) < 2:
            origin = labels if isinstance(labels, str | Path) else "The labels"
            raise VisattnError(f"{origin}: classifying needs images of at least two classes.")
        classifiers = Classifiers(collection, choose_backend(device), features, seed)
        verdict = finish(classifiers.classify(method, numbers), report)
        confidence = np.minimum(verdict.confidence.astype(float).round(4), SUREST_PREDICTION)
        table = pd.DataFrame(
            {
                "file": collection.names,
                "label": names[np.where(numbers < 0, verdict.predicted, numbers)],
                "confidence": np.where(numbers < 0, confidence, 1),
            }
        )[~private_images(collection)]
        return _delivered(table, verdict.method, collection, output)


def suggest(
    images: Images,
    count: int,
    labels: Labels = None,
    *,
    output: PathLike | None = None,
    features: Features = "auto",
    device: Device = "auto",
    threads: int | None = None,
    seed: int = 0,
    report: Report | None = None,
) -> pd.DataFrame:
    """Return the `count` images best labelled next, best first, in the column `file`.

    The arguments are those of `classify`, and no labels are needed.
    """
    with _opened(images, labels, [output], threads, report) as collection:
        _, numbers = _numbered(_given(collection, labels), len(collection))
        classifiers = Classifiers(collection, choose_backend(device), features, seed)
        likeness = finish(classifiers.likeness(), report)
        opinion = auto.classify(likeness, numbers)
        is_open = (numbers < 0) & ~private_images(collection)
        chosen = finish(suggestions.suggest(likeness, opinion, is_open, count, seed), report)
        table = pd.DataFrame({"file": [collection.names[index] for index in chosen]})
        return _delivered(table, opinion.method, collection, output)


def compare_classifiers(
    images: Images,
    labels: Labels = None,
    methods: Sequence[Method] = METHODS,
    *,
    splits: int = 4,
    per_class: int = 32,
    output: PathLike | None = None,
    features: Features = "auto",
    device: Device = "auto",
    threads: int | None = None,
    seed: int = 0,
    report: Report | None = None,
) -> comparison.Comparison:
    """Rerun table 1 of Jojic et al., and write it to the folder `output` if one is given.

    Without `labels` the classes are those from the viewer or, failing that, the sub-folders.
    """
    if splits < 1 or per_class < comparison.FEWEST_A_CLASS or not methods:
        raise VisattnError("A comparison needs a method, a split and 4 images a class, at least.")
    outputs = [Path(output) / name for name in comparison.FILES] if output else []
    with _opened(images, labels, outputs, threads, report) as collection:
        given = _given(collection, labels)
        if labels is None and given.empty:
            given = _by_image(folder_labels(collection), collection)
        work = comparison.compare(
            collection,
            given[~private_images(collection)[given.index]],
            list(dict.fromkeys(methods)),
            choose_backend(device),
            splits=splits,
            per_class=per_class,
            features=features,
            seed=seed,
        )
        result = finish(work, report)
    if output:
        result.save(output)
    return result


def open_labelling(
    images: Images,
    rater: str | None = None,
    *,
    features: Features = "auto",
    device: Device = "auto",
    seed: int = 0,
    report: Report | None = None,
) -> Labelling:
    """Open the labels that the viewer keeps for these images. Use the result in a `with`."""
    gpu = choose_backend(device).is_gpu
    collection = finish(open_collection(images), report)
    return Labelling(collection, open_store(collection, rater), features, gpu=gpu, seed=seed)


def export_scenes(
    images: Images,
    output: PathLike,
    rater: str | None = None,
    *,
    predict: bool = True,
    copy_images: bool = False,
    blur_faces: bool = True,
    features: Features = "auto",
    device: Device = "auto",
    threads: int | None = None,
    seed: int = 0,
    report: Report | None = None,
) -> None:
    """Write `labels.csv`, `intervals.csv`, `time_by_day.csv` and `summary.html` to a folder.

    With `predict`, predictions fill in for the unlabelled images, marked as such. With
    `copy_images` the folder `images` is added. Private images are in none of them.
    """
    folder = Path(output)
    exports.refuse_own_labels(folder / "labels.csv")
    with (
        limit_threads(threads),
        open_labelling(
            images, rater, features=features, device=device, seed=seed, report=report
        ) as labelling,
    ):
        store = labelling.store
        if not store.labels() and (store.raters or not copy_images):
            others = f" (raters with labels: {', '.join(store.raters)})" if store.raters else ""
            raise VisattnError(f"{store.rater} has no labels on these images{others}.")
        if copy_images:
            finish(export_images(labelling, folder / "images", blur_faces=blur_faces), report)
        # Episodes need the features too, so the refresh is due even where nothing is predicted.
        predictions = finish(labelling.refresh(), report)
        shown = predictions if predict else None
        exports.export_labels(labelling, folder / "labels.csv", shown)
        exports.export_intervals(labelling, folder / "intervals.csv", shown)
        exports.export_time_by_day(labelling, folder / "time_by_day.csv", shown)
        finish(export_summary(labelling, folder / "summary.html", shown), report)


@contextmanager
def _opened(
    images: Images,
    labels: Labels,
    outputs: Sequence[PathLike | None],
    threads: int | None,
    report: Report | None,
) -> Iterator[Collection]:
    with limit_threads(threads), closing(finish(open_collection(images), report)) as collection:
        for output in filter(None, outputs):
            exports.refuse_images_as_output(output, collection)
            if labels is not None and not isinstance(labels, Mapping):
                refuse_input_as_output(output, [labels])
        yield collection


def _given(collection: Collection, labels: Labels) -> pd.Series:
    """Return class names indexed by image, from a table, a mapping or the label store."""
    if labels is not None and not isinstance(labels, Mapping):
        return _by_image(read_labels(labels, collection), collection)
    if labels is None:
        labels, names = {}, set(collection.names)
        if path := find_store(collection):
            with LabelStore(path) as store:
                labels = {f: label.name for f, label in store.labels().items() if f in names}
    table = pd.DataFrame({"file": list(map(str, labels)), "label": list(map(str, labels.values()))})
    return _by_image(match_labels(table, collection, "The mapping"), collection)


def _by_image(table: pd.DataFrame, collection: Collection) -> pd.Series:
    table = table.drop_duplicates(["file", "label"])
    for file in table["file"][table.duplicated("file")]:
        raise VisattnError(f"The raters disagree on {file}: give the labels of one rater.")
    return pd.Series(table["label"].to_numpy(), collection.indices_of(table["file"])).sort_index()


def _numbered(given: pd.Series, count: int) -> tuple[np.ndarray, np.ndarray]:
    numbers = np.full(count, -1)
    names, numbers[given.index] = np.unique(given.to_numpy(object), return_inverse=True)
    if len(names) > MAX_CLASSES:
        raise VisattnError(f"The labels hold {len(names):,} classes; the limit is {MAX_CLASSES}.")
    return names, numbers


def _delivered(
    table: pd.DataFrame, method: str, collection: Collection, output: PathLike | None
) -> pd.DataFrame:
    table = table.reset_index(drop=True)
    if output is not None:
        write_table(table, output)
    table.attrs["notes"] = [
        *(f"Skipped {name}: {why}." for name, why in collection.skipped),
        method,
    ]
    return table
