"""The frames of a video, or of a folder of frames, that no picture we write may show."""

from pathlib import Path

import numpy as np

from napari_visattn.media.collection import DEFAULT_INTERVAL_S, listing_of
from napari_visattn.media.source import FrameSource
from napari_visattn.scenes.store import LabelStore
from napari_visattn.scenes.store_location import find_store


def private_frames(source: FrameSource) -> np.ndarray:
    """Return which frames are private, as (frames,) bool.

    People mark a video's samples, and have not seen the frames between them. So a private sample
    hides everything up to the samples on either side.
    """
    path: Path | None = getattr(source, "path", None)
    marked = np.zeros(len(source), bool)
    if path is None or len(source) == 1:
        return marked
    if (file := find_store(frames := listing_of(source, path))) is None:
        return marked
    with LabelStore(file) as store:
        indices = frames.indices_of(list(store.private))
        interval_s = store.journal.about().get("interval_s", DEFAULT_INTERVAL_S)
    marked[indices[indices >= 0]] = True
    if path.is_dir():
        return marked
    times_s, reach_s = source.times_s, interval_s - 1e-6
    marked_s = times_s[marked]
    return marked_s.searchsorted(times_s + reach_s) > marked_s.searchsorted(times_s - reach_s)
