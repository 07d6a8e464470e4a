"""What any program must pay to get at an input."""

from itertools import islice
from pathlib import Path

import av


def decode(video: Path, frames: int | None = None) -> None:
    """Decode every frame, or the first few, to RGB with PyAV, on one thread."""
    with av.open(video) as container:
        container.streams.video[0].thread_count = 1
        for frame in islice(container.decode(video=0), frames):
            frame.to_ndarray(format="rgb24", threads=1)
