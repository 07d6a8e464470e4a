"""Where a collection's labels live: in the user's data folder, found again by the pictures.

A label file remembers the names and tiny sketches of a few images, its anchors. It is therefore
found after the folder moves or grows, and not for other pictures under the same names.
"""

import hashlib
import os
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from napari_visattn.errors import VisattnError
from napari_visattn.media.collection import Collection
from napari_visattn.scenes.journal import Journal
from napari_visattn.scenes.store import LabelStore

ANCHORS = 8
ENOUGH_MATCHES = 3
SKETCH_SAMPLES = 64
# Room for another version of the JPEG decoder, and none for another exposure of the same view.
SKETCH_TOLERANCE = 2


def stores_folder() -> Path:
    """Return the folder of label files: `VISATTN_DATA`, or the platform's data folder."""
    root = os.environ.get("VISATTN_DATA") or platformdirs.user_data_dir("napari-visattn")
    return Path(root) / "labels"


def name_hashes(names: Sequence[str]) -> np.ndarray:
    """Return a fixed random number for each name: sorting by it shuffles the same way each time."""
    digests = (hashlib.blake2b(os.fsencode(name), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(digests), "<u8")


def open_store(collection: Collection, rater: str | None = None) -> LabelStore:
    """Open the collection's label file, or start one. The rater is by default the login name."""
    chosen = np.argsort(name_hashes(collection.names))[:ANCHORS]
    anchors = {collection.names[index]: _sketch(collection, index) for index in chosen}
    # Two windows that open a new collection at the same moment must choose the same file.
    fresh = stores_folder() / f"{hashlib.sha256(ascii(anchors).encode()).hexdigest()[:16]}.sqlite"
    store = LabelStore(find_store(collection) or fresh, rater)
    about = store.journal.about()
    facts = {"collection": str(collection.path), "anchors": about.get("anchors", {}) | anchors}
    if collection.interval_s is not None:
        facts["interval_s"] = max(collection.interval_s, about.get("interval_s", 0))
    if about | facts != about:
        store.journal.note(facts)
    return store


def find_store(collection: Collection) -> Path | None:
    """Return the label file of these pictures, if they have one."""
    index_of = {name: index for index, name in enumerate(collection.names)}
    sketch = cache(lambda name: _sketch(collection, index_of[name]))

    def evidence(about: dict[str, Any]) -> int:
        anchors = about.get("anchors", {})
        present = [name for name in anchors if name in index_of][-ANCHORS:]
        matches = sum(
            np.abs(np.subtract(anchors[name], sketch(name))).max() <= SKETCH_TOLERANCE
            for name in present
        )
        same_place = collection.path is not None and about.get("collection") == str(collection.path)
        enough = same_place or matches >= min(ENOUGH_MATCHES, len(anchors))
        return matches + same_place if enough and 2 * matches >= len(present) else 0

    found, failure = {}, None
    for path in sorted(stores_folder().glob("*.sqlite")):
        try:
            with closing(Journal(path)) as journal:
                found[path] = evidence(journal.about())
        except VisattnError as error:
            failure = error
    if any(found.values()):
        return max(found, key=found.__getitem__)
    if failure:
        # It may be this collection's, and going on would lose its labels and private flags.
        raise VisattnError(f"{failure} To go on without its labels, move it to another folder.")
    return None


def private_images(collection: Collection) -> np.ndarray:
    """Return which images are marked private, as (n,) bool, without starting a label file."""
    path = find_store(collection)
    if path is None:
        return np.zeros(len(collection), bool)
    with LabelStore(path) as store:
        private = store.private
    return np.array([name in private for name in collection.names])


def _sketch(collection: Collection, index: int) -> list[int]:
    """Return the image in 4×4 colours."""
    # Plain means of the full picture: label files must outlast any change to our resampling.
    image = collection.image(index)
    rows, columns = (np.arange(SKETCH_SAMPLES) * side // SKETCH_SAMPLES for side in image.shape[:2])
    blocks = image[rows][:, columns].reshape(4, SKETCH_SAMPLES // 4, 4, SKETCH_SAMPLES // 4, 3)
    return blocks.mean(axis=(1, 3)).round().astype(int).ravel().tolist()
