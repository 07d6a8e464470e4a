"""What any program must pay to get at an input."""

from pathlib import Path

import av


def decode(video: Path) -> None:
    """Decode every frame to RGB with PyAV, on one thread."""
    with av.open(video) as container:
        container.streams.video[0].thread_count = 1
        for frame in container.decode(video=0):
            frame.to_ndarray(format="rgb24", threads=1)
