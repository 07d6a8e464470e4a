"""The frames of a video, or of a folder of frames, that no picture we write may show."""

from pathlib import Path

import numpy as np

from napari_visattn.media.collection import DEFAULT_INTERVAL_S, listing_of
from napari_visattn.media.source import FrameSource
from napari_visattn.scenes.store_location import private_images


def private_frames(source: FrameSource) -> np.ndarray:
    """Return which frames are private, as (frames,) bool.

    People mark a video's samples, and have not seen the frames between them. So a private sample
    hides everything up to the samples on either side.
    """
    path: Path | None = getattr(source, "path", None)
    if path is None or len(source) == 1:
        return np.zeros(len(source), bool)
    marked = private_images(listing_of(source, path))
    if path.is_dir():
        return marked
    times_s, reach_s = source.times_s, DEFAULT_INTERVAL_S - 1e-6
    marked_s = times_s[marked]
    return marked_s.searchsorted(times_s + reach_s) > marked_s.searchsorted(times_s - reach_s)
